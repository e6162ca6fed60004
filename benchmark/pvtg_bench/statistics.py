"""The one aggregator: means with intervals, and paired tests.

Users and videos are both samples, so errors are clustered both ways (Cameron, Gelbach and Miller,
2011): V = V(user) + V(video) - V(user and video), and never less than either one-way variance.
Student's t has the smaller number of clusters, less one, as its degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from pvtg_bench.metrics.metric import Definition

ALPHA = 0.05
POWER = 0.8
Floats = NDArray[np.float64]
Codes = NDArray[np.int64]
IMPRESSIONS = "impressions"
"""The column that weights each query of a click log."""
_ROUNDING = 1e-9


class Estimate(msgspec.Struct, omit_defaults=True):
    value: float | None
    ci95: tuple[float, float] | None
    n: int
    """The queries behind the value; or the videos, or impressions, for metrics of those."""
    reason: str | None = None
    """Why the value or its interval is null."""


@dataclass(frozen=True)
class Means:
    """Several means over the same observations, or several differences of them."""

    value: Floats
    error: Floats
    """The standard error. It is NaN with fewer than two clusters."""
    freedom: Floats
    n: int
    clusters: int
    cluster_name: str
    """The number and the name of whichever are fewer: users or videos."""

    def estimate(self, index: int = 0, undefined: str = "no values") -> Estimate:
        if self.n == 0:
            return Estimate(None, None, 0, undefined)
        value, error = float(self.value[index]), float(self.error[index])
        if self.clusters < 2:
            return Estimate(value, None, self.n, f"an interval needs two {self.cluster_name}s")
        if error < _ROUNDING:
            return Estimate(value, None, self.n, "the same everywhere")
        margin = _critical_t(float(self.freedom[index])) * error
        return Estimate(value, (value - margin, value + margin), self.n)

    @property
    def p_values(self) -> Floats:
        """Two-sided, for a mean of 0. Where all clusters agree exactly, it is the sign test's."""
        from scipy.special import stdtr

        with np.errstate(divide="ignore", invalid="ignore"):
            p = 2 * stdtr(self.freedom, -abs(self.value) / self.error)
        p = np.where(self.error < _ROUNDING, 0.5 ** (self.clusters - 1), p)
        # A difference that is only rounding is none, however regular it is.
        p = np.where(abs(self.value) < _ROUNDING, 1, p)
        return np.where(np.isnan(self.error), np.nan, p.clip(np.finfo(float).tiny))

    @property
    def detectable(self) -> Floats:
        """The smallest true mean that one test at `ALPHA` would find with the chance `POWER`."""
        from scipy.special import stdtrit

        steps = stdtrit(self.freedom, 1 - ALPHA / 2) + stdtrit(self.freedom, POWER)
        return np.where(self.error < _ROUNDING, np.nan, steps * self.error)


