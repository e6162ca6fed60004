"""The PHD² literature's nMSD, "normalized meaningful summary duration".

For an interval of g seconds in a video of T, m is the time at or above the highest score that
takes in half the interval. The value is (m - g/2) / (T - g/2), averaged over the intervals.
"""

import numpy as np

from pvtg_bench.metrics.metric import Metric, Values
from pvtg_bench.metrics.ranking import Ranking, best_first, mean_by, running_sum


def _summary_duration(ranking: Ranking) -> Values:
    labels, standing = ranking.labels, ranking.overlap_standing
    query, interval = labels.intervals[0], labels.interval_overlaps.interval
    order, _ = best_first(interval, standing.above)
    time = labels.interval_overlaps.time[order]
    length = np.bincount(interval, time, len(query))
    half_taken = np.flatnonzero(2 * running_sum(time, interval) >= length[interval])
    first = half_taken[np.diff(interval[half_taken], prepend=-1) > 0]
    summary, video = standing.elapsed[order[first]], labels.timeline.totals[labels.video[query]]
    return mean_by(query, (summary - length / 2) / (video - length / 2), len(labels.counts))


NMSD_DURATION = Metric(
    key="nmsd_duration",
    title="nMSD (duration)",
    meaning="The PHD² literature's nMSD: how much of the video, best first, it takes to cover "
    "half a highlight. Chance is about 0.5.",
    measure=_summary_duration,
    higher_is_better=False,
)
