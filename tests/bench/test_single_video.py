import shutil
from dataclasses import dataclass
from typing import Literal

import av
import numpy as np
import pytest
from PIL import Image
from skimage import data

import pvtg_bench
from pvtg_bench import BenchError, Method, Thumbnail
from pvtg_bench.images import load_image
from pvtg_bench.video import shots
from tests.sources import prepare_custom

PHOTOGRAPHS = [Image.fromarray(p).resize((320, 180)) for p in (data.coffee(), data.chelsea())]
PAINTS = f"{__name__}:Paints"


@dataclass
class Paints(Method):
    level: Literal["own choice", "red", "blue"] = "own choice"

    def generate(self, queries):
        colour = "lime" if self.level == "own choice" else self.level
        image = Image.new("RGB", (64, 36), colour)
        yield Thumbnail(1, Image.new("RGB", (64, 36)), image, self.level, {"plan": {"a": "猫"}})


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Two seconds of coffee, and then two of a cat."""
    path = tmp_path_factory.mktemp("video") / "my vidéo.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=10, width=320, height=180)
        for number in range(40):
            container.mux(stream.encode(av.VideoFrame.from_image(PHOTOGRAPHS[number // 20])))
        container.mux(stream.encode())
    return path


def history(folder, photograph):
    folder.mkdir()
    photograph.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / "liked, 喜欢.PNG")
    (folder / "notes.txt").write_text("not a picture")
    (folder / "._liked.png").write_text("macOS metadata")
    return folder


@pytest.mark.parametrize("liked", [0, 1])
def test_the_history_chooses_the_shot(video, tmp_path, liked):
    folder = history(tmp_path / "liked", PHOTOGRAPHS[liked])
    made = pvtg_bench.thumbnail(video, history=folder, method="similarity")
    assert (made.shot, made.start, made.end) == pytest.approx((liked, 2 * liked, 2 * liked + 2))
    assert np.abs(np.asarray(made.image, float) - np.asarray(PHOTOGRAPHS[liked])).mean() < 8


@pytest.mark.parametrize("has_history", [True, False])
def test_the_default_method(video, tmp_path, cli, has_history):
    words = ["--history", history(tmp_path / "liked", PHOTOGRAPHS[1])] * has_history
    result = cli("thumbnail", video, "--title", "Tea", "--out", tmp_path / "new" / "t.webp", *words)
    assert ("from shot 1 (2.0 to 4.0 s)" if has_history else "intensity low") in result.stdout
    assert load_image(tmp_path / "new" / "t.webp").size == (640, 360)


def test_the_sheet_has_every_level_and_the_file_has_the_caption(video, tmp_path, cli):
    out, sheet = tmp_path / "t.png", tmp_path / "sheet.png"
    cli("thumbnail", video, "--method", PAINTS, "--out", out, "--sheet", sheet)
    assert load_image(out).getpixel((5, 5)) == pytest.approx((0, 255, 0), abs=2)
    pixels = np.asarray(load_image(sheet), int)
    for colour in (255, 0, 0), (0, 0, 255):
        assert (np.abs(pixels - colour).max(-1) < 3).sum() == 400 * 225


def test_a_second_call_finds_no_shots_again_even_under_another_name(video, tmp_path, monkeypatch):
    first = pvtg_bench.thumbnail(video, method="centre")
    monkeypatch.setattr(shots, "detect_shots", None)
    again = pvtg_bench.thumbnail(shutil.copy(video, tmp_path / "copy.mp4"), method="centre")
    assert (again.shot, again.end) == (first.shot, first.end)


def test_the_users_own_custom_dataset_keeps_its_name(video, tmp_path, fresh_home):
    own = prepare_custom(
        tmp_path, videos="video_id,duration\na,9\n", queries="user_id,video_id\nu,a\n"
    )
    pvtg_bench.thumbnail(video, method=PAINTS)
    assert pvtg_bench.load_dataset("custom").folder == own.folder


def test_a_checkpoint_from_another_dataset(video, demo, tmp_path):
    trained = pvtg_bench.run("habit", demo, tmp_path / "trained")
    assert pvtg_bench.thumbnail(video, method="habit", checkpoint=trained).shot in (0, 1)
    with pytest.raises(BenchError, match="--checkpoint"):
        pvtg_bench.thumbnail(video, method="pvtg-retriever")


def test_bad_input_is_refused_and_nothing_is_overwritten(video, tmp_path, cli):
    folder = history(tmp_path / "liked", PHOTOGRAPHS[0])
    liked, out = folder / "liked, 喜欢.PNG", tmp_path / "t.jpg"
    before = liked.read_bytes()
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "half.png").write_bytes(before[:200])
    (tmp_path / "text.mp4").write_text("no video")
    refusals = {
        "none.mp4": [tmp_path / "none.mp4", "--out", out],
        "text.mp4": [tmp_path / "text.mp4", "--out", out],
        "is not a folder": [video, "--out", out, "--history", liked],
        "holds no pictures": [video, "--out", out, "--history", video.parent],
        "half.png is not a readable": [video, "--out", out, "--history", tmp_path / "broken"],
        "Use .jpg": [video, "--out", tmp_path / "t.pdf"],
        "is an input": [video, "--out", liked, "--history", folder],
        "named twice": [video, "--out", out, "--sheet", out],
        "Did you mean pvtg-small": [video, "--out", out, "--method", "pvtg-smal"],
    }
    for message, words in refusals.items():
        assert message in cli("thumbnail", *words, fails=True).output
    assert liked.read_bytes() == before
    assert not out.exists()
