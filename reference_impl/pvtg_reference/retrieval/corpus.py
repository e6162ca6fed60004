"""What a network must remember of its training set, apart from its weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pvtg_bench import BenchError, Query
from pvtg_bench.files import digest
from pvtg_reference.training.storage import read_tensors, write_tensors

FILE = "corpus.safetensors"
UNKNOWN = 0
_VIDEOS_FOR_THE_MEAN = 2000


@dataclass(frozen=True)
class Ids:
    """Embedding rows for ids, which are kept as hashes. All unknown ids share the first row."""

    hashes: Tensor

    @classmethod
    def of(cls, ids: Iterable[str]) -> Ids:
        # The row of an id that comes only once could do nothing but memorise that one answer.
        repeated = [_hash(name) for name, count in Counter(ids).items() if count > 1]
        return cls(torch.tensor(sorted(repeated), dtype=torch.int64))

    def __len__(self) -> int:
        return len(self.hashes) + 1

    def row(self, name: str) -> int:
        return self._rows.get(_hash(name), UNKNOWN)

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.hashes.tolist(), start=1)}


@dataclass(frozen=True)
class Corpus:
    mean: Tensor
    """The average shot's features; empty for a method that sees no pixels."""
    users: Ids
    videos: Ids

    @classmethod
    def of(cls, queries: Sequence[Query], *, pixels: bool) -> Corpus:
        mean = torch.empty(0)
        if pixels:
            sample = queries[:: 1 + len(queries) // _VIDEOS_FOR_THE_MEAN]
            mean = torch.from_numpy(np.mean([q.video.features.mean(axis=0) for q in sample], 0))
        return cls(mean, Ids.of(q.user_id for q in queries), Ids.of(q.video.id for q in queries))

    @property
    def width(self) -> int:
        return len(self.mean)

    def save(self, folder: Path) -> None:
        tensors = {"mean": self.mean, "users": self.users.hashes, "videos": self.videos.hashes}
        write_tensors(folder / FILE, tensors)

    @classmethod
    def load(cls, folder: Path) -> Corpus:
        match read_tensors(folder / FILE)[0]:
            case {"mean": mean, "users": users, "videos": videos}:
                return cls(mean.clone(), Ids(users.clone()), Ids(videos.clone()))
        raise BenchError(f"{folder / FILE} is not a retriever's. Train again.")


def _hash(name: str) -> int:
    return int(digest(name)[:15], 16)
