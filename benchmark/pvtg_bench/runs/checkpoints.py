"""A checkpoint: what each trained method saved, and a manifest that says how to use it."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.documents import FORMAT, InstalledName, read_json, write_json
from pvtg_bench.errors import BenchError
from pvtg_bench.files import LITTER, digest, file_digest, write_atomic
from pvtg_bench.methods.queries import Training

FOLDER = "checkpoint"
MANIFEST = "checkpoint.json"
SEEN = "seen.npy"
"""A hash of each user and video whose labels the methods were handed."""
SEEN_WITH_STARTS = "trained_on.npy"
"""The same in a checkpoint of release 0.1.0, whose hashes take in the first interval's start."""


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    methods: dict[str, dict[str, Any]]
    """Each trained method's settings. Its files are in the subfolder of its name."""
    protocol: InstalledName
    dataset: str
    training_fingerprint: str | None
    feature_space: str | None = None
    notes: dict[str, str] = {}


def fold_folder(checkpoint: Path, dataset: Dataset, fold: int) -> Path:
    return checkpoint / f"fold-{fold}" if dataset.card.folds > 1 else checkpoint


def method_folder(checkpoint: Path, method: str) -> Path:
    return checkpoint / method.replace(":", ".")


def tested_folds(dataset: Dataset) -> list[int]:
    """A fold with no test query needs no model."""
    return [n for n in range(dataset.card.folds) if not dataset.targets("test", n).is_empty()]


def locate(given: Path, dataset: Dataset) -> tuple[Path, Manifest]:
    """The checkpoint in or at `given`, which may be the submission that a training run wrote."""
    first = tested_folds(dataset)[0]
    for folder in (given, given / FOLDER):
        if ((own := fold_folder(folder, dataset, first)) / MANIFEST).is_file():
            return folder.resolve(), read_manifest(own)
        if dataset.card.folds == 1 and (folds := sorted(folder.glob(f"fold-*/{MANIFEST}"))):
            raise BenchError(f"{given} has a model for each fold. Name one: {folds[0].parent}")
    wanted = fold_folder(Path(), dataset, first) / MANIFEST
    raise BenchError(f"{given} has no {wanted}. Name the checkpoint folder that `run` wrote.")


def read_manifest(folder: Path) -> Manifest:
    return read_json(folder / MANIFEST, Manifest)


def checkpoint_digest(folder: Path) -> str:
    paths = (path for path in sorted(folder.rglob("*")) if path.name not in LITTER)
    return digest(*(file_digest(path) for path in paths if path.is_file()))[:16]


def seal(folder: Path, manifest: Manifest, training: Training) -> None:
    """Mark a checkpoint as finished, with hashes of the labels that it has seen."""
    views = [(e.query.user_id, e.answer) for e in (*training.train, *training.validation)]
    views += [(user, view) for user, history in training.histories.items() for view in history]
    buffer = io.BytesIO()
    np.save(buffer, np.unique(_hashes((user, view.video.id) for user, view in views)))
    write_atomic(folder / SEEN, buffer.getvalue())
    write_json(folder / MANIFEST, manifest)


def check_unseen(folder: Path, targets: pl.DataFrame) -> None:
    """Refuse a checkpoint that was trained on the very labels that it would be tested on."""
    labelled = targets.filter(role="target")
    is_earlier = (folder / SEEN_WITH_STARTS).exists() and not (folder / SEEN).exists()
    try:
        seen = set(np.load(folder / (SEEN_WITH_STARTS if is_earlier else SEEN)).tolist())
    except OSError, ValueError, EOFError:
        raise BenchError(f"{folder / SEEN} is missing or damaged. Train again.") from None
    leaked = 0
    for user, video, starts in labelled.select("user_id", "video_id", "starts").iter_rows():
        ends = [(start,) for start in _before_rounding(starts[0])] if is_earlier else [()]
        leaked += not seen.isdisjoint(_hashes((user, video, *end) for end in ends).tolist())
    if leaked:
        raise BenchError(
            f"{folder} was trained on the labels of {leaked:,} of the queries that it would "
            "answer, so its scores would mean nothing. Train without them, or test on others."
        )


def _before_rounding(start: float) -> set[float]:
    """This time with fewer decimals, and all times with up to two more that it may stand for."""
    decimals = next((n for n in range(6) if round(start, n) == start), 6)
    finer = (round(start + step / 10 ** (decimals + 2), decimals + 2) for step in range(-99, 100))
    return {start, *finer, *(round(start, n) for n in range(decimals))}


def _hashes(views: Iterable[tuple[Any, ...]]) -> Any:
    return np.array([int(digest(*view)[:16], 16) for view in views], np.uint64)
