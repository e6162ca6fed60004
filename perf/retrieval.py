"""Retrieval evaluation beside pandas with pytrec_eval, on synthetic data of PHD²'s shape.

python -m perf.retrieval [QUERIES] [SEED]
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytrec_eval

import pvtg_bench
from perf import retrieval_peer
from perf.timing import PVTG_BENCH, median_of_turns, print_table, real_data, timed, timed_process
from pvtg_bench.submissions.scores import scores_table


def synthetic(folder: Path, queries: int, seed: int) -> tuple[pvtg_bench.Dataset, pl.DataFrame]:
    """A prepared dataset with 59 shots a video on average and a long tail, and random scores."""
    random = np.random.default_rng(seed)
    durations = (5 * random.lognormal(3.58, 1, queries * 4 // 7)).clip(6, 9000).round(2)
    ids = np.array([f"{random.integers(2**44):011x}" for _ in durations])
    video = np.repeat(random.integers(len(ids), size=queries), 2)
    starts = random.random(len(video)) * (durations[video] - 1)
    highlights = {
        "user_id": np.repeat(np.arange(queries) // 9, 2).astype(str),
        "video_id": ids[video],
        "start": starts,
        "end": starts + random.uniform(1, 5, len(video)),
    }
    pl.DataFrame({"video_id": ids, "duration": durations}).write_csv(folder / "videos.csv")
    roles = {"role": pl.lit("target"), "split": pl.lit("test")}
    pl.DataFrame(highlights).with_columns(**roles).write_csv(folder / "highlights.csv")
    dataset = pvtg_bench.prepare("custom", source=folder, out=folder / "dataset")
    labels = dataset.labels()
    # trec_eval compares scores as float32, so these are distinct even then.
    return dataset, scores_table(labels, random.permutation(labels.offsets[-1]) % 2**24 / 2**24)


def check_equal(ours: dict[str, float], peer: dict[str, float]) -> None:
    for key, value in peer.items():
        assert abs(ours[key] - value) < 1e-6, (key, ours[key], value)


def whole_processes(
    folder: Path, dataset: pvtg_bench.Dataset, scores: pl.DataFrame
) -> list[list[object]]:
    rows = []
    for kind in ("parquet", "csv"):
        submission = folder / kind
        submission.mkdir()
        card = f"format: 1\nname: x\ndataset: custom\nfingerprint: {dataset.card.fingerprint}\n"
        (submission / "submission.yaml").write_text(card)
        getattr(scores, f"write_{kind}")(submission / f"scores.{kind}")
        files = submission / f"scores.{kind}", folder / "labels.parquet"
        commands = (
            [*PVTG_BENCH, "evaluate", submission, "--json"],
            [sys.executable, retrieval_peer.__file__, *files],
        )
        ours, peer = median_of_turns(lambda both=commands: [*map(timed_process, both)], 7)
        values = {key: entry["value"] for key, entry in json.loads(ours[2])["metrics"].items()}
        check_equal(values, json.loads(peer[2]))
        rows.append(
            [f"{kind}, whole process", ours[0], peer[0], peer[0] / ours[0], f"{ours[1]:.0f}"]
        )
    return rows


def in_memory(folder: Path, dataset: pvtg_bench.Dataset) -> list[list[object]]:
    scores = pd.read_parquet(folder / "parquet" / "scores.parquet")
    labels = pd.read_parquet(folder / "labels.parquet")
    ours, result = timed(lambda: pvtg_bench.evaluate(scores, dataset), 3)
    peer, means = timed(lambda: retrieval_peer.evaluate(scores, labels), 3)
    check_equal({key: estimate.value for key, estimate in result.metrics.items()}, means)
    qrels, run = retrieval_peer.nested(labels, "label"), retrieval_peer.nested(scores, "score")
    bare, _ = timed(
        lambda: pytrec_eval.RelevanceEvaluator(qrels, retrieval_peer.MEASURES).evaluate(run), 3
    )
    return [
        ["a pandas frame in memory", ours, peer, peer / ours, ""],
        ["the same; the peer's dicts already built", ours, bare, bare / ours, ""],
    ]


def start_up(folder: Path) -> list[list[object]]:
    dataset = pvtg_bench.prepare("phd2-official", source=real_data() / "phd2", out=folder / "phd2")
    submission = pvtg_bench.run("earliest", dataset, folder / "earliest")
    peer = timed_process([sys.executable, "-c", "import pandas"], 7)[0]
    rows = []
    for name, words in (("phd2-official", ["evaluate", submission]), ("--help", ["--help"])):
        ours = timed_process([*PVTG_BENCH, *words], 7)
        rows.append(
            [
                f"{name}; the peer only imports pandas",
                ours[0],
                peer,
                peer / ours[0],
                f"{ours[1]:.0f}",
            ]
        )
    return rows


def main(queries: int = 112_014, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["PVTG_BENCH_HOME"] = str(folder / "home")
        dataset, scores = synthetic(folder, queries, seed)
        labels = dataset.views.select("user_id", "video_id", shot="highlights", label=1)
        labels.explode("shot").write_parquet(folder / "labels.parquet")
        print(f"{dataset.views.height:,} queries, {scores.height:,} rows")
        rows = whole_processes(folder, dataset, scores) + in_memory(folder, dataset)
        print_table(["work", "ours (s)", "peer (s)", "ratio", "our MB"], rows + start_up(folder))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
