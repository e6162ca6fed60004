"""The frames to choose among: every ninth, the best thousand (sections 4.1, 4.2)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pvtg_bench import Video
from pvtg_bench.images import CANONICAL_SIDE, Picture
from pvtg_bench.progress import progress
from pvtg_bench.video import read_frames, seek_frames
from pvtg_reference.multimodal.backbones import VGG_MAXIMA, Vectors

Times = NDArray[np.float64]
Measure = Callable[[Sequence[Picture]], Vectors]
_IN_MEMORY = 32


@dataclass(frozen=True)
class Sampler:
    every: int
    keep: int
    rate: Callable[[Sequence[Picture], bool], Vectors]
    """The filter: a score for each picture, and whether the pictures are worth caching."""
    device: str | None

    def of_footage(self, video: Video, path: Path) -> tuple[Times, Vectors]:
        """When each candidate is shown, and its features. Only a few frames are held at once."""
        times = np.array([frame.time for frame in read_frames(path, self.every)])
        # Given shots may cover only a part of the file, or fall between two samples.
        times = times[shots_at(video, times) >= 0]
        times = times if len(times) else (video.starts + video.ends) / 2

        def pictures(numbers: NDArray[np.intp]) -> Iterator[Picture]:
            frames = seek_frames(path, times[numbers].tolist())
            return (Picture.of(frame.image(CANONICAL_SIDE)) for frame in frames)

        numbers, features = self._best(len(times), pictures, store=False)
        return times[numbers], features

    def of_key_frames(self, video: Video) -> tuple[Times, Vectors]:
        """The same, with the middle of its shot as each key frame's time."""
        files = video.keyframes
        numbers, features = self._best(
            len(files), lambda numbers: (Picture.of(files[n]) for n in numbers), store=True
        )
        return ((video.starts + video.ends) / 2)[numbers], features

    def _best(
        self, count: int, pictures: Callable[[NDArray[np.intp]], Iterable[Picture]], store: bool
    ) -> tuple[NDArray[np.intp], Vectors]:
        numbers = np.arange(count)
        if count > self.keep:
            sampled = progress(pictures(numbers), "Rating frames", count)
            scores = _measured(lambda some: self.rate(some, store), sampled)
            numbers = np.sort(np.argsort(-scores, kind="stable")[: self.keep])
        kept = progress(pictures(numbers), "Encoding frames", len(numbers))
        return numbers, _measured(lambda some: VGG_MAXIMA(some, self.device, store=store), kept)


def shots_at(video: Video, times: Times) -> NDArray[np.intp]:
    """The shot that is on screen at each time, or -1."""
    shots = np.searchsorted(video.starts, times, side="right") - 1
    return np.where(times < video.ends[shots], shots, -1)


def _measured(measure: Measure, pictures: Iterator[Picture]) -> Vectors:
    groups = batched(pictures, _IN_MEMORY, strict=False)
    return np.concatenate([measure(group) for group in groups])
