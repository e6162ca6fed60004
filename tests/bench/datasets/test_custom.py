import shutil

import pytest

import pvtg_bench
from pvtg_bench import BenchError
from tests.sources import blotches, pictured_dataset, prepare_custom

VIDEOS = "video_id,duration\na,12\nb,20\n"
HEADER = "user_id,video_id,start,end\n"
SHOTS = "video_id,shot,start,end\n"


def test_segments_labels_and_what_is_dropped(tmp_path):
    highlights = HEADER + "u,b,4.999,10.001\nu,a,9.998,99\nw,a,-3,5.002\nw,b,25,30\n"
    dataset = prepare_custom(
        tmp_path,
        videos=VIDEOS,
        highlights=highlights.replace("end", "end,split")
        .replace("\n", ",test\n")
        .replace("split,test", "split"),
    )
    assert dataset.shots.filter(video_id="a")["end"].to_list() == [5, 10, 12]
    assert dataset.views.select("user_id", "video_id", "role", "ends", "highlights").rows() == [
        ("u", "b", "history", [10.001], [1]),
        ("u", "a", "target", [12], [1, 2]),
        ("w", "a", "history", [5.002], [0, 1]),
    ]
    assert dataset.card.dropped["queries with no highlight left"] == 1


@pytest.mark.parametrize(
    ("users", "expected"), [(1, (0, 0, 1)), (3, (1, 1, 1)), (100, (80, 10, 10))]
)
def test_users_split_eight_one_one(tmp_path, users, expected):
    highlights = HEADER + "".join(f"{user},a,0,1\n" for user in range(users))
    dataset = prepare_custom(tmp_path, videos=VIDEOS, highlights=highlights)
    assert (
        tuple(len(dataset.queries(split)) for split in ("train", "validation", "test")) == expected
    )


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"videos": VIDEOS + "a,3\n"}, "videos.csv, row 4: repeats the video_id of row 2"),
        ({"videos": VIDEOS + "c,\n"}, "row 4: 'c' needs a duration"),
        ({"videos": VIDEOS + "c,1e12\n"}, "row 4: duration is"),
        ({"videos": "video_id,duration,cover\na,5,no.jpg\n"}, r"row 2: .*no\.jpg is missing"),
        ({"highlights": HEADER + "u,c,0,1\n"}, "row 2: the video 'c' is not in videos.csv"),
        ({"highlights": HEADER + "1.23E+17,a,0,1\n"}, "row 2: .*a spreadsheet has changed it"),
        ({"highlights": HEADER + "u,a,8,2\n"}, "row 2: ends at 2, before its start"),
        ({"highlights": HEADER + "u,a,80,90\n"}, "No test query is left"),
        (
            {"highlights": "role," + HEADER + "target,u,a,0,1\nHistory,u,a,2,3\n"},
            "row 3: role is history",
        ),
        (
            {"highlights": "split," + HEADER + "dev,u,a,0,1\n"},
            "Write one of train, validation, test",
        ),
        ({"highlights": "split," + HEADER + "test,u,a,0,1\n,w,a,0,1\n"}, "row 3: split is empty"),
        ({"queries": "user_id,video_id\nu,a\n"}, "queries.csv, row 2: .*not a new video"),
        ({"shots": SHOTS + "a,1,0,5\n"}, "shots.csv, row 2: shot is 1"),
        ({"shots": SHOTS + "a,0,0,5\na,1,4,9\n"}, "row 3: starts before the shot before it ends"),
        ({"shots": SHOTS + "a,0,5,5\n"}, "row 2: runs from 5 to 5"),
    ],
)
def test_faults_name_the_file_and_row(tmp_path, tables, message):
    with pytest.raises(BenchError, match=message):
        prepare_custom(tmp_path, **{"videos": VIDEOS, "highlights": HEADER + "u,a,0,1\n"} | tables)
    assert not (tmp_path / "dataset").exists()


def test_fingerprints_follow_meaning(tmp_path):
    card = pictured_dataset(tmp_path).card

    def after(name, old, new):
        source = shutil.copytree(tmp_path / "source", tmp_path / "changed", dirs_exist_ok=True)
        (source / name).write_text((source / name).read_text().replace(old, new))
        changed = pvtg_bench.prepare(
            "custom", source=source, out=tmp_path / "d", features=False
        ).card
        return (
            changed.fingerprint == card.fingerprint,
            changed.generation_fingerprint == card.generation_fingerprint,
        )

    assert after("highlights.csv", ",", ";") == (True, True)
    assert after("highlights.csv", "u3,b", "t,a,0,1,target,train\nu3,b") == (True, True)
    assert after("highlights.csv", "u3,b,0,2", "u3,b,0,3") == (False, True)
    assert after("highlights.csv", "u0,b,0,1", "u0,b,1,2") == (False, True)
    assert after("shots.csv", "a0.png", "b0.png") == (True, False)


def test_a_dataset_outlives_its_source_and_replaces_only_itself(tmp_path):
    dataset = pictured_dataset(tmp_path)
    blotches(0).save(dataset.folder / "mine.png")
    for out in (dataset.folder, tmp_path / "source"):
        with pytest.raises(BenchError, match="would destroy"):
            pvtg_bench.prepare("custom", source=tmp_path / "source", out=out)
    shutil.rmtree(tmp_path / "source")
    assert all(path.is_file() for query in dataset.queries() for path in query.video.keyframes)


def test_another_programs_dataset_and_the_current_folder_are_not_replaced(tmp_path, monkeypatch):
    source = pictured_dataset(tmp_path).folder.with_name("source")
    (tmp_path / "theirs" / "images").mkdir(parents=True)
    (tmp_path / "theirs" / "dataset.json").write_text('{"images": []}')
    with pytest.raises(BenchError, match="would destroy"):
        pvtg_bench.prepare("custom", source=source, out=tmp_path / "theirs")
    monkeypatch.chdir(tmp_path / "theirs" / "images")
    with pytest.raises(BenchError, match="is the current folder"):
        pvtg_bench.prepare("custom", source=source, out=".")


def test_clock_times_are_not_guessed_at(tmp_path):
    with pytest.raises(BenchError, match=r"row 2: end is '01:05:00'\. Write times in seconds"):
        prepare_custom(tmp_path, videos=VIDEOS, highlights=HEADER + "u,a,3,01:05:00\n")
