"""The right answers of one split, as flat arrays. Only metrics see them, never a method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pvtg_bench.datasets.timeline import (
    MIN_OVERLAP,
    Integers,
    Overlaps,
    Timeline,
    microseconds,
    offsets_of,
)


@dataclass(frozen=True)
class Labels:
    """Scores for these queries are one vector: every shot of the first query, then the next."""

    queries: pl.DataFrame
    """Rows of the views table, with `video`: the video's place on the timeline."""
    timeline: Timeline

    def work_out(self) -> None:
        """Fill in what every ranking needs, for a caller that has a core to spare."""
        _ = self.highlights, self.highlighted_time, self.timeline.totals

    @cached_property
    def video(self) -> Integers:
        return self.queries["video"].to_numpy().astype(np.int64)

    @cached_property
    def counts(self) -> Integers:
        return self.timeline.counts[self.video]

    @cached_property
    def offsets(self) -> Integers:
        return offsets_of(self.counts)

    @cached_property
    def highlights(self) -> tuple[Integers, Integers]:
        """The query and the shot of each highlight."""
        shots = self.queries["highlights"]
        return _owners(shots), shots.explode().to_numpy().astype(np.int64)

    @cached_property
    def intervals(self) -> tuple[Integers, Integers, Integers]:
        """The query, start and end of each interval, in order of start within a query."""
        starts, ends = self.queries["starts"], self.queries["ends"]
        return _owners(starts), microseconds(starts.explode()), microseconds(ends.explode())

    @cached_property
    def interval_overlaps(self) -> Overlaps:
        query, starts, ends = self.intervals
        return self.timeline.overlaps(self.video[query], starts, ends)

    @cached_property
    def highlighted_time(self) -> Integers:
        """For each of `interval_overlaps`, its time that no earlier interval has covered."""
        query, starts, ends = self.intervals
        overlaps = self.interval_overlaps
        # Lifting each query above the one before lets one running maximum serve them all.
        lift = query * (ends.max(initial=0) + 1)
        covered = np.concatenate([[0], np.maximum.accumulate(ends + lift)[:-1]]) - lift
        row = self.timeline.offsets[self.video[query[overlaps.interval]]] + overlaps.shot
        start = np.maximum(self.timeline.starts[row], starts[overlaps.interval])
        repeated = (covered[overlaps.interval] - start).clip(0, overlaps.time)
        fresh: Integers = overlaps.time - repeated
        return fresh

    @cached_property
    def watched_counts(self) -> Integers | None:
        """How many shots of each query the user saw, where the dataset knows."""
        watched = self.queries["watched"]
        if watched.null_count() == len(watched):
            return None
        seconds = watched.fill_null(self.queries["duration"])
        return self.timeline.started_before(self.video, microseconds(seconds) - MIN_OVERLAP)


def _owners(lists: pl.Series) -> Integers:
    return np.repeat(np.arange(len(lists)), lists.list.len().to_numpy())
