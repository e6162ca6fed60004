"""Our own retriever: what everyone likes, plus how this user differs.

The difference is a ridge regression on the user's history, like the one in crowd.py, with what the
crowd's model already expects taken off the target.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta

from pvtg_bench import About, Example, Query, Training, Video, View
from pvtg_bench.models import unit
from pvtg_reference.retrieval.generic import VIDEOS_REMEMBERED, Generic
from pvtg_reference.retrieval.places import PLACE_COLUMNS, place_columns
from pvtg_reference.retrieval.ridge import Array, ridge

# How far a user's log-odds are expected to stray from the crowd's, as standard deviations.
PICTURE_SPREAD, SHARED_SPREAD, PLACE_SPREAD = 1.0, 0.7, 0.25
SHARED_DIRECTIONS = 16
_USERS_SAMPLED = 500


@dataclass(frozen=True)
class Shots:
    rows: Array
    """What a user's weights apply to, less its mean over the video."""
    mean_picture: Array
    """That mean, with zeros for the place."""
    logits: Array
    """The crowd's."""


@dataclass
class Taste(Generic):
    about = About("What everyone likes, plus how this user's choices differ from that.")

    history: Annotated[int, Meta(ge=0, le=1_000_000)] = 50
    """How many of the user's latest videos it sees."""
    passed_over: bool = True
    """Off, it learns from the user's highlights alone."""
    shared: bool = True
    """Expect a user to differ most in the directions in which other users do."""
    calibrate: bool = True
    """Learn how much each personal part counts, on views that it was not fitted to."""

    def learn(self, training: Training) -> None:
        super().learn(training)
        self.directions: Array = np.empty((self.crowd.centre.size, 0), np.float32)
        self.strengths: Array = np.ones(3)
        checks = _sample(training.validation or _latest_views(training))
        if self.shared and self.crowd.centre.size:
            asked = {example.answer for example in checks}
            histories = _sample(list(training.histories.values()))
            self._learn_directions([[v for v in views if v not in asked] for views in histories])
        if self.calibrate and checks:
            self._learn_strengths(checks)

    def score(self, queries: Sequence[Query]) -> Iterator[Array]:
        for shots, parts in self._parts(queries):
            yield shots.logits + parts @ self.strengths

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"directions": self.directions, "strengths": self.strengths}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.directions, self.strengths = arrays["directions"], arrays["strengths"]

    def _parts(self, queries: Sequence[Query]) -> Iterator[tuple[Shots, Array]]:
        """For each query's shots, the user's leaning by picture, shared direction and place."""
        shots_of = lru_cache(VIDEOS_REMEMBERED)(self._shots)
        part = np.repeat(np.eye(3), [*self.directions.shape, PLACE_COLUMNS], axis=0)

        @lru_cache(1)
        def weights(history: tuple[View, ...]) -> Array:
            return (part * self._weights(history, shots_of)[:, None]).astype(np.float32)

        for query in queries:
            shots = shots_of(query.video)
            yield shots, shots.rows @ weights(tuple(query.history))

    def _weights(self, history: Sequence[View], shots_of: Callable[[Video], Shots]) -> Array:
        width = sum(self.directions.shape) + PLACE_COLUMNS
        rows: list[Array] = [np.empty((0, width), np.float32)]
        targets: list[Array] = [np.empty(0)]
        for view in history[max(0, len(history) - self.history) :]:
            shots = shots_of(view.video)
            if self.passed_over and len(view.highlights) < len(view.video):
                root, missed = _surprise(view, shots)
                rows.append(root * shots.rows)
                targets.append(missed)
            else:
                # It counts as chosen over the average shot, whose row is zero. Such a view has
                # p = 1/2 and the rows +-liked/2, which come to this one row.
                liked = shots.mean_picture + shots.rows[list(view.highlights)].mean(axis=0)
                rows.append(liked[None] / 8**0.5)
                targets.append(np.array([2**0.5]))
        return ridge(np.concatenate(rows), np.concatenate(targets, dtype=np.float32))

    def _shots(self, video: Video) -> Shots:
        pictures = unit(self.crowd.pictures([video]))
        place = PLACE_SPREAD if self.place else 0
        rows = np.hstack(
            [PICTURE_SPREAD * pictures, pictures @ self.directions, place * place_columns([video])]
        )
        mean = rows.mean(axis=0)
        rows -= mean
        mean[-PLACE_COLUMNS:] = 0
        return Shots(rows, mean, self.logits(video))

    def _learn_directions(self, histories: Sequence[Sequence[View]]) -> None:
        """The principal directions of other users' weights, each as long as they vary along it."""
        histories = [history for history in histories if history]
        if len(histories) <= SHARED_DIRECTIONS:
            return
        shots_of = lru_cache(VIDEOS_REMEMBERED)(self._shots)
        users = np.array([self._weights(views, shots_of)[:-PLACE_COLUMNS] for views in histories])
        directions = users.T @ np.linalg.eigh(users @ users.T)[1][:, -SHARED_DIRECTIONS:]
        spread = np.sqrt(np.square(self.crowd.landmarks @ directions).sum(axis=1).mean())
        self.directions = directions * (SHARED_SPREAD / max(float(spread), 1e-6))

    def _learn_strengths(self, examples: Sequence[Example]) -> None:
        from scipy.optimize import nnls

        # These first rows hold each strength at 1 until the examples say otherwise.
        rows: list[Array] = [np.eye(3)]
        targets: list[Array] = [np.ones(3)]
        found = self._parts([example.query for example in examples])
        for example, (shots, parts) in zip(examples, found, strict=True):
            if len(example.answer.highlights) < len(parts):
                root, missed = _surprise(example.answer, shots)
                rows.append(root * parts)
                targets.append(missed)
        self.strengths = nnls(np.concatenate(rows), np.concatenate(targets))[0]


def _surprise(view: View, shots: Shots) -> tuple[float, Array]:
    """The square root of a view's weight, and times that, what the crowd's model missed."""
    p = len(view.highlights) / len(view.video)
    root = (p * (1 - p)) ** 0.5
    return root, (view.labels - p) / root - root * (shots.logits - shots.logits.mean())


def _latest_views(training: Training) -> list[Example]:
    return [
        Example(Query(user, views[-1].video, views[:-1]), views[-1])
        for user, views in training.histories.items()
        if len(views) > 1
    ]


def _sample[Item](items: Sequence[Item]) -> Sequence[Item]:
    return items[:: 1 + len(items) // _USERS_SAMPLED]