@dataclass(frozen=True)
class Sample:
    """Whose each observation is, and of which video, as numbers from 0.

    A series has one value for each observation, NaN for none, or a row of them for each seed.
    Of series that are taken together, only the observations that all of them have count.
    """

    users: Codes
    videos: Codes
    user_name: str = "user"
    counts: Codes | None = None
    """Where each observation is itself a mean, of how many."""

    @classmethod
    def of(cls, rows: pl.DataFrame, user: str = "user_id", video: str = "video_id") -> Sample:
        ranks = rows.select(pl.col(user, video).rank("dense").cast(pl.Int64) - 1)
        counts = rows[IMPRESSIONS].to_numpy() if IMPRESSIONS in rows else None
        return cls(
            ranks[user].to_numpy(), ranks[video].to_numpy(), user.removesuffix("_id"), counts
        )

    def means(self, series: Sequence[Floats], *, per_video: bool = False) -> Means:
        """With `per_video`, each video counts once however many values it has."""
        return self._contrasts(series, per_video, None)

    def differences(self, series: Sequence[Floats], *, per_video: bool = False) -> Means:
        """First minus second of each pair, in the order of `itertools.combinations`."""
        return self._contrasts(series, per_video, np.triu_indices(len(series), 1))

    @cached_property
    def _cells(self) -> Codes:
        both = self.users * (self.videos.max(initial=0) + 1) + self.videos
        return np.unique(both, return_inverse=True)[1].astype(np.int64)

    def _contrasts(
        self, series: Sequence[Floats], per_video: bool, pairs: tuple[Codes, ...] | None
    ) -> Means:
        by_seed = [np.atleast_2d(values) for values in series]
        kept = np.flatnonzero(~np.any([np.isnan(v).any(axis=0) for v in by_seed], axis=0))
        users, videos = self.users[kept], self.videos[kept]
        counts = {self.user_name: _distinct(users), "video": _distinct(videos)}
        fewer = min(counts, key=counts.__getitem__)
        sizes = np.ones(len(kept)) if self.counts is None else self.counts[kept].astype(float)
        n = counts["video"] if per_video else int(sizes.sum())
        weights = sizes / np.bincount(videos, sizes)[videos] if per_video else sizes
        whole = weights.sum() or 1
        seed_means = [(values[:, kept] * weights).sum(axis=1) / whole for values in by_seed]
        value = np.array([means.mean() for means in seed_means])
        residuals = np.stack([values.mean(axis=0)[kept] for values in by_seed]) - value[:, None]
        residuals *= weights / whole

        by_user, by_video, by_both = (
            _one_way(residuals, clusters, pairs) for clusters in (users, videos, self._cells[kept])
        )
        variance = np.maximum.reduce([by_user + by_video - by_both, by_user, by_video])

        # Seeds are a third sample. Welch and Satterthwaite give the sum's degrees of freedom.
        spare = np.array([max(1, len(means) - 1) for means in seed_means])
        between = np.array([means.var() for means in seed_means]) / spare
        shares = between**2 / spare
        if pairs:
            first, second = pairs
            value = value[first] - value[second]
            between, shares = between[first] + between[second], shares[first] + shares[second]
        total, freedom = variance + between, max(1, counts[fewer] - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled = np.fmin(total**2 / (variance**2 / freedom + shares), freedom)
        return Means(value, np.sqrt(total), pooled, n, counts[fewer], fewer)


def _critical_t(freedom: float) -> float:
    """Importing SciPy takes a fifth of a large evaluation, and there a short series is as exact."""
    if freedom < 500:
        from scipy.special import stdtrit

        return float(stdtrit(freedom, 1 - ALPHA / 2))
    z = NormalDist().inv_cdf(1 - ALPHA / 2)  # Abramowitz and Stegun, 26.7.5.
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + sum(term / freedom**power for power, term in enumerate((*terms, third), 1))


def _distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _one_way(residuals: Floats, clusters: Codes, pairs: tuple[Codes, ...] | None) -> Floats:
    """The sandwich estimator, with the usual correction G / (G - 1) for G clusters."""
    sums, count = np.stack([np.bincount(clusters, row) for row in residuals]), _distinct(clusters)
    squares = np.einsum("ij,ij->i", sums, sums).astype(float)
    if pairs:
        # One product serves all pairs. What is left of two equal series is rounding.
        both = squares[pairs[0]] + squares[pairs[1]]
        squares = both - 2 * (sums @ sums.T)[pairs]
        squares[squares < 1e-12 * both] = 0
    variance: Floats = squares * (count / (count - 1) if count > 1 else np.nan)
    return variance


def aggregate(
    per_query: pl.DataFrame | Sequence[pl.DataFrame], metrics: Sequence[Definition]
) -> dict[str, Estimate]:
    """Each metric's estimate, from a table of user_id, video_id and values, or one a seed."""
    tables = [per_query] if isinstance(per_query, pl.DataFrame) else per_query
    sample = Sample.of(tables[0])
    return {
        metric.key: sample.means(
            [series_of(tables, metric.key)], per_video=metric.unit == "video"
        ).estimate(undefined=metric.undefined)
        for metric in metrics
    }


def series_of(tables: Sequence[pl.DataFrame], key: str) -> Floats:
    return np.stack([table[key].cast(pl.Float64).to_numpy() for table in tables])


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values. A NaN is no test, and stays NaN."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(order))
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * remaining).clip(0, 1)
    return adjusted
