"""The one ranking routine. It sorts every query's scores and never breaks a tie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.datasets.labels import Labels
from pvtg_bench.datasets.timeline import Integers, count_below, offsets_of, ranges
from pvtg_bench.parallel import parallel_map

Floats = NDArray[np.float64]
_BLOCK = 1 << 17  # Scores sorted in one call; their indices stay in the processor's cache.


@dataclass(frozen=True)
class Order:
    """Each query's scores from best to worst, laid end to end."""

    scores: Floats
    """As they were given."""
    counts: Integers
    offsets: Integers
    negated: Floats
    """Negated, so that each query's run ascends."""
    elapsed: Integers
    """The time of all shots down to each rank."""

    @classmethod
    def of(
        cls, scores: Floats, counts: Integers, lengths: tuple[Integers, Integers] | None = None
    ) -> "Order":
        """`lengths` is the length of every shot, and where in it each query's first shot is."""
        offsets = offsets_of(counts)
        negated = np.empty_like(scores)
        elapsed = np.empty(len(scores) if lengths else 0, np.int64)

        def sort(queries: Integers) -> None:
            columns = np.arange(counts[queries[0]])
            first = offsets[queries, None]
            places = first + columns
            order = np.argsort(-scores[places], axis=1)
            negated[places] = -scores[first + order]
            if lengths:
                elapsed[places] = lengths[0][lengths[1][queries, None] + order].cumsum(axis=1)

        # Queries of one length form a matrix, and NumPy sorts its rows in one call.
        by_length = np.argsort(counts, kind="stable")
        groups = np.split(by_length, np.flatnonzero(np.diff(counts[by_length])) + 1)
        blocks = [
            block
            for group in groups
            if len(group)
            for block in np.array_split(group, min(len(group), 1 + counts[group].sum() // _BLOCK))
        ]
        list(parallel_map(sort, blocks, threads=None if len(scores) > 8 * _BLOCK else 0))
        return cls(scores, counts, offsets, negated, elapsed)

    def ahead_of(self, query: Integers, shot: Integers, *, with_ties: bool) -> Integers:
        """How many shots score above each given one; with ties, how many score at least as much."""
        first = self.offsets[query]
        limits = -self.scores[first + shot]
        return count_below(self.negated, first, self.counts[query], limits, equal=with_ties)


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
    def of(cls, order: Order, query: Integers, shot: Integers) -> "Ties":
        place = order.offsets[query] + order.ahead_of(query, shot, with_ties=False)
        place, first, hits = np.unique(place, return_index=True, return_counts=True)
        highlights = np.bincount(query, minlength=len(order.counts))
        query, shot = query[first], shot[first]
        above = place - order.offsets[query]
        size = order.ahead_of(query, shot, with_ties=True) - above
        return cls(
            query, above, size, hits, running_sum(hits, query) - hits, order.counts, highlights
        )

    @classmethod
    def of_lists(cls, scores: Sequence[Any], labels: Sequence[Any]) -> "Ties":
        """From one array of scores and one of 0/1 labels for each query."""
        order = Order.of(np.concatenate(scores).astype(float), np.array([len(s) for s in scores]))
        place = np.flatnonzero(np.concatenate(labels))
        query = np.searchsorted(order.offsets, place, side="right") - 1
        return cls.of(order, query, place - order.offsets[query])

    def per_highlight(self, group_totals: NDArray[Any]) -> Floats:
        """Each query's sum over its groups, divided by R."""
        return ratio(np.bincount(self.query, group_totals, len(self.shots)), self.highlights)


@dataclass(frozen=True)
class Ranking:
    """What retrieval metrics measure: a submission's scores beside the labels."""

    scores: Floats
    labels: Labels

    @cached_property
    def order(self) -> Order:
        timeline = self.labels.timeline
        lengths = timeline.lengths, timeline.offsets[self.labels.video]
        return Order.of(self.scores, self.labels.counts, lengths)

    @cached_property
    def ties(self) -> Ties:
        return Ties.of(self.order, *self.labels.highlights)

    def ties_among_first(self, counts: Integers) -> Ties:
        """The ties as if each video ended after `counts` shots."""
        order = Order.of(self.scores[ranges(self.labels.offsets[:-1], counts)], counts)
        query, shot = self.labels.highlights
        kept = shot < counts[query]
        return Ties.of(order, query[kept], shot[kept])

    @cached_property
    def overlap_places(self) -> tuple[Integers, Integers]:
        """For each of `labels.interval_overlaps`: its query, and where its shot's tie ends."""
        overlaps = self.labels.interval_overlaps
        query = self.labels.intervals[0][overlaps.interval]
        through = self.order.ahead_of(query, overlaps.shot, with_ties=True)
        return query, self.order.offsets[query] + through - 1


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
