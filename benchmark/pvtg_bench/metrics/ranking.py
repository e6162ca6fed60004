"""What retrieval metrics measure: where the highlights stand among each query's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.datasets.labels import Labels
from pvtg_bench.datasets.timeline import Integers, offsets_of
from pvtg_bench.metrics.arrays import checked_arrays
from pvtg_bench.metrics.metric import Metric, checked_values
from pvtg_bench.metrics.standing import Floats, Standing, threads_for
from pvtg_bench.parallel import parallel_map


@dataclass(frozen=True)
class Ties:
    """One entry for each group of equal scores that holds a highlight, best first in a query."""

    query: Integers
    above: Integers
    """Shots with a higher score."""
    size: Integers
    hits: Integers
    """Highlights in the group."""
    hits_above: Integers
    shots: Integers
    """N of each query."""
    highlights: Integers
    """R of each query."""

    @classmethod
    def of(cls, liked: Standing, counts: Integers) -> Ties:
        order, first = best_first(liked.query, liked.above)
        query, one = liked.query[order[first]], order[first]
        hits = np.diff(first, append=len(order))
        highlights = np.bincount(liked.query, minlength=len(counts))
        hits_above = running_sum(hits, query) - hits
        return cls(query, liked.above[one], liked.size[one], hits, hits_above, counts, highlights)

    @classmethod
    def of_lists(cls, scores: Sequence[Any], labels: Sequence[Any]) -> Ties:
        """From one array of scores and one of 0/1 labels for each query."""
        flat_scores, flat_labels, counts = checked_arrays(scores, labels)
        offsets, place = offsets_of(counts), np.flatnonzero(flat_labels)
        query = np.searchsorted(offsets, place, side="right") - 1
        liked = Standing.of(flat_scores, offsets, counts, query, place - offsets[query])
        return cls.of(liked, counts)

    def per_highlight(self, group_totals: NDArray[Any]) -> Floats:
        """Each query's sum over its groups, divided by R."""
        return ratio(np.bincount(self.query, group_totals, len(self.shots)), self.highlights)


@dataclass(frozen=True)
class Ranking:
    """A submission's scores beside the labels."""

    scores: Floats
    labels: Labels

    @cached_property
    def ties(self) -> Ties:
        return Ties.of(self._standing[: len(self.labels.highlights[0])], self.labels.counts)

    @property
    def overlap_standing(self) -> Standing:
        """Of the shot in each of `labels.interval_overlaps`."""
        return self._standing[len(self.labels.highlights[0]) :]

    def measure(self, metrics: Sequence[Metric]) -> dict[str, Floats]:
        """Each metric's values, for the metrics that have a place on this dataset."""
        _ = self._standing  # What they all share is made before they run at once.
        columns = parallel_map(
            lambda m: m.measure(self), metrics, threads=threads_for(self.scores), ahead=len(metrics)
        )
        measured = {metric.key: column for metric, column in zip(metrics, columns, strict=True)}
        return checked_values(measured, len(self.labels.counts))

    def ties_among_first(self, counts: Integers) -> Ties:
        """The ties as if each video ended after `counts` shots."""
        query, shot = self.labels.highlights
        kept = shot < counts[query]
        liked = Standing.of(self.scores, self.labels.offsets, counts, query[kept], shot[kept])
        return Ties.of(liked, counts)

    @cached_property
    def _standing(self) -> Standing:
        labels, timeline = self.labels, self.labels.timeline
        overlaps = labels.interval_overlaps
        query = np.concatenate([labels.highlights[0], labels.intervals[0][overlaps.interval]])
        shot = np.concatenate([labels.highlights[1], overlaps.shot])
        lengths = timeline.lengths, timeline.offsets[labels.video]
        return Standing.of(self.scores, labels.offsets, labels.counts, query, shot, lengths)


def best_first(owner: Integers, above: Integers) -> tuple[Integers, Integers]:
    """The order by owner and then from the best score down, and where each tie starts in it."""
    key = owner * (above.max(initial=0) + 1) + above
    order = np.argsort(key, kind="stable")
    return order, np.flatnonzero(np.diff(key[order], prepend=-1))


def running_sum(values: Integers, owner: Integers) -> Integers:
    """A cumulative sum that starts afresh at each owner. Owners are in ascending order."""
    total = offsets_of(values)
    firsts = offsets_of(np.bincount(owner))
    sums: Integers = total[1:] - total[firsts[owner]]
    return sums


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    """NaN where the denominator is 0."""
    undefined = np.full(len(numerator), np.nan)
    quotient: Floats = np.divide(numerator, denominator, out=undefined, where=denominator != 0)
    return quotient


def mean_by(owner: Integers, values: NDArray[Any], owners: int) -> Floats:
    return ratio(np.bincount(owner, values, owners), np.bincount(owner, minlength=owners))
