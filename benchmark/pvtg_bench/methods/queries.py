"""What a method is handed. Nothing here leads to a test label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import stable_seed

if TYPE_CHECKING:
    import polars as pl

Vectors = NDArray[np.float32]


class VideoStore(Protocol):
    """A dataset's videos, without any label: all that a `Video` can reach."""

    videos: pl.DataFrame
    shots: pl.DataFrame
    offsets: NDArray[np.int64]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]

    @property
    def features(self) -> Any: ...

    def picture(self, name: str) -> Path: ...

    def video_file(self, row: int) -> Path | None: ...

    def feature_source(self, row: int) -> Literal["protocol", "own"] | None: ...


@dataclass(frozen=True, eq=False, slots=True)
class Video:
    """`len(video)` is its number of shots. Features have length 1."""

    id: str
    duration: float
    title: str
    tags: str
    description: str
    _store: VideoStore = field(repr=False)
    _row: int = field(repr=False)

    def __len__(self) -> int:
        return int(self._shots.stop - self._shots.start)

    @property
    def starts(self) -> NDArray[np.float64]:
        """When each shot starts, in seconds."""
        return self._store.starts[self._shots].copy()

    @property
    def ends(self) -> NDArray[np.float64]:
        return self._store.ends[self._shots].copy()

    @property
    def keyframes(self) -> list[Path]:
        """One image file for each shot."""
        names = self._store.shots["keyframe"][self._shots]
        if names.has_nulls():
            raise self._without_pixels()
        return [self._store.picture(name) for name in names]

    @property
    def path(self) -> Path | None:
        """The video's file, if the dataset was made from one."""
        return self._store.video_file(self._row)

    @property
    def cover(self) -> Path | None:
        """The platform's own thumbnail. It is None for every test target."""
        name = self._store.videos["cover"][self._row]
        return self._store.picture(name) if name else None

    @property
    def feature_source(self) -> Literal["protocol", "own"] | None:
        """Whose features it has: the protocol's, the dataset's own, or none."""
        return self._store.feature_source(self._row)

    @property
    def features(self) -> Vectors:
        """One row for each shot."""
        return self.shot_features(slice(None))

    def shot_features(self, shots: slice | Sequence[int]) -> Vectors:
        """The rows of some shots, without reading the others."""
        rows = np.asarray(self._store.features.shots)[self._shots]
        chosen = rows[shots if isinstance(shots, slice) else list(shots)]
        if not chosen[:, :16].any(axis=1).all() and not chosen.any(axis=1).all():
            raise self._without_pixels()
        return chosen.astype(np.float32)

    @property
    def title_features(self) -> Vectors:
        """Of the title and tags together; all zeros where there are none."""
        return np.array(self._store.features.titles[self._row], np.float32)

    @property
    def cover_features(self) -> Vectors | None:
        row = np.array(self._store.features.covers[self._row], np.float32)
        return row if row.any() else None

    @property
    def _shots(self) -> slice:
        return slice(self._store.offsets[self._row], self._store.offsets[self._row + 1])

    def _without_pixels(self) -> BenchError:
        return BenchError(
            f"The video {quoted(self.id)} has no key frames, and this needs pixels. "
            "Prepare the dataset with a file or key frames for every video."
        )


@dataclass(frozen=True, eq=False, slots=True)
class View:
    """A video, and what one user liked in it."""

    video: Video
    highlights: tuple[int, ...]
    """Shot numbers."""
    intervals: tuple[tuple[float, float], ...]
    """Start and end, in seconds."""

    @property
    def labels(self) -> NDArray[np.bool_]:
        """For each shot, whether it is a highlight."""
        labels = np.zeros(len(self.video), bool)
        labels[list(self.highlights)] = True
        return labels

    @property
    def features(self) -> Vectors:
        """One row for each highlight."""
        return self.video.shot_features(self.highlights)


@dataclass(frozen=True, eq=False, slots=True)
class Query:
    """One user and one target video, with that user's history, oldest first."""

    user_id: str
    video: Video
    history: tuple[View, ...]
    scores: NDArray[np.float64] | None = None
    """The retriever's score for each shot, for a generator that builds on one."""
    seed: int = 0
    """With the video, it decides the order of shots whose scores tie."""

    def top_shots(self, count: int) -> list[int]:
        """The best shots by `scores`, best first."""
        if self.scores is None:
            raise BenchError("This generator needs a retriever: name one with --retriever.")
        random = np.random.default_rng(stable_seed("ties", self.seed, self.video.id))
        order = np.lexsort((random.random(len(self.scores)), -self.scores))
        return [int(shot) for shot in order[:count]]

    @property
    def clicked_thumbnails(self) -> list[Path]:
        """The cover of each video in the history, else its highlight frames."""
        clicked = []
        for view in self.history:
            cover, frames = view.video.cover, view.video.keyframes
            clicked += [cover] if cover else [frames[shot] for shot in view.highlights]
        return clicked

    @property
    def clicked_features(self) -> list[Vectors]:
        """The stored features of `clicked_thumbnails`."""
        clicked: list[Vectors] = []
        for view in self.history:
            cover = view.video.cover_features
            clicked += list(view.features) if cover is None else [cover]
        return clicked


@dataclass(frozen=True, eq=False, slots=True)
class Example:
    """A training or validation query, with its answer."""

    query: Query
    answer: View


@dataclass(frozen=True)
class Training:
    train: Sequence[Example]
    validation: Sequence[Example]
    histories: Mapping[str, tuple[View, ...]]
    """Every user's history, test users' too: their queries carry it in any case."""
    videos: Sequence[Video]
    """Every video of the dataset."""
