"""Reading a whole submission. Every fault is found here, before any model loads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from numpy.typing import NDArray

from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.datasets.index import remember
from pvtg_bench.datasets.lookup import DatasetLike, find_dataset, load_dataset
from pvtg_bench.documents import read_yaml
from pvtg_bench.errors import BenchError, Faults, quoted
from pvtg_bench.files import PathLike, digest
from pvtg_bench.parallel import meanwhile
from pvtg_bench.submissions import scores as scores_file
from pvtg_bench.submissions import trec
from pvtg_bench.submissions.card import CARD_FILE, Split, SubmissionCard, card_for
from pvtg_bench.submissions.folder import card_files, card_path, inside, opened, submissions_in
from pvtg_bench.tables import find_table, read_table

if TYPE_CHECKING:
    from pvtg_bench.submissions.thumbnails import SubmittedThumbnail

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".gz")


@dataclass(frozen=True)
class Submission:
    card: SubmissionCard
    dataset: Dataset
    scores: NDArray[np.float64] | None
    """In the order of `dataset.labels(card.split)`."""
    thumbnails: list[SubmittedThumbnail] | None

    @cached_property
    def fingerprint(self) -> str:
        """Of the answers, whatever the files' format and row order."""
        scores = b"" if self.scores is None else self.scores.astype("<f8", copy=False).data
        images = [(t.base_shot, t.image and t.image.digest) for t in self.thumbnails or ()]
        return digest(scores, *images)[:16]


def validate(
    submission: PathLike,
    data: DatasetLike | None = None,
    *,
    split: Split | None = None,
    top_k: bool = False,
) -> SubmissionCard:
    """Raise a `BenchError` that lists a submission's faults, or return its card.

    Of a folder of seeds, each is checked, and the first one's card is returned.
    """
    cards = []
    for path in submissions_in(Path(submission)) or [Path(submission)]:
        with open_submission(path, data, split=split, top_k=top_k) as checked:
            cards.append(checked.card)
    return cards[0]


@contextmanager
def open_submission(
    path: PathLike,
    data: DatasetLike | None = None,
    *,
    split: Split | None = None,
    top_k: bool = False,
) -> Iterator[Submission]:
    """A checked folder, zip, table of scores or TREC run. A zip's images last as long as the block.

    A table or a TREC run has no card, so it needs `data`, and `split` unless it answers the test.
    """
    path = Path(path)
    is_table = path.exists() and path.suffix.lower() in (*_TABLE_SUFFIXES, *trec.SUFFIXES)
    if is_table and not (path.is_dir() and card_files(path)):
        yield _bare_scores(path, data, split or "test", top_k)
        return
    with opened(path) as folder:
        card = read_card(folder)
        if split not in (None, card.split):
            raise BenchError(f"{path} answers the {card.split} split, and not the {split} split.")
        card = msgspec.structs.replace(card, top_k=card.top_k or top_k)
        tables = answer_files(folder)
        if not tables:
            raise BenchError(
                f"{path} holds neither scores.csv (or .parquet, .jsonl) nor thumbnails.csv."
            )
        dataset, faults = _dataset_of(path, card, data, "thumbnails" in tables), Faults(str(path))
        scores = thumbnails = None
        if "scores" in tables:
            with faults.catching():
                scores = _read_scores(tables["scores"], card, dataset, faults)
        if "thumbnails" in tables:
            with faults.catching():
                thumbnails = _read_thumbnails(tables["thumbnails"], card, dataset, faults)
        faults.raise_any()
        yield Submission(card, dataset, scores, thumbnails)


def read_card(folder: PathLike) -> SubmissionCard:
    return read_yaml(card_path(Path(folder).resolve()), SubmissionCard)


def answer_files(folder: PathLike) -> dict[str, Path]:
    """The scores and thumbnails tables that a folder holds."""
    root = Path(folder).resolve()
    found = {stem: find_table(root, stem) for stem in ("scores", "thumbnails")}
    return {stem: inside(root, path.name) for stem, path in found.items() if path}


def _bare_scores(path: Path, data: DatasetLike | None, split: Split, top_k: bool) -> Submission:
    if data is None:
        raise BenchError(f"{path} does not say what it answers. Name the dataset with --data.")
    dataset, faults = load_dataset(data), Faults(str(path))
    name = Path(path.name.removesuffix(".gz")).stem[:200]
    card = card_for(dataset.card, name, split, top_k=top_k)
    if path.suffix.lower() in trec.SUFFIXES:
        table = trec.read_run(path, faults)
        scores = scores_file.score_vector(table, dataset.labels(split), split, top_k=top_k)
    else:
        scores = _read_scores(path, card, dataset, faults)
    faults.raise_any()
    return Submission(card, dataset, scores, None)


def _dataset_of(
    path: Path, card: SubmissionCard, data: DatasetLike | None, has_thumbnails: bool
) -> Dataset:
    if data is None:
        dataset = find_dataset(
            card.dataset, card.fingerprint, card.generation_fingerprint, card.full_fingerprint
        )
    else:
        dataset = load_dataset(data)
    compared = ["fingerprint", "content_fingerprint"]
    if has_thumbnails:
        compared.append("generation_fingerprint")
    if card.split == "validation":
        compared.append("training_fingerprint")
    for name in compared:
        submitted, prepared = getattr(card, name), getattr(dataset.card, name)
        # A dataset prepared by release 0.1.0 has no content fingerprint to compare.
        if not submitted or (name == "content_fingerprint" and not prepared):
            continue
        if submitted.lower() != prepared:
            cause = (
                "Its own dataset was moved, replaced or never used here: name it with --data"
                if data is None
                else "It was made for other data: name that with --data"
            )
            raise BenchError(
                f"{path / CARD_FILE}: its {name} is {quoted(submitted)}, but {dataset.card.label} "
                f"has {quoted(prepared)}. {cause}, or run the method on this."
            )
    if data is not None:
        with suppress(OSError):  # Scoring needs no home that can be written.
            remember(dataset)
    return dataset


def _read_scores(
    path: Path, card: SubmissionCard, dataset: Dataset, faults: Faults
) -> NDArray[np.float64]:
    labels = dataset.labels(card.split)
    with meanwhile(labels.work_out):
        most = scores_file.row_limit(labels)
        table = read_table(path, scores_file.COLUMNS, faults, max_rows=most)
        return scores_file.score_vector(table, labels, card.split, top_k=card.top_k)


def _read_thumbnails(
    path: Path, card: SubmissionCard, dataset: Dataset, faults: Faults
) -> list[SubmittedThumbnail]:
    from pvtg_bench.submissions.thumbnails import COLUMNS, submitted_thumbnails

    if card.split != "test":
        raise BenchError(f"{path.name}: only the test split has generation queries. Remove it.")
    labels = dataset.labels()
    if not (dataset.card.has_pixels and labels.queries["generation"].any()):
        raise BenchError(
            f"{path.name}: {dataset.card.label} has no pixels, so it supports retrieval only. "
            "Remove this file, or prepare the dataset with its videos."
        )
    table = read_table(path, COLUMNS, faults, max_rows=2 * labels.queries.height + 1_000_000)
    return submitted_thumbnails(table, labels, path.parent)
