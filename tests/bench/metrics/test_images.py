import json

import numpy as np
import pytest
import torch
from PIL import Image

import pvtg_bench
from perf import appeal
from pvtg_bench import BenchError, score_images
from pvtg_bench.datasets.sources import oasis
from pvtg_bench.models.appeal import SIGLIP_APPEAL
from pvtg_bench.models.dino import DINO
from pvtg_bench.models.network import Network
from tests.sources import blotches


def test_every_form_of_one_picture_scores_alike(tmp_path):
    image = blotches(0)
    image.save(tmp_path / "a.png")
    array = np.array(image)
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    scores = score_images([tmp_path / "a.png", image, array, array / 255, tensor, tensor / 255])
    assert scores.columns == ["image", "siglip_iqa", "appeal"]
    assert scores["appeal"].to_list() == pytest.approx([scores["appeal"][0]] * 6, abs=1e-4)
    for batch in (tensor[None], array, tmp_path, np.array([str(tmp_path / "a.png")])):
        assert score_images(batch, ["appeal"])["appeal"].item() == pytest.approx(
            scores["appeal"][0]
        )
    with pytest.raises(BenchError, match="not -1 to 1"):
        score_images([tensor / 127.5 - 1])


def test_only_the_models_that_are_asked_for_are_used(monkeypatch):
    used, call = set(), Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda n, *a: used.add(n.name) or call(n, *a))
    score_images([blotches(0)], ["appeal"])
    assert used == {"siglip-image"}
    with pytest.raises(BenchError, match="go together"):
        score_images([blotches(0)], ["dino_sim"])
    with pytest.raises(BenchError, match="Choose from"):
        score_images([blotches(0)], ["nima"])


def test_distances_to_all_references_or_to_the_one_of_the_same_name(cli, tmp_path):
    for folder, seeds in {"made": (0, 1), "real": (0, 2)}.items():
        (tmp_path / folder).mkdir()
        for name, seed in zip("ab", seeds, strict=True):
            blotches(seed).save(tmp_path / folder / f"{name}.png")
    words = "score-images", tmp_path / "made", "--references", tmp_path / "real", "--format", "json"
    rows = pvtg_bench.models.unit(DINO([blotches(seed) for seed in range(3)]))
    every = json.loads(cli(*words, "--metrics", "dino_sim").stdout)
    assert every[1] == {
        "image": "b.png",
        "dino_sim": pytest.approx((rows[[0, 2]] @ rows[1]).mean(), abs=1e-5),
    }
    paired = json.loads(cli(*words, "--metrics", "dino_sim,lpips_vgg", "--paired").stdout)
    assert [row["dino_sim"] for row in paired] == pytest.approx([1, rows[1] @ rows[2]], abs=1e-5)
    assert paired[0]["lpips_vgg"] == 0 < paired[1]["lpips_vgg"]


def test_appeal_follows_people_on_unseen_themes_and_blank_pictures_score_low(real_data):
    from scipy.stats import spearmanr

    rated = oasis.read_ratings(real_data / "oasis")
    every_third = rated.filter(rated["photograph"].rank("dense") % 3 == 0)
    embeddings, ratings = appeal.mean_ratings(every_third, "validation")
    predicted = SIGLIP_APPEAL(embeddings)
    assert spearmanr(predicted, ratings)[0] > 0.7
    colours = ["skyblue", "orange", "#101010", "pink", "darkgreen", "beige"]  # None was fitted.
    blank = score_images([Image.new("RGB", (90, 160), colour) for colour in colours], ["appeal"])
    assert blank["appeal"].max() < np.quantile(predicted, 0.1)
