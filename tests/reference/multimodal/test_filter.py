from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import pvtg_bench
from pvtg_bench import BenchError
from pvtg_bench.images import Picture
from pvtg_reference.multimodal import aesthetics, candidates
from pvtg_reference.multimodal.ratings import mean_ratings, read_ratings
from pvtg_reference.training import load_weights
from tests.bench.video.filming import film
from tests.reference.multimodal.planted import rated_by_brightness
from tests.sources import blotches

LINE = "1 007 0 0 0 1 0 0 0 3 0 0 1 22 1396"


@pytest.mark.parametrize("text", [LINE, f"\ufeff{LINE} \r\n\r\n", LINE[:-10].replace(" ", "\t")])
def test_a_rating_is_the_mean_of_its_votes(tmp_path, text):
    (tmp_path / "AVA.txt").write_bytes(text.encode())
    assert mean_ratings(tmp_path / "AVA.txt") == {"007": 7.0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{LINE}\n2 8 1 2 3", "line 2 is '2 8 1 2 3'. Write an index"),
        (LINE.replace(" 3 ", " -3 "), "line 1 is"),
        (LINE.replace(" ", ","), "with spaces between"),
        (f"{LINE}\n{LINE}", "line 2 rates '007' again"),
        ("1 007" + " 0" * 13, "line 1 has no votes"),
        ("", "it is empty"),
        (LINE, "no readable file for 1 of the 1 images that AVA.txt rates, such as '007.jpg'"),
    ],
)
def test_bad_ratings_are_named(tmp_path, text, message):
    (tmp_path / "AVA.txt").write_text(text)
    with pytest.raises(BenchError, match=message):
        read_ratings(tmp_path / "AVA.txt")


def test_a_few_missing_or_broken_images_are_left_out_and_counted(tmp_path):
    path = rated_by_brightness(tmp_path, 6)
    (tmp_path / "images" / "0.jpg").unlink()
    (tmp_path / "images" / "2.jpg").write_text("<html>")
    ratings = read_ratings(path)
    assert [picture.source.stem for picture in ratings.pictures] == ["1", "3", "4", "5"]
    assert (ratings.means.tolist(), ratings.left_out) == ([2, 4, 5, 6], 2)


def test_the_views_are_the_whole_image_and_an_unscaled_crop():
    image = blotches(0, (640, 360))
    whole, detail = aesthetics.views(Picture.of(image), (1, 0))
    assert (whole == np.asarray(image.resize((224, 224)))).all()
    assert (detail == np.asarray(image)[:224, -224:]).all()
    assert aesthetics.views(Picture.of(blotches(0, (640, 40))), (1, 1)).shape == (2, 224, 224, 3)


def test_the_filter_learns_planted_ratings_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(aesthetics, "SIDE", 48)  # For speed. The network takes any size.
    ratings = read_ratings(rated_by_brightness(tmp_path, 8))
    context = pvtg_bench.Context(pvtg_bench.get_protocol("open"))
    aesthetics.train_filter(ratings, 30, context, tmp_path / "first")
    monkeypatch.setattr(aesthetics, "train", None)
    aesthetics.train_filter(ratings, 30, context, tmp_path / "again")
    model = load_weights(aesthetics.TwoColumns(), tmp_path / "again")
    unseen = [blotches(99).point(lambda level, gain=gain: level * gain) for gain in (0.2, 0.6, 1)]
    assert (np.diff(model.rate([Picture.of(image) for image in unseen])) > 0.5).all()


def brightness(pictures, *_, **__):
    return np.array([np.mean(picture.canonical()) for picture in pictures])


@pytest.mark.parametrize(
    ("keep", "end", "expected"), [(9, 9, [0, 9, 18, 27, 36]), (2, 9, [9, 27]), (2, 1, [9, 18])]
)
def test_every_ninth_frame_in_the_shots_and_the_best_in_order(
    tmp_path, monkeypatch, keep, end, expected
):
    levels = np.full(40, 250)
    levels[::9] = 20, 160, 80, 200, 40
    path = film(
        tmp_path / "v.mp4", [np.asarray(Image.new("RGB", (64, 36), (v,) * 3)) for v in levels]
    )
    monkeypatch.setattr(candidates, "VGG_MAXIMA", brightness)
    video = SimpleNamespace(starts=np.array([0.0]), ends=np.array([float(end)]))
    sampler = candidates.Sampler(9, keep, brightness if keep < 5 else None, None)
    times, features = sampler.of_footage(video, path)
    assert times == pytest.approx(np.divide(expected, 25))
    assert features == pytest.approx(levels[expected], abs=3)
