"""Finding a prepared dataset by its folder, its name or its fingerprint."""

import os
from pathlib import Path

from pvtg_bench.datasets.card import CARD_FILE
from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.declarations import declared, declared_names
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import PathLike, digest, exclusive, home, write_atomic

SOURCES = "pvtg_bench.datasets.sources"
DatasetLike = Dataset | PathLike


def load_dataset(data: DatasetLike) -> Dataset:
    """Open a prepared folder, or the dataset last prepared under a name. `demo` builds itself."""
    if isinstance(data, Dataset):
        return data
    if (Path(data) / CARD_FILE).is_file():
        return Dataset(Path(data))
    if isinstance(data, str) and data in declared_names(SOURCES):
        return _by_name(data)
    if Path(data, "videos.csv").is_file():
        raise BenchError(
            f"{data} holds source files. Prepare them first: "
            f"pvtg-bench data prepare custom --source {data} --out FOLDER"
        )
    raise BenchError(
        f"{quoted(data)} is neither a prepared dataset's folder (it would hold {CARD_FILE}) "
        f"nor one of {', '.join(declared_names(SOURCES))}."
    )


def find_dataset(name: str, fingerprint: str, generation_fingerprint: str | None) -> Dataset:
    """The dataset that a submission names. A submission's text is never taken for a path."""
    for key in ((fingerprint, generation_fingerprint), (fingerprint,)):
        if (found := _recall(*key)) and found.card.fingerprint == fingerprint:
            return found
    if name not in declared_names(SOURCES):
        raise BenchError(
            f"The submission's dataset, {quoted(name)}, is not one of "
            f"{', '.join(declared_names(SOURCES))}. Name its folder with --data."
        )
    return _by_name(name)


def remember(dataset: Dataset, *, by_name: bool = False) -> None:
    """Note where a dataset lies, so that its submissions need no --data and hold no path."""
    card = dataset.card
    keys = [(card.fingerprint,), (card.fingerprint, card.generation_fingerprint)]
    for key in keys + [(card.name,)] * by_name:
        known = None if card.has_pixels else _recall(*key)
        if known and known.card.has_pixels and known.card.fingerprint == card.fingerprint:
            continue  # The same dataset with its pixels can do all that this one can.
        write_atomic(_note(*key), os.fsencode(dataset.folder), durable=False)


def _by_name(name: str) -> Dataset:
    with exclusive(_note(name)):
        if (found := _recall(name)) and found.card.name == name:
            return found
        if declared(SOURCES, name, "SOURCE").builds_itself:
            from pvtg_bench.datasets.preparing import prepare

            return prepare(name)
    raise BenchError(
        f"{name} is not prepared on this machine. Run `pvtg-bench data prepare {name}`, "
        "or name a prepared folder with --data."
    )


def _recall(*key: str | None) -> Dataset | None:
    try:
        return Dataset(Path(os.fsdecode(_note(*key).read_bytes())))
    except (OSError, ValueError, BenchError):
        return None


def _note(*key: str | None) -> Path:
    return home() / "index" / digest(*key)[:24]
