import pytest

from pvtg_bench import BenchError
from pvtg_bench.hub import open_snapshot, upload
from tests.hub import stand_in_hub

OPTIONS = {"kind": "dataset", "message": "Test", "private": True}


@pytest.fixture
def hub():
    with stand_in_hub() as hub:
        yield hub


@pytest.fixture
def files(tmp_path):
    (tmp_path / "up" / "deep").mkdir(parents=True)
    (tmp_path / "up" / "card.json").write_text("{}")
    (tmp_path / "up" / "deep" / "rows.npy").write_bytes(b"rows")
    return {name: tmp_path / "up" / name for name in ("card.json", "deep/rows.npy")}


def test_a_commit_stays_readable_after_a_later_upload_removes_its_files(hub, files, tmp_path):
    first = upload(files, "me/data", **OPTIONS)
    assert hub.created["datasets/me/data"]["visibility"] == "private"
    upload({"card.json": files["card.json"]}, "me/data", delete_patterns=["*"], **OPTIONS)
    assert set(open_snapshot("me/data").files) == {".gitattributes", "card.json"}
    old = open_snapshot("me/data", first)
    assert old.fetch("deep/rows.npy", tmp_path / "down").read_bytes() == b"rows"


@pytest.mark.parametrize("name", ["card.json", "deep/rows.npy"])
def test_a_file_that_arrives_damaged_is_discarded(hub, files, tmp_path, name):
    upload(files, "me/data", **OPTIONS)
    snapshot, hub.garbled = open_snapshot("me/data"), {name}
    with pytest.raises(BenchError, match="arrived damaged"):
        snapshot.fetch(name, tmp_path / "down")
    hub.garbled = set()
    assert snapshot.fetch(name, tmp_path / "down").read_bytes() == files[name].read_bytes()


def test_a_repository_of_other_work_is_left_alone(hub, files):
    hub.commit("datasets/me/thesis", {"results.csv": b"precious"})
    with pytest.raises(BenchError, match="other work"):
        upload(files, "me/thesis", marker="card.json", delete_patterns=["*"], **OPTIONS)
    assert hub.files("datasets/me/thesis") == {"results.csv": b"precious"}


def test_private_data_never_goes_into_a_public_repository(hub, files):
    commit = upload(files, "me/data", **OPTIONS | {"private": False})
    with pytest.raises(BenchError, match="is public"):
        upload(files, "me/data", **OPTIONS)
    assert open_snapshot("me/data").commit == commit


def test_a_space_is_static_and_loses_only_its_sample_page(hub, files):
    options = OPTIONS | {"kind": "space", "marker": "card.json", "delete_patterns": ["*"]}
    upload(files, "me/site", **options)
    assert hub.created["spaces/me/site"]["sdk"] == "static"
    assert set(hub.files("spaces/me/site")) == {".gitattributes", "card.json", "deep/rows.npy"}


def test_a_space_whose_sample_page_was_edited_is_left_alone(hub, files):
    hub.commit("spaces/me/home", {"index.html": b"sample"})
    hub.commit("spaces/me/home", {"index.html": b"my home page"})
    site = files | {"index.html": files["card.json"]}
    with pytest.raises(BenchError, match=r"holds index.html.*other work"):
        upload(site, "me/home", **OPTIONS | {"kind": "space", "marker": "card.json"})
    assert hub.files("spaces/me/home") == {"index.html": b"my home page"}


def test_refusals_say_how_to_log_in(hub, files):
    with pytest.raises(BenchError, match="hf auth login"):
        open_snapshot("me/absent")
    hub.refuses = True
    with pytest.raises(BenchError, match=r"write to 'me/data'.*hf auth login"):
        upload(files, "me/data", **OPTIONS)
