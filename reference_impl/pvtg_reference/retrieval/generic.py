"""The control that personalization must beat: everyone's labels, and never the user."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

import numpy as np

from pvtg_bench import About, BenchError, Method, Query, Training, Video
from pvtg_bench.files import write_atomic
from pvtg_reference.checkpoint_settings import check_settings, save_settings
from pvtg_reference.retrieval.crowd import Crowd, fitted, unfitted, votes_by_video
from pvtg_reference.retrieval.prompts import stored_direction
from pvtg_reference.retrieval.ridge import Array

FILE = "model.npz"
VIDEOS_REMEMBERED = 128


@dataclass
class Generic(Method):
    about = About(
        "What everyone likes, from features and place in the video. It never sees the user.",
        control=True,
    )

    features: bool = True
    prompts: bool = True
    """Give the regression the direction from dull to striking pictures."""
    place: bool = True

    def fit(self, training: Training, folder: Path) -> None:
        self.learn(training)
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **self.arrays())
        write_atomic(folder / FILE, file.getvalue())
        save_settings(self, folder)

    def load(self, folder: Path) -> None:
        check_settings(self, folder, free={"history"})
        try:
            with np.load(folder / FILE) as arrays:
                self.restore(dict(arrays))
        except OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile:
            raise BenchError(f"{folder / FILE} is missing or damaged. Train again.") from None

    def score(self, queries: Sequence[Query]) -> Iterator[Array]:
        logits = lru_cache(VIDEOS_REMEMBERED)(self.logits)
        return (logits(query.video) for query in queries)

    def learn(self, training: Training) -> None:
        """From the training split and every history. Validation labels teach it nothing."""
        histories = [view for views in training.histories.values() for view in views]
        votes = votes_by_video([example.answer for example in training.train] + histories)
        videos = list(votes or training.videos) if self.features else []
        knows_words = self.prompts and any(map(self._is_encoded, videos))
        direction = stored_direction(self.context.protocol) if knows_words else None
        self.crowd = unfitted(videos, direction)
        if votes:
            self.crowd = fitted(self.crowd, votes, place=self.place)
        elif self.context.protocol.appeal and any(map(self._is_encoded, videos)):
            self.context.notes["prior"] = "With no labels to learn from, it started from appeal."

    def logits(self, video: Video) -> Array:
        appeal = self.context.protocol.appeal
        # Where there are labels, appeal stays out: it was fitted to one dataset's.
        if appeal and not self.crowd.weights.any() and self._is_encoded(video):
            return appeal(video.features)
        return self.crowd.logits(video)

    def arrays(self) -> dict[str, Array]:
        return vars(self.crowd)

    def restore(self, arrays: dict[str, Array]) -> None:
        self.crowd = Crowd(*(arrays[field.name] for field in fields(Crowd)))

    def _is_encoded(self, video: Video) -> bool:
        """Appeal and the prompts say nothing about a dataset's own features."""
        return self.features and video.feature_source == "protocol"
