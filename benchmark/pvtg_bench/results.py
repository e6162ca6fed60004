"""A result: result.json, and the per-query values beside it."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from pvtg_bench.documents import FORMAT, InstalledName, read_json, to_json
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import (
    OWN_JSON,
    Output,
    PathLike,
    atomic_path,
    digest,
    exclusive,
    file_digest,
)
from pvtg_bench.metrics.metric import Definition
from pvtg_bench.presentation import metrics_in, result_table
from pvtg_bench.statistics import IMPRESSIONS, Estimate, aggregate, series_of
from pvtg_bench.tables import PAIR
from pvtg_bench.tables.writer import table_bytes

RESULT_FILE = "result.json"
PER_QUERY_FILE = "per_query.parquet"
_SPARE_FILE = ".per_query.earlier.parquet"
REPORT_FILE = "report.html"
MAX_PER_QUERY_ROWS = 20_000_000
RESULT = Output(
    "result",
    RESULT_FILE,
    usual={
        r"result\.json": OWN_JSON,
        r"per_query\.parquet|\.per_query\.earlier\.parquet": b"",
        r"report\.html": b" pvtg-bench</title>",
    },
)


class DatasetRecord(msgspec.Struct, kw_only=True):
    name: str
    fingerprint: str
    title: str
    synthetic: bool
    split: str = "test"
    generation_fingerprint: str | None = None
    training_fingerprint: str | None = None
    content_fingerprint: str | None = None
    own_features: str | None = None
    full_fingerprint: str | None = None
    """It finds the very dataset that was used."""

    @property
    def label(self) -> str:
        return self.title + " (synthetic)" * self.synthetic


class Provenance(msgspec.Struct, kw_only=True):
    versions: dict[str, str]
    protocol_version: int
    weights: dict[str, str]
    """The SHA-256, or its start, of each model that was used."""
    device: str
    dataset_fingerprint: str
    submission_fingerprint: str
    per_query_sha256: str | None = None
    seed: int | None = None
    """Its number in a folder of seeds."""
    migrated_from: int | None = None
    """The protocol version that it was stored under, if its intervals were worked out again."""


class LogRecord(msgspec.Struct, kw_only=True):
    """The click log that a submission was judged by."""

    fingerprint: str
    impressions: int
    left_out: int
    """Impressions of a user and video that the submission has no query for."""
    matching: int
    """Impressions that showed the submission's choice."""
    effective_sample_size: float


