"""Rank ranges and lifts: an entry's place is known only as far as paired tests separate it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pvtg_bench import Metric, Result
from pvtg_bench.comparison import paired_differences
from pvtg_bench.statistics import ALPHA, Estimate, holm


class Rank(NamedTuple):
    best: int
    """One more than the number of entries that are significantly better."""
    worst: int
    """The number of entries, less those that are significantly worse."""

    def __str__(self) -> str:
        return str(self.best) if self.best == self.worst else f"{self.best}–{self.worst}"


class PairedTests:
    """Those of `compare`, for every pair of results at once."""

    def __init__(self, metric: Metric, results: Sequence[Result]) -> None:
        self._metric, self._count = metric, len(results)
        self._differences = paired_differences(metric, results)

    @cached_property
    def ranks(self) -> list[Rank]:
        """With Holm's correction over all pairs."""
        count, separated = self._count, holm(self._differences.p_values) < ALPHA
        first, second = (side[separated] for side in np.triu_indices(count, 1))
        first_wins = (self._differences.value[separated] > 0) == self._metric.higher_is_better
        wins = np.bincount(np.where(first_wins, first, second), minlength=count)
        losses = np.bincount(np.where(first_wins, second, first), minlength=count)
        return list(map(Rank, (1 + losses).tolist(), (count - wins).tolist(), strict=True))

    @cached_property
    def detectable(self) -> tuple[float, float] | None:
        """The smallest difference that could be detected, for the median pair and the hardest."""
        sizes = self._differences.detectable
        if not np.isfinite(sizes).any():
            return None
        return float(np.nanmedian(sizes)), float(np.nanmax(sizes))

    def difference(self, own: int, other: int) -> Estimate:
        """Of two results, by their places: the first less the second."""
        first, second = sorted((own, other))
        pair = first * self._count - first * (first + 1) // 2 + second - first - 1
        found = self._differences.estimate(pair)
        if own == first or found.value is None:
            return found
        ends = found.ci95 and (-found.ci95[1], -found.ci95[0])
        return Estimate(0 - found.value, ends, found.n, found.reason)
