"""Both modules in Chromium, on real clips. STUDY_SCREENSHOTS names a folder for each screen."""

import os
from pathlib import Path

import pytest

import pvtg_bench
from perf.study import credentials, serving
from pvtg_bench import video
from pvtg_bench.documents import read_json
from pvtg_bench.study.store import Study
from pvtg_bench.study.summary import StudySummary
from pvtg_bench.study.web.visit import TEXT
from tests.bench.study.studies import begun, submit
from tests.browser import DESKTOP, PHONE, browser, open_page  # noqa: F401
from tests.sources import blotches, prepare_custom


@pytest.fixture(scope="module")
def clips(real_data, home, tmp_path_factory):
    """The clips, with three key frames each that are given, so that no model is needed."""
    folder = tmp_path_factory.mktemp("clips")
    (folder / "source").mkdir()
    paths, shots = sorted((real_data / "clips").iterdir()), []
    for path in paths:
        third = min(video.probe(path).duration, 15) / 3
        frames = video.frames_at(path, [third * (shot + 0.5) for shot in range(3)], 320)
        for shot, frame in enumerate(frames):
            frame.save(keyframe := folder / "source" / f"{path.stem}-{shot}.jpg")
            times = {"start": third * shot, "end": third * (shot + 1)}
            shots.append({"video_id": path.stem, "shot": shot, **times, "keyframe": keyframe.name})
    videos = [
        {"video_id": p.stem, "path": str(p), "title": p.stem, "cover": f"{p.stem}-2.jpg"}
        for p in paths
    ]
    queries = [{"user_id": "someone", "video_id": "hevc_10bit"}]
    return prepare_custom(folder, videos=videos, shots=shots, queries=queries)


class Walker:
    def __init__(self, page, language):
        self.page, self.language = page, language
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("console", lambda message: self.messages.append(message.text))
        self.messages = []

    def control(self, key):
        return self.page.locator("button, a").get_by_text(TEXT[key][self.language], exact=True)

    def look(self, screen):
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), screen
        assert not [message for message in self.messages if "Content Security" in message]
        if folder := os.environ.get("STUDY_SCREENSHOTS"):
            size = self.page.viewport_size
            for viewport in (DESKTOP, PHONE):
                self.page.set_viewport_size(viewport)
                name = f"{self.language}-{viewport['width']}-{screen}.png"
                self.page.screenshot(path=Path(folder, name))
            self.page.set_viewport_size(size)

    def log_in(self, name, password):
        self.page.fill("[name=participant]", name)
        self.page.fill("[name=password]", password)
        self.page.click("main button")

    def watch_and_answer(self, screen, answer):
        assert self.page.is_disabled("[name=answer]")
        self.control("play").click()
        self.page.check(f"[name=answer][value='{answer}']")
        assert self.page.evaluate("document.querySelector('video').videoWidth") > 0
        self.look(screen)
        self.control("save").dblclick()

    def module_a(self, name, password):
        page = self.page
        self.log_in(name, "wrong")
        page.wait_for_selector(".problem")
        self.look("01-login")
        self.log_in(name, password)
        self.look("02-language")
        page.click(f"[value={self.language}]")
        if self.language == "en":
            self.look("03-follow-up")
            self.control("yes").hover()  # Where the second click on "English" would land.
            page.mouse.down(click_count=2)
            page.mouse.up(click_count=2)
            self.control("no").click()
        self.look("04-instructions-a")
        self.control("begin").click()
        for orientation in ("horizontal", "horizontal" if self.language == "en" else "vertical"):
            assert self.control("finish_rating").is_disabled()
            page.locator(f".{orientation} .tile:not(:has(.badge))").first.click()
            self.watch_and_answer("06-rate", 4)
        page.wait_for_selector(".grid")
        assert page.locator(".badge").count() == 2
        self.look("05-grid")
        self.control("finish_rating").click()
        page.wait_for_url("**/waiting")
        self.look("07-waiting")

    def module_b(self):
        page = self.page
        self.control("check_again").click()
        self.look("08-instructions-b")
        self.control("begin").click()
        for _ in range(2):
            self.control("next_task").click()
            tiles = page.locator(".tile")
            for position in (0, 3, 0, 1):
                tiles.nth(position).click()
            page.reload()
            assert self.control("confirm").is_disabled()
            tiles.nth(2).click()
            assert page.locator(".badge:visible").all_inner_texts() == ["2", "3", "1"]
            self.look("10-choose")
            self.control("confirm").dblclick()
            self.watch_and_answer("11-judge", "b")
            page.wait_for_url("**/tasks")
            page.go_back()
            assert page.is_checked("[value=b]")
            self.control("back_to_tasks").click()
            self.look("09-tasks")
        self.control("submit").click()
        page.wait_for_url("**/done")
        self.look("12-done")
        page.goto(page.url.replace("done", "nowhere"))
        self.look("13-refusal")


