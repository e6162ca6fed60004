"""What the timing scripts share. Run each from the repository's root: python -m perf.NAME."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pvtg_bench.tabular import render

PVTG_BENCH = [sys.executable, "-m", "pvtg_bench"]


def real_data() -> Path:
    if "PVTG_BENCH_TEST_DATA" not in os.environ:
        sys.exit("Set PVTG_BENCH_TEST_DATA; docs/architecture.md says what it holds.")
    return Path(os.environ["PVTG_BENCH_TEST_DATA"]).resolve()


def timed(work: Callable[[], object], repeats: int = 1) -> tuple[float, object]:
    """The best time in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def timed_process(command: Sequence[object], repeats: int = 1) -> tuple[float, float, str]:
    """A whole process: the best time in seconds, its peak memory in MB, and what it printed."""
    _compile_as_pip_does()
    # A child's peak starts at its parent's size, so a small process in between launches it.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); seconds = time.perf_counter() - start;"
        "print(); print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    runs = []
    for _ in range(repeats):
        words = [sys.executable, "-c", launcher, *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        output, _, figures = done.stdout.rstrip().rpartition("\n")
        seconds, megabytes = map(float, figures.split())
        runs.append((seconds, megabytes, output))
    return min(runs)


def median_of_turns(
    turn: Callable[[], Sequence[tuple[float, ...]]], turns: int
) -> list[tuple[float, ...]]:
    """Each side's middle run. A turn runs all sides, so that they meet the same noise."""
    runs = [turn() for _ in range(turns)]
    return [sorted(side)[turns // 2] for side in zip(*runs, strict=True)]


@cache
def _compile_as_pip_does() -> None:
    """Where Python may not write bytecode, an editable install would compile in every process."""
    for package in ("pvtg_bench", "pvtg_reference", "pvtg_leaderboard"):
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)


@contextmanager
def gpu_use() -> Iterator[list[int]]:
    """Afterwards the list holds the percentage of each 0.2 s in which a kernel ran."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    samples: list[int] = []
    with subprocess.Popen([*query, "--id=0", "--loop-ms=200"], stdout=subprocess.PIPE) as watcher:
        try:
            yield samples
        finally:
            watcher.terminate()
            samples += map(int, watcher.communicate()[0].split())


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[f"{c:.2f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    print(render(header, cells, "markdown"), flush=True)
