"""A view's highlight: the best run of seconds above the view's 60th percentile of engagement."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvtg_bench.eeg.windows import Floats
from pvtg_bench.errors import BenchError

PERCENTILE = 60
SHORTEST_RUN = 2
# Values this close, for their size, differ by rounding alone.
_ROUNDING = 1e-9


def eeg_highlight(engagement: ArrayLike) -> tuple[float, float] | None:
    """Start and end in seconds, from one value a second; None if no run qualifies.

    Of the runs of two seconds or more, the one with the highest mean wins, and then the earliest.
    NaN, which marks an artefact, ends a run and does not count towards the percentile.
    """
    values = np.asarray(engagement, np.float64)
    if values.ndim != 1:
        raise BenchError(f"The engagement has the shape {values.shape}. Give one value a second.")
    start, end = best_runs(values[None], threshold_of(values))[0]
    return (float(start), float(end)) if end else None


def threshold_of(engagement: Floats) -> float:
    """What a second must exceed. NaN for a view with no usable second."""
    known = engagement[np.isfinite(engagement)]
    if not known.size:
        return np.nan
    level = float(np.percentile(known, PERCENTILE))
    return level + _ROUNDING * abs(level)


def best_runs(rows: Floats, threshold: float) -> NDArray[np.int64]:
    """Each row's start and end. Both are 0 where no run qualifies."""
    above = np.isfinite(rows) & (rows > threshold)
    steps = np.diff(above.astype(np.int8), prepend=0, append=0)
    (row, start), (_, end) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    lengths = end - start
    means = np.bincount(np.repeat(np.arange(len(row)), lengths), rows[above], len(row)) / lengths
    ranked = np.lexsort((start, -means))
    ranked = ranked[lengths[ranked] >= SHORTEST_RUN]
    best = ranked[np.unique(row[ranked], return_index=True)[1]]
    runs = np.zeros((len(rows), 2), np.int64)
    runs[row[best]] = np.column_stack([start[best], end[best]])
    return runs
