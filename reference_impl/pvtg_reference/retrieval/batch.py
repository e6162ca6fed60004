"""Queries as padded tensors: B queries, N shots, M history items, and features of width F.

A mask is true where a row is real. Each tensor is read from the store when a network first asks
for it, so a method pays only for what it uses, and nothing is held between batches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from pvtg_bench import BenchError, Query, View
from pvtg_reference.retrieval.corpus import Corpus


@dataclass(frozen=True)
class Batch:
    queries: Sequence[Query]
    corpus: Corpus
    history_length: int
    centre: bool
    device: torch.device

    @cached_property
    def shots(self) -> Tensor:
        """B x N x F."""
        return self._scaled(self.padded([query.video.features for query in self.queries]))

    @cached_property
    def shot_mask(self) -> Tensor:
        return self._mask([len(query.video) for query in self.queries])

    @cached_property
    def views(self) -> list[tuple[View, ...]]:
        """Each user's latest history."""
        return [query.history[-self.history_length :] for query in self.queries]

    @cached_property
    def history(self) -> Tensor:
        """B x M x F. An item is one earlier video: the mean of its highlights."""
        means = [view.features.mean(axis=0) for views in self.views for view in views]
        return self.by_user(self._scaled(self._tensor(means or np.empty((0, self.corpus.width)))))

    @cached_property
    def history_mask(self) -> Tensor:
        return self._mask([len(views) for views in self.views])

    def clips(self, frames: int) -> tuple[Tensor, Tensor]:
        """Up to `frames` evenly spread highlights of each history item, and which are real.

        The items of all users are laid end to end: `by_user` undoes that.
        """
        clips = [
            view.video.shot_features(view.highlights[:: -(-len(view.highlights) // frames)])
            for views in self.views
            for view in views
        ]
        if not clips:
            return self.shots[:0, :1], self.shot_mask[:0, :1]
        return self._scaled(self.padded(clips)), self._mask([len(clip) for clip in clips])

    def by_user(self, items: Tensor) -> Tensor:
        """From one row for each history item to B x M rows."""
        rows = items.new_zeros(*self.history_mask.shape, items.shape[-1])
        return rows.index_put((self.history_mask,), items)

    @cached_property
    def title(self) -> Tensor:
        """B x F; zeros where there is no title or tag."""
        titles = self._tensor([query.video.title_features for query in self.queries])
        return titles.mul_(self.corpus.width**0.5)

    @cached_property
    def user_ids(self) -> Tensor:
        rows = [self.corpus.users.row(query.user_id) for query in self.queries]
        return torch.tensor(rows, device=self.device)

    @cached_property
    def video_ids(self) -> Tensor:
        rows = [self.corpus.videos.row(query.video.id) for query in self.queries]
        return torch.tensor(rows, device=self.device)

    def padded(self, arrays: Sequence[NDArray[Any]]) -> Tensor:
        """Arrays of different lengths as one, with zeros after each."""
        shape = (len(arrays), max(map(len, arrays)), *arrays[0].shape[1:])
        stack = np.zeros(shape, np.float32)
        for row, array in zip(stack, arrays, strict=True):
            row[: len(array)] = array
        return self._tensor(stack)

    def _tensor(self, values: Any) -> Tensor:
        return torch.from_numpy(np.asarray(values, np.float32)).to(self.device)

    def _mask(self, lengths: list[int]) -> Tensor:
        return (torch.arange(max([1, *lengths])) < torch.tensor(lengths)[:, None]).to(self.device)

    def _scaled(self, features: Tensor) -> Tensor:
        """In place: centred, and with entries of unit size, as torch's initialisations assume.

        An encoder's embeddings all lean one way. Left in, that common part makes every shot
        resemble every history item.
        """
        if features.shape[-1] != self.corpus.width:
            raise BenchError(
                f"The checkpoint learned from features of width {self.corpus.width}, and this "
                f"dataset's have width {features.shape[-1]}. Train on this dataset's features."
            )
        if self.centre:
            features -= self.corpus.mean.to(self.device)
        return normalize(features, dim=-1, out=features).mul_(self.corpus.width**0.5)
