import dataclasses
import hashlib

import numpy as np
import pytest
import torch

from pvtg_bench import BenchError
from pvtg_bench.images import Picture
from pvtg_bench.models import Network, Tower, Weights, exact_inference, from_pretrained, in_batches
from pvtg_bench.models.dino import DINO
from pvtg_bench.models.siglip import SIGLIP
from tests.sources import blotches

IMAGES = [blotches(seed, size) for seed, size in enumerate([(160, 90), (91, 160), (160, 90)])]


@pytest.fixture
def counted(fresh_home):
    seen = []

    def forward(pixels):
        seen.append(len(pixels))
        return pixels.float().mean(dim=(1, 2))

    return Network("mean", Weights("a/b", "aa"), lambda *_: Tower(np.asarray, forward)), seen


def test_each_distinct_image_passes_once(counted):
    network, seen = counted
    first = network([*IMAGES, IMAGES[0].copy()])
    assert sum(seen) == 3
    assert (first[0] == first[3]).all()
    assert (network([blotches(9), *IMAGES])[1:] == first[:3]).all()
    assert sum(seen) == 4


@pytest.mark.parametrize("change", [{"version": 2}, {"weights": Weights("a/b", "bb")}])
def test_other_weights_or_preprocessing_share_no_entry(counted, change):
    network, seen = counted
    network(IMAGES)
    dataclasses.replace(network, **change)(IMAGES)
    assert sum(seen) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, _: b"",
        lambda own, _: own[:-4],
        lambda own, _: own[:-1] + b"\1",
        lambda _, other: other,
    ],
)
def test_a_damaged_cache_entry_is_computed_again(counted, fresh_home, damage):
    network, seen = counted
    expected = network(IMAGES)
    first, second, _ = (path for path in (fresh_home / "cache").rglob("*") if path.is_file())
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    assert (network(IMAGES) == expected).all()
    assert sum(seen) == 4


def test_a_non_finite_value_names_the_file(tmp_path):
    IMAGES[0].save(tmp_path / "odd.png")
    tower = Tower(np.asarray, lambda pixels: torch.full((len(pixels), 1), torch.nan))
    with pytest.raises(BenchError, match=r"non-finite.*odd\.png"):
        Network("nan", Weights("a/b", "aa"), lambda *_: tower)([tmp_path / "odd.png"])


def test_running_out_of_memory_halves_the_batch():
    def work(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return list(batch)

    assert list(in_batches(work, range(5), 8)) == [[0, 1], [2, 3], [4]]
    with pytest.raises(BenchError, match="even one item"):
        list(in_batches(lambda _: work([0] * 3), range(5), 8))


@pytest.mark.parametrize("through_onednn", [False, torch.backends.mkl.is_available()])
def test_inference_is_float32_inside_a_mixed_precision_loop(through_onednn, monkeypatch):
    monkeypatch.setattr("pvtg_bench.models.onednn._PAYS", through_onednn)
    layer, rows = torch.nn.Linear(64, 8), torch.randn(4, 9, 64).transpose(0, 1)
    expected = layer(rows).detach()
    with torch.autocast("cpu"), exact_inference():
        assert torch.allclose(layer(rows), expected, atol=1e-5)


def test_weights_must_be_the_pinned_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PVTG_BENCH_MODELS", str(tmp_path))
    (tmp_path / "a/b").mkdir(parents=True)
    weights = Weights("a/b", hashlib.sha256(b"right").hexdigest())
    (tmp_path / "a/b/model.safetensors").write_bytes(b"right")
    assert weights.path().read_bytes() == b"right"
    (tmp_path / "a/b/model.safetensors").write_bytes(b"wrong!")
    with pytest.raises(BenchError, match="not the published file of a/b"):
        weights.path()


def test_missing_weights_name_the_model_and_the_ways_out(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(BenchError, match=r"(?s)nobody/nothing.*PVTG_BENCH_MODELS.*--protocol open"):
        Weights("nobody/nothing", "aa").folder()


@torch.no_grad()
def test_open_models_equal_transformers_one_image_at_a_time():
    """The references see each image alone, so this shows batch independence too."""
    from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

    for network in (DINO, SIGLIP.image_tower):
        model = from_pretrained(AutoModel, network.weights.folder())
        processor = AutoImageProcessor.from_pretrained(network.weights.folder(), backend="pil")
        embed = getattr(model, "get_image_features", model)
        for image, row in zip(IMAGES[:2], network(IMAGES), strict=False):
            expected = embed(**processor(Picture.of(image).canonical(), return_tensors="pt"))
            assert row == pytest.approx(expected.pooler_output[0].numpy(), abs=1e-3)
    tokenizer = AutoTokenizer.from_pretrained(SIGLIP.text_tower.weights.folder())
    tokens = tokenizer(["A Café, sharp!"], padding="max_length", return_tensors="pt")
    expected = torch.nn.functional.normalize(model.get_text_features(**tokens).pooler_output)
    assert SIGLIP.texts(["A Café, sharp!"]) == pytest.approx(expected.numpy(), abs=1e-4)
