"""Shots and intervals on one axis, in whole microseconds so that overlaps are exact."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]
_ROWS_AT_ONCE = 1 << 16
MIN_OVERLAP = 1_000
LENGTH_TOLERANCE = 3.0
"""Seconds by which a file may differ from a stated length, which is often rounded."""


def microseconds(seconds: ArrayLike | pl.Series) -> Integers:
    scaled = np.asarray(seconds, dtype=np.float64) * 1e6
    return np.rint(scaled, out=scaled).astype(np.int64)


def offsets_of(counts: NDArray[Any]) -> Integers:
    """Where each of several runs starts when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def ranges(starts: NDArray[Any], counts: NDArray[Any]) -> Integers:
    """`arange(start, start + count)` for each pair, laid end to end."""
    offsets = offsets_of(counts)
    joined: Integers = np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])
    return joined


def count_below(
    values: NDArray[Any], first: Integers, counts: Integers, limits: NDArray[Any], *, equal: bool
) -> Integers:
    """Many binary searches at once, each in its own ascending run of `values`.

    Counts the values of a run below its limit, and with `equal` those equal to it too.
    """
    passed, last = first - 1, first + counts - 1
    below = np.less_equal if equal else np.less
    for bit in reversed(range(int(counts.max(initial=0)).bit_length())):
        # Only the long runs take part in the first steps.
        is_long = counts >> bit > 0
        some = slice(None) if is_long.mean() > 0.3 else np.flatnonzero(is_long)
        step = np.minimum(last[some] - passed[some], 1 << bit)
        passed[some] += step * below(values.take(passed[some] + step), limits[some])
    return passed + 1 - first


@dataclass(frozen=True)
class Overlaps:
    """One entry for each interval and shot that meet, in the order of the intervals."""

    interval: Integers
    shot: Integers
    """The shot's number within its video."""
    time: Integers


@dataclass(frozen=True)
class Timeline:
    """The shots of all videos, in order. Within a video they do not overlap."""

    counts: Integers
    starts: Integers
    ends: Integers

    @classmethod
    def of(cls, videos: pl.DataFrame, shots: pl.DataFrame) -> Timeline:
        counts = videos["shots"].to_numpy().astype(np.int64)
        bounds = np.empty((2, shots.height), np.int64)
        # In pieces, which spares two copies of millions of rows.
        for first in range(0, shots.height, _ROWS_AT_ONCE):
            piece = slice(first, first + _ROWS_AT_ONCE)
            for times, name in zip(bounds, ("start", "end"), strict=True):
                times[piece] = microseconds(shots[name][piece])
        return cls(counts, *bounds)

    @cached_property
    def offsets(self) -> Integers:
        return offsets_of(self.counts)

    @cached_property
    def lengths(self) -> Integers:
        return self.ends - self.starts

    @cached_property
    def totals(self) -> Integers:
        """The time in each video's shots."""
        totals = np.zeros_like(self.counts)
        totals[self.counts > 0] = np.add.reduceat(self.lengths, self.offsets[:-1][self.counts > 0])
        return totals

    def started_before(self, video: Integers, time: Integers) -> Integers:
        """How many shots of each video start before `time`."""
        return count_below(self.starts, self.offsets[video], self.counts[video], time, equal=False)

    def overlaps(self, video: Integers, starts: Integers, ends: Integers) -> Overlaps:
        base = self.offsets[video]
        first = count_below(self.ends, base, self.counts[video], starts, equal=True)
        counts = (self.started_before(video, ends) - first).clip(0)
        interval = np.repeat(np.arange(len(video)), counts)
        shot = ranges(first, counts)
        row = base[interval] + shot
        time = np.minimum(self.ends[row], ends[interval]) - np.maximum(
            self.starts[row], starts[interval]
        )
        return Overlaps(interval, shot, time)


def fixed_segments(videos: pl.DataFrame, seconds: float) -> pl.DataFrame:
    """Cut each video into shots of one length. The last takes what is left."""
    durations, step = microseconds(videos["duration"]), round(seconds * 1e6)
    counts = -(-durations // step)
    shot = ranges(np.zeros_like(counts), counts)
    video = np.repeat(np.arange(videos.height), counts)
    return pl.DataFrame(
        {
            "video_id": videos["video_id"].gather(video),
            "shot": shot,
            "start": shot * step / 1e6,
            "end": np.minimum((shot + 1) * step, durations[video]) / 1e6,
        }
    )
