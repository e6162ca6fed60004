"""Every command that needs no model, at the usual size and at ten times that, as whole processes.

python -m perf.commands

The usual size is PHD²'s official test file. The large one is ten copies of it under new ids.
"""

import tempfile
from pathlib import Path

import polars as pl

from perf.timing import PVTG_BENCH, print_table, real_data, timed_process


def commands(folder: Path) -> dict[str, list[object]]:
    data, entries = folder / "data", folder / "entries"
    a, b = folder / "a", folder / "b"
    return {
        "data prepare": ["data", "prepare", "phd2-official", "--source", folder, "--out", data],
        "data info": ["data", "info", data],
        "template": ["template", "--data", data, "--out", folder / "template"],
        "run random": ["run", "random", "--data", data, "--out", a],
        "run habit, 4 epochs": ["run", "habit", "--data", data, "--out", b, "--set", "epochs=4"],
        "validate": ["validate", a],
        "evaluate": ["evaluate", a],
        "evaluate --report": ["evaluate", b, "--report"],
        "compare": ["compare", a, b],
        "leaderboard add": ["leaderboard", "add", a, "--entries", entries],
        "verify": ["verify", entries],
        "leaderboard build": ["leaderboard", "build", entries, "--out", folder / "site"],
        "methods": ["methods"],
    }


def main() -> None:
    original = pl.read_csv(real_data() / "phd2" / "testing.csv", infer_schema=False)
    rows: dict[str, list[object]] = {}
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            ids = pl.col("youtubeId", "user_id")
            renamed = [original.with_columns(ids + str(copy)) for copy in range(copies)]
            pl.concat(renamed).write_csv(Path(scratch, "testing.csv"))
            for name, words in commands(Path(scratch)).items():
                seconds, megabytes, _ = timed_process([*PVTG_BENCH, *words])
                rows.setdefault(name, [name]).extend([seconds, f"{megabytes:.0f}"])
    print_table(["command", "usual (s)", "MB", "ten times (s)", "MB"], list(rows.values()))


if __name__ == "__main__":
    main()