class _Summary(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    name: str
    protocol: InstalledName
    dataset: DatasetRecord
    metrics: dict[str, Estimate]
    provenance: Provenance
    definitions: list[Definition] = []
    log: LogRecord | None = None


@dataclass(frozen=True)
class Result:
    name: str
    protocol: str
    dataset: DatasetRecord
    metrics: dict[str, Estimate]
    provenance: Provenance
    per_query: pl.DataFrame
    """user_id, video_id, duration, history_length, and a column for each metric."""
    definitions: list[Definition] = field(default_factory=list)
    """Of metrics that were asked for by name, so that the result opens without their code."""
    log: LogRecord | None = None
    seeds: tuple[Result, ...] = ()
    """Where this is the mean of several runs that differ only in their seed, those runs."""

    @property
    def per_seed(self) -> list[pl.DataFrame]:
        return [seed.per_query for seed in self.seeds or [self]]

    def __str__(self) -> str:
        return result_table(self)

    def to_frame(self) -> pl.DataFrame:
        """One row for each metric."""
        schema = dict.fromkeys(("name", "metric"), pl.String) | dict.fromkeys(
            ("value", "ci_low", "ci_high"), pl.Float64
        )
        rows = [
            (self.name, key, estimate.value, *(estimate.ci95 or (None, None)), estimate.n)
            for key, estimate in self.metrics.items()
        ]
        return pl.DataFrame(rows, {**schema, "n": pl.Int64}, orient="row")

    def to_pandas(self) -> Any:
        return self.to_frame().to_pandas()

    def to_dict(self) -> dict[str, Any]:
        content: dict[str, Any] = msgspec.json.decode(self.to_json())
        return content

    def to_json(self) -> str:
        summary = _Summary(
            **{k: v for k, v in vars(self).items() if k not in ("per_query", "seeds")}
        )
        if not self.seeds:
            return to_json(summary)
        return to_json(
            msgspec.structs.asdict(summary) | {"seeds": [s.to_dict() for s in self.seeds]}
        )

    def save(self, folder: PathLike) -> None:
        """Replace the result in a folder. Until result.json changes, the earlier one is whole."""
        if self.seeds:
            for place, seed in enumerate(self.seeds):
                number = place if seed.provenance.seed is None else seed.provenance.seed
                seed.save(Path(folder, f"seed-{number}"))
            return
        values, path = table_bytes(self.per_query, ".parquet"), Path(folder, PER_QUERY_FILE)
        self.provenance.per_query_sha256 = hashlib.sha256(values).hexdigest()
        with exclusive(path):
            RESULT.claim(Path(folder), RESULT_FILE, PER_QUERY_FILE, _SPARE_FILE)
            if REPORT_FILE in RESULT.files(Path(folder)):
                Path(folder, REPORT_FILE).unlink()  # It shows the earlier result.
            with atomic_path(Path(folder, RESULT_FILE)) as summary, atomic_path(path) as table:
                summary.write_text(self.to_json(), encoding="utf-8")
                table.write_bytes(values)
                if _values_file(Path(folder)) == path:
                    path.replace(Path(folder, _SPARE_FILE))
            Path(folder, _SPARE_FILE).unlink(missing_ok=True)


def _values_file(folder: Path) -> Path | None:
    """The per-query file that result.json describes. After a kill, that may be the spare copy."""
    try:
        expected = read_json(folder / RESULT_FILE, _Summary).provenance.per_query_sha256
    except BenchError:
        return None
    paths = (folder / name for name in (PER_QUERY_FILE, _SPARE_FILE))
    return next((path for path in paths if path.is_file() and file_digest(path) == expected), None)


def load_result(folder: PathLike) -> Result:
    """The result that `evaluate` wrote into a folder, or into each of its seeds."""
    if seeds := seed_folders(Path(folder)):
        return combine_seeds([load_result(seed) for seed in seeds.values()])
    summary = read_json(Path(folder, RESULT_FILE), _Summary)
    damaged = BenchError(
        f"{Path(folder, PER_QUERY_FILE)} is missing or does not belong to {RESULT_FILE}. "
        "Evaluate again."
    )
    if (path := _values_file(Path(folder))) is None:
        raise damaged
    expected = dict.fromkeys(("user_id", "video_id"), pl.String)
    expected_numbers = dict.fromkeys(("duration", *summary.metrics), pl.Float64)
    try:
        scan = pl.scan_parquet(path, glob=False)
        if scan.select(pl.len()).collect().item() > MAX_PER_QUERY_ROWS:
            raise damaged
        per_query = scan.collect()
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        raise damaged from None
    counts = ["history_length", IMPRESSIONS] if summary.log else ["history_length"]
    if dict(per_query.schema) != expected | expected_numbers | dict.fromkeys(counts, pl.Int64):
        raise damaged
    fields = msgspec.structs.asdict(summary)
    del fields["format"]
    result = Result(**fields, per_query=per_query)
    return _from_version_1(result) if summary.provenance.protocol_version == 1 else result


def _from_version_1(result: Result) -> Result:
    """Version 2 kept every per-query value's definition, and changed the intervals."""
    if result.per_query.select(pl.any_horizontal(pl.col(PAIR).has_nulls())).item():
        raise BenchError(f"The per-query values of {quoted(result.name)} lack ids. Evaluate again.")
    with np.errstate(all="ignore"):
        fresh = aggregate(result.per_query, metrics_in(result))
    for key, estimate in fresh.items():
        result.metrics[key].ci95, result.metrics[key].reason = estimate.ci95, estimate.reason
    result.provenance.protocol_version, result.provenance.migrated_from = 2, 1
    return result


def combine_seeds(results: Sequence[Result]) -> Result:
    """One result for a method's seeds. Its intervals include the spread between them."""
    first = results[0]
    if len(results) == 1:
        return first
    check_comparable(results)
    metrics = [m for m in metrics_in(first) if all(m.key in r.metrics for r in results)]
    for number, metric in enumerate(metrics):
        # One seed without a value leaves the mean without one, and for the same reason.
        if empty := [r for r in results if r.metrics[metric.key].value is None]:
            metrics[number] = replace(metric, undefined=str(empty[0].metrics[metric.key].reason))
        else:
            check_same_queries(metric.key, results)
    tables = [result.per_query for result in results]
    means = {metric.key: series_of(tables, metric.key).mean(axis=0) for metric in metrics}
    fingerprints = sorted(result.provenance.submission_fingerprint for result in results)
    return replace(
        first,
        name=re.sub(r" \(seed \d+\)|, seed \d+|(?<=\()seed \d+, ", "", first.name),
        metrics=aggregate(tables, metrics),
        provenance=msgspec.structs.replace(
            first.provenance,
            submission_fingerprint=digest(*fingerprints)[:16],
            per_query_sha256=None,
            seed=None,
        ),
        per_query=first.per_query.drop(first.metrics).with_columns(**means).fill_nan(None),
        definitions=metrics if first.definitions else [],
        log=min(results, key=lambda r: r.log.effective_sample_size if r.log else 0).log,
        seeds=tuple(results),
    )


def check_comparable(results: Sequence[Result]) -> None:
    facts: dict[str, Callable[[Result], str | None]] = {
        "datasets": lambda r: f"{r.dataset.fingerprint} ({r.dataset.split} split)",
        "validation labels": lambda r: (
            r.dataset.training_fingerprint if r.dataset.split == "validation" else None
        ),
        "protocols": lambda r: f"{r.protocol}, version {r.provenance.protocol_version}",
        "click logs": lambda r: r.log.fingerprint if r.log else "none",
        "key frames": lambda r: r.dataset.generation_fingerprint,
        "covers or titles": lambda r: r.dataset.content_fingerprint,
        "model weights": lambda r: ", ".join(sorted(r.provenance.weights.values())),
    }
    for what, fact in facts.items():
        found = {fact(result): result.name for result in results if fact(result)}
        if len(found) > 1:
            listed = "; ".join(f"{name} has {value}" for value, name in found.items())
            raise BenchError(f"Results with different {what} cannot be compared: {listed}.")


def check_same_queries(key: str, results: Sequence[Result]) -> None:
    # A user's metric may be undefined for some scores, as a correlation is for equal ones.
    gaps = [] if all(result.definitions for result in results) else [pl.col(key).is_null()]
    wanted, *others = (result.per_query.select(*PAIR, *gaps) for result in results)
    for result, held in zip(results[1:], others, strict=True):
        if not held.equals(wanted):
            raise BenchError(
                f"{result.name} and {results[0].name} have {key} for different queries. "
                "Evaluate both again, on one dataset."
            )


def result_folder(submission: Path) -> Path:
    """Where a submission's result goes: into its folder, or into one beside its zip."""
    return submission if submission.is_dir() else submission.with_suffix(".result")


def run_folders(path: Path) -> list[Path]:
    """The submissions in a folder of seeds, or else the submission itself."""
    return list(seed_folders(path).values()) or [path]


def seed_folders(folder: Path) -> dict[int, Path]:
    """The runs in a folder of seeds, as `run --seed 0 --seed 1` writes it. Otherwise none."""
    names = (re.fullmatch(r"seed-(0|[1-9][0-9]*)", path.name) for path in folder.glob("seed-*/"))
    seeds = dict(sorted((int(name[1]), folder / name[0]) for name in names if name))
    if seeds and any(folder.glob("submission.y*ml")):
        raise BenchError(
            f"{folder} holds both a submission and a folder of seeds. Move one of them out."
        )
    return seeds
