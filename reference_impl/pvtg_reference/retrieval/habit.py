"""A retriever that sees no pixels: where in a video people, and this user, tend to pick."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pvtg_bench import About, Example, Query, Training, Video, View
from pvtg_reference.retrieval.batch import Batch
from pvtg_reference.retrieval.corpus import Corpus
from pvtg_reference.retrieval.losses import mean_where
from pvtg_reference.retrieval.trained import Ranker, TrainedRetriever, Width
from pvtg_reference.training import Count, Rate

PLACE_FEATURES = 7
# How near a shot must be to an earlier pick to count, on each of the scales of `_places`.
BANDWIDTHS = np.array([[0.05, 0.1, 0.1], [0.2, 0.3, 0.3]], np.float32)
PERSONAL_FEATURES = BANDWIDTHS.size + 1


@dataclass
class Habit(TrainedRetriever):
    about = About("Where in a video people, and this user, tend to pick.", pixel_blind=True)

    epochs: Count = 30
    patience: Count = 4
    batch_size: Count = 64
    learning_rate: Rate = 3e-3
    dimensions: Width = 32

    def examples(self, training: Training) -> Sequence[Example]:
        """Besides the training split: every history view, asked from the views before it."""
        return [
            *training.train,
            *(
                Example(Query(user, view.video, views[max(0, i - self.history) : i]), view)
                for user, views in training.histories.items()
                for i, view in enumerate(views)
            ),
        ]

    def network(self, corpus: Corpus) -> Ranker:
        return HabitNetwork(self.dimensions)


class HabitNetwork(Ranker):
    def __init__(self, d: int) -> None:
        super().__init__()
        first = nn.Linear(PLACE_FEATURES + PERSONAL_FEATURES, d)
        # If no user has two views, these weights are never trained, and must then do nothing.
        nn.init.zeros_(first.weight[:, PLACE_FEATURES:])
        self.layers = nn.Sequential(first, nn.GELU(), nn.Linear(d, d), nn.GELU(), nn.Linear(d, 1))

    def forward(self, batch: Batch) -> Tensor:
        rows = [timing(q.video, views) for q, views in zip(batch.queries, batch.views, strict=True)]
        logits: Tensor = self.layers(batch.padded(rows))[..., 0]
        return logits

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        """A softmax over each video's shots, since only their order is scored."""
        chances = self(batch).masked_fill(~batch.shot_mask, -torch.inf).log_softmax(1)
        return mean_where(-chances.masked_fill(~batch.shot_mask, 0), labels == 1)


def timing(video: Video, history: Sequence[View]) -> NDArray[np.float32]:
    """For each shot: its place, its length, and how often the user picked near that place."""
    starts, ends = video.starts, video.ends
    places = _places((starts + ends) / 2, video.duration)
    rows = np.zeros((len(starts), PLACE_FEATURES + PERSONAL_FEATURES), np.float32)
    rows[:, :3] = 2 * places - (1, 3, 3)
    rows[:, 3] = np.log1p(ends - starts) - 2
    rows[:, 4] = np.log1p(video.duration) / 2 - 2.5
    rows[0, 5] = rows[-1, 6] = 1
    if history:
        picks = [
            ((start + end) / 2, view.video.duration, 1 / len(view.intervals))
            for view in history
            for start, end in view.intervals
        ]
        middles, durations, weights = np.array(picks, np.float32).T
        gaps = places[:, None, :, None] - _places(middles, durations).T
        near = np.exp(-0.5 * np.square(gaps / BANDWIDTHS[..., None])) @ weights
        rows[:, PLACE_FEATURES:-1] = 4 * near.reshape(len(rows), -1) / (len(history) + 1)
        rows[:, -1] = np.log1p(len(history)) / 2
    return rows


def _places(
    seconds: NDArray[np.floating], duration: float | NDArray[np.float32]
) -> NDArray[np.float32]:
    """A moment on three scales: its share of the video, and log time from the start and the end."""
    left = np.maximum(duration - seconds, 0)
    scales = [seconds / duration, np.log1p(seconds) / 2, np.log1p(left) / 2]
    return np.array(scales, np.float32).T
