"""Where this machine's prepared datasets lie, by name and by fingerprint."""

import os
from pathlib import Path

from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.errors import BenchError
from pvtg_bench.files import digest, home, write_atomic


def remember(dataset: Dataset, *, by_name: bool = False) -> None:
    """Note where a dataset lies, so that its submissions need no --data and hold no path."""
    card = dataset.card
    keys = [(card.fingerprint,), (card.fingerprint, card.generation_fingerprint)]
    keys.append((card.name, card.full_fingerprint or card.fingerprint))
    if by_name:
        keys.append((card.name,))
    for key in keys:
        known = None if card.has_pixels else recall(*key)
        if known and known.card.has_pixels and known.card.reference == card.reference:
            continue  # The same dataset with its pixels can do all that this one can.
        write_atomic(index_file(*key), os.fsencode(dataset.folder), durable=False)


def recall(*key: str | None) -> Dataset | None:
    try:
        return Dataset(folder) if (folder := last_seen(*key)) else None
    except OSError, ValueError, BenchError:
        return None


def last_seen(*key: str | None) -> Path | None:
    entry = index_file(*key)
    return Path(os.fsdecode(entry.read_bytes())) if entry.is_file() else None


def index_file(*key: str | None) -> Path:
    return home() / "index" / digest(*key)[:24]
