"""Kills, a full disk and a shared cache: no wrong number, and nothing half-written passes."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pvtg_bench
from pvtg_bench import BenchError
from tests.sources import blotches, pictured_dataset, write_source


class Killed(BaseException):
    pass


class Painter:
    def score(self, queries):
        return ([0, 2, 1] for _ in queries)

    def generate(self, queries):
        return (pvtg_bench.Thumbnail(1, blotches(ord(query.user_id[1]))) for query in queries)


def each_interruption(monkeypatch, work, fault):
    """Run `work`, stopping it at its first rename, then at its second, until it ends."""
    for limit in itertools.count():
        calls = itertools.count()

        def interrupted(rename, limit=limit, calls=calls):
            def checked(*arguments):
                if next(calls) >= limit:
                    raise fault
                return rename(*arguments)

            return checked

        with monkeypatch.context() as patch:
            for name in ("rename", "replace"):
                patch.setattr(Path, name, interrupted(getattr(Path, name)))
            try:
                work()
            except Killed, OSError:
                pass
            else:
                assert limit > 1
                return
        yield


def fingerprint(folder):
    with pvtg_bench.open_submission(folder) as submission:
        return submission.card.name, submission.fingerprint


FAULTS = [Killed(), OSError(errno.ENOSPC, "No space left on device")]


@pytest.mark.parametrize("fault", FAULTS, ids=["kill", "full disk"])
def test_a_stopped_run_leaves_the_old_submission_the_new_one_or_none(tmp_path, monkeypatch, fault):
    dataset, out, method = pictured_dataset(tmp_path), tmp_path / "s", f"{__name__}:Painter"
    new = fingerprint(pvtg_bench.run(method, dataset, tmp_path / "new"))
    old = fingerprint(pvtg_bench.run("random", dataset, out))

    def work():
        pvtg_bench.run(method, dataset, out, overwrite=True)

    for _ in each_interruption(monkeypatch, work, fault):
        assert not (out / "submission.yaml").exists() or fingerprint(out) in (old, new)
        work()
        assert fingerprint(out) == new
        pvtg_bench.run("random", dataset, out, overwrite=True)


@pytest.mark.parametrize("fault", FAULTS, ids=["kill", "full disk"])
def test_a_stopped_evaluation_never_mixes_two_results(tmp_path, monkeypatch, fault):
    dataset, out = pictured_dataset(tmp_path), tmp_path / "result"
    runs = [pvtg_bench.run(name, dataset, tmp_path / name) for name in ("earliest", "constant")]
    earlier = pvtg_bench.evaluate(runs[0], out=out)
    for _ in each_interruption(monkeypatch, lambda: pvtg_bench.evaluate(runs[1], out=out), fault):
        found = pvtg_bench.load_result(out)
        assert found.metrics == earlier.metrics and found.per_query.equals(earlier.per_query)


def test_a_stopped_preparation_leaves_a_whole_dataset_or_none(tmp_path, monkeypatch):
    old = pictured_dataset(tmp_path)
    source = write_source(
        tmp_path / "new", videos="video_id,duration\nv,9\n", queries="user_id,video_id\nu,v\n"
    )
    shutil.copytree(old.folder, tmp_path / "copy")

    def work():
        return pvtg_bench.prepare("custom", source=source, out=old.folder)

    for _ in each_interruption(monkeypatch, work, Killed()):
        if old.folder.exists():
            found = pvtg_bench.load_dataset(old.folder)
            assert len(found.queries()) == found.card.statistics["test_queries"]
        assert len(work().queries()) == 1
        shutil.rmtree(old.folder)
        shutil.copytree(tmp_path / "copy", old.folder)


def test_a_write_that_does_not_fit_is_a_plain_error(demo, tmp_path):
    resource = pytest.importorskip("resource")
    folder = pvtg_bench.run("random", demo, tmp_path)
    earlier = pvtg_bench.evaluate(folder)
    done = subprocess.run(
        [sys.executable, "-m", "pvtg_bench", "evaluate", folder],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500)),
    )
    assert (
        done.returncode == 1
        and "per_query.parquet" in done.stderr
        and "Traceback" not in done.stderr
    )
    assert pvtg_bench.load_result(folder).metrics == earlier.metrics
    assert not list(folder.glob(".tmp*"))


def test_two_evaluations_share_one_empty_cache(tmp_path):
    dataset = pictured_dataset(tmp_path)
    folder = pvtg_bench.run("earliest", dataset, tmp_path / "s", thumbnails=True)
    command = [sys.executable, "-m", "pvtg_bench", "evaluate", folder, "--data", dataset.folder]
    environment = os.environ | {"PVTG_BENCH_HOME": str(tmp_path / "empty")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    both = [subprocess.Popen(command, env=environment, **pipes) for _ in range(2)]
    (first, said), (second, _) = (process.communicate() for process in both)
    assert first == second and b"leaked" not in said
    assert [process.returncode for process in both] == [0, 0]
    shared = pvtg_bench.load_result(folder).metrics
    for key, estimate in pvtg_bench.evaluate(folder, dataset).metrics.items():
        assert shared[key].value == pytest.approx(estimate.value, abs=1e-5)


def test_a_damaged_dataset_is_named(tmp_path):
    folder = pictured_dataset(tmp_path).folder
    (folder / "views.parquet").write_bytes(b"half")
    with pytest.raises(BenchError, match=r"views\.parquet is missing or damaged"):
        pvtg_bench.run("random", folder, tmp_path / "s")
