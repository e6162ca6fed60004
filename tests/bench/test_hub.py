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
def folder(tmp_path):
    (tmp_path / "up" / "deep").mkdir(parents=True)
    (tmp_path / "up" / "card.json").write_text("{}")
    (tmp_path / "up" / "deep" / "rows.npy").write_bytes(b"rows")
    return tmp_path / "up"


def test_a_commit_stays_readable_after_a_later_upload_removes_its_files(hub, folder, tmp_path):
    first = upload(folder, "me/data", **OPTIONS)
    assert hub.created["datasets/me/data"]["visibility"] == "private"
    upload({"card.json": folder / "card.json"}, "me/data", delete_patterns=["*"], **OPTIONS)
    assert set(open_snapshot("me/data").files) == {".gitattributes", "card.json"}
    old = open_snapshot("me/data", first)
    assert old.fetch("deep/rows.npy", tmp_path / "down").read_bytes() == b"rows"


@pytest.mark.parametrize("name", ["card.json", "deep/rows.npy"])
def test_a_file_that_arrives_damaged_is_discarded(hub, folder, tmp_path, name):
    upload(folder, "me/data", **OPTIONS)
    snapshot, hub.garbled = open_snapshot("me/data"), {name}
    with pytest.raises(BenchError, match="arrived damaged"):
        snapshot.fetch(name, tmp_path / "down")
    hub.garbled = set()
    assert snapshot.fetch(name, tmp_path / "down").read_bytes() == (folder / name).read_bytes()


def test_a_repository_of_other_work_is_left_alone(hub, folder):
    hub.commit("datasets/me/thesis", {"results.csv": b"precious"})
    with pytest.raises(BenchError, match="other work"):
        upload(folder, "me/thesis", marker="card.json", delete_patterns=["*"], **OPTIONS)
    assert hub.files("datasets/me/thesis") == {"results.csv": b"precious"}


def test_private_data_never_goes_into_a_public_repository(hub, folder):
    commit = upload(folder, "me/data", **OPTIONS | {"private": False})
    with pytest.raises(BenchError, match="is public"):
        upload(folder, "me/data", **OPTIONS)
    assert open_snapshot("me/data").commit == commit


def test_a_space_is_static_and_loses_only_its_sample_page(hub, folder):
    options = OPTIONS | {"kind": "space", "marker": "card.json", "delete_patterns": ["*"]}
    upload(folder, "me/site", **options)
    assert hub.created["spaces/me/site"]["sdk"] == "static"
    assert set(hub.files("spaces/me/site")) == {".gitattributes", "card.json", "deep/rows.npy"}


def test_refusals_say_how_to_log_in(hub, folder):
    with pytest.raises(BenchError, match="hf auth login"):
        open_snapshot("me/absent")
    hub.refuses = True
    with pytest.raises(BenchError, match=r"write to 'me/data'.*hf auth login"):
        upload(folder, "me/data", **OPTIONS)
