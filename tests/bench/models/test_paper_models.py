"""Our batched paths against pyiqa, lpips and open_clip, on the same random weights."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from torchvision.transforms.functional import to_tensor

import pvtg_bench
from pvtg_bench.images import Picture
from pvtg_bench.models import clip, nima, perceptual
from pvtg_bench.protocols import paper
from tests import random_models
from tests.random_models import with_state
from tests.sources import blotches, pictured_dataset

pytestmark = pytest.mark.filterwarnings("ignore:.*(pretrained|weight enum)")
PICTURES = [
    Picture.of(blotches(n, size)) for n, size in enumerate([(160, 90), (90, 161), (160, 90)])
]
TENSORS = [to_tensor(picture.canonical())[None] for picture in PICTURES]


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    from pyiqa.archs.clip_model import CLIP, convert_weights

    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    config = open_clip.get_model_config(clip.ARCHITECTURE)
    config["vision_cfg"] |= {"layers": 1, "width": 64}
    config["text_cfg"] |= {"layers": 1, "width": 16, "heads": 1}
    (folder / "tiny.json").write_text(json.dumps(config))
    open_clip.add_model_config(folder / "tiny.json")
    vit, _, transform = open_clip.create_model_and_transforms("tiny")
    resnet = CLIP(16, 64, (1, 1, 1, 1), 8, None, 77, 49408, 64, 1, 1).eval()
    convert_weights(resnet)  # OpenAI's files hold float16.
    aesthetics = random_models.pyiqa_nima("test_resnet")
    torch.nn.init.normal_(aesthetics.net.classifier[2].weight, std=5)
    distance, trunk = random_models.lpips_alex()
    protocol = dataclasses.replace(
        paper.PROTOCOL,
        encoder=with_state(paper.PROTOCOL.encoder, vit.state_dict(), folder),
        quality=with_state(paper.PROTOCOL.quality, resnet.float().state_dict(), folder),
        perceptual=with_state(paper.PROTOCOL.perceptual, trunk, folder),
        aesthetics=with_state(nima.NIMA, {"params": aesthetics.net.state_dict()}, folder),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PVTG_BENCH_MODELS", str(folder))
        patch.setattr(paper, "PROTOCOL", protocol)
        patch.setattr(clip, "ARCHITECTURE", "tiny")
        patch.setattr(nima, "BACKBONE", "test_resnet")
        yield {
            "nima": aesthetics,
            "clipiqa": random_models.pyiqa_clipiqa(resnet),
            "lpips": distance,
            "clip": (vit.eval(), transform),
        }


@torch.no_grad()
def test_each_model_equals_its_library(peers, monkeypatch):
    ours = paper.PROTOCOL
    expected = [peers["nima"](tensor).item() for tensor in TENSORS]
    assert np.ptp(expected) > 1e-3
    assert ours.aesthetics(PICTURES)[:, 0] == pytest.approx(expected, abs=1e-4)

    expected = [peers["clipiqa"](tensor).item() for tensor in TENSORS]
    assert ours.quality.quality(ours.quality.images(PICTURES)) == pytest.approx(expected, abs=1e-5)

    model, transform = peers["clip"]
    pixels = torch.stack([transform(picture.canonical()) for picture in PICTURES])
    expected = model.encode_image(pixels, normalize=True).numpy()
    assert ours.encoder.images(PICTURES) == pytest.approx(expected, abs=1e-5)
    expected = model.encode_text(open_clip.tokenize(["a cat", "a dog"]), normalize=True).numpy()
    assert ours.encoder.texts(["a cat", "a dog"]) == pytest.approx(expected, abs=1e-5)

    monkeypatch.setattr(perceptual, "REFERENCES_IN_MEMORY", 2)
    small = [
        to_tensor(p.canonical().resize((256, 256), Image.Resampling.BICUBIC)) for p in PICTURES
    ]
    pairs = [(0, 1), (1, 0), (1, 2), (2, 0), (2, 2)]
    expected = [peers["lpips"](small[a], small[b], normalize=True).item() for a, b in pairs]
    found = ours.perceptual.distances([(PICTURES[a], PICTURES[b]) for a, b in pairs])
    assert found == pytest.approx(expected, abs=1e-6)


def test_the_paper_protocol_evaluates_and_records_its_weights(peers, tmp_path):
    dataset = pictured_dataset(tmp_path, "paper")
    result = pvtg_bench.evaluate(pvtg_bench.run("random", dataset, tmp_path / "s", thumbnails=True))
    assert {"nima", "clip_iqa", "lpips", "dino_sim", "iud", "thumbnail_lpips"} < set(result.metrics)
    assert all(estimate.value is not None for estimate in result.metrics.values())
    assert (
        result.provenance.weights["torchvision/alexnet"] == paper.PROTOCOL.perceptual.weights.sha256
    )


def test_the_architecture_is_the_one_openai_trained():
    assert open_clip.get_model_config("ViT-L-14-quickgelu")["quick_gelu"]
    tag = open_clip.get_pretrained_cfg("ViT-L-14-quickgelu", "openai")
    assert tag["hf_hub"].rstrip("/") == clip.WEIGHTS.repository


def test_clip_iqa_needs_no_pkg_resources():
    code = (
        "import sys; sys.modules['pkg_resources'] = None;"
        "import pyiqa.archs.clip_model, pyiqa.archs.nima_arch, open_clip"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