def test_both_modules_in_both_languages(clips, open_page, cli, tmp_path):  # noqa: F811
    folder, data = tmp_path / "study", ("--data", tmp_path / "own")
    (tmp_path / "settings.yaml").write_text(
        "simulated: yes\ninstruction_seconds: 0.3\nwatch_seconds: 0.3\n"
        "tasks: 2\nmin_horizontal: 1\nmin_vertical: 1\n"
    )
    settings = ("--settings", tmp_path / "settings.yaml")
    cli("study", "create", "--data", clips.folder, "--participants", 2, "--out", folder, *settings)
    with serving(folder) as server:
        walkers = [
            Walker(open_page(server.url), "en"),
            Walker(open_page(server.url, viewport=PHONE), "zh"),
        ]
        for walker, login in zip(walkers, credentials(folder).items(), strict=True):
            walker.module_a(*login)
        cli("study", "export", folder, "--out", tmp_path / "source")
        source = ("--source", tmp_path / "source", "--no-features")
        cli("data", "prepare", "custom", *source, "--out", data[1])
        cli("run", "earliest", "--thumbnails", *data, "--out", tmp_path / "earliest")
        cli("run", "original", *data, "--out", tmp_path / "original")
        own = pvtg_bench.load_dataset(data[1])
        edits = [submit(tmp_path / f"{n}", own, "edit", blotches(n), f"{n}") for n in range(3)]
        cli("study", "deal", folder, tmp_path / "earliest", tmp_path / "original", *edits)
        for walker in walkers:
            walker.module_b()
    assert "edit" in cli("study", "report", folder).stdout
    summary = read_json(folder / "report/study.json", StudySummary)
    assert (summary.participants, summary.tasks, summary.personalized) == (2, 4, True)
    with Study(folder) as study:
        assert study.column("SELECT rating FROM ratings") == [4] * 4
        assert study.column("SELECT consistency FROM tasks") == [1] * 4
        sql = "SELECT position FROM images WHERE rank ORDER BY participant, task, rank"
        assert study.column(sql) == [4, 2, 3] * 4


def test_the_player_refuses_to_skip_and_resumes_after_a_reload(clips, make_study, open_page):  # noqa: F811
    study = make_study(data=clips, participants=1, watch_seconds=None)
    participant = begun(study, "p001", "en", True)
    longest = max(participant.grid(), key=lambda each: each["duration"])
    with serving(study.folder) as server:
        walker = Walker(page := open_page(server.url), "en")
        walker.log_in(*credentials(study.folder).popitem())
        page.click(f"#video-{longest['number']}")
        player = page.locator("video")
        walker.control("play").click()
        player.evaluate(
            "v => new Promise(done => v.ontimeupdate = () => v.currentTime > 0.3 && done())"
        )
        walker.control("pause").click()
        reached = player.evaluate("v => v.currentTime")
        seek = "(v, to) => new Promise(done => { v.onseeked = done; v.currentTime = to })"
        player.evaluate(seek, longest["duration"] - 1)
        assert player.evaluate("v => v.currentTime") == pytest.approx(reached, abs=0.3)
        page.reload()
        page.wait_for_selector("progress:not([value='0'])")
        assert player.evaluate("v => v.currentTime") == pytest.approx(reached, abs=0.3)
        assert page.is_disabled("[name=answer]")


def test_hevc_plays_once_converted(clips, make_study, open_page, tmp_path):  # noqa: F811
    entries = [submit(tmp_path / f"{n}", clips, f"{n}", blotches(n)) for n in range(2)]
    study = make_study(entries, data=clips, participants=1, watch_seconds=None)
    begun(study, "p001", "en").choose(1, [1, 2])
    with serving(study.folder) as server:
        walker = Walker(open_page(server.url), "en")
        walker.log_in(*credentials(study.folder).popitem())
        walker.control("next_task").click()
        walker.watch_and_answer("14-hevc", "c")
        walker.page.wait_for_url("**/tasks")
    assert study.column("SELECT consistency FROM tasks") == [-1]
