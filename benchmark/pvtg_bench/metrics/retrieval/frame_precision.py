"""The PHD² literature's AP, on time and interpolated.

At each distinct score, precision = highlighted time / all time, at or above that score. Each is
replaced by the best at that or any lower score. The mean is over scores that add highlighted time.
"""

import numpy as np

from pvtg_bench.metrics.metric import Metric, Values
from pvtg_bench.metrics.ranking import Ranking, best_first, mean_by, running_sum


def _frame_precision(ranking: Ranking) -> Values:
    time = ranking.labels.highlighted_time
    time, adding = time[time > 0], ranking.overlap_standing[time > 0]
    order, first = best_first(adding.query, adding.above)
    query, added = adding.query[order[first]], np.add.reduceat(time[order], first)
    precision = running_sum(added, query) / adding.elapsed[order[first]]
    # Complex numbers compare by their real part first, which starts the maximum afresh.
    best = np.maximum.accumulate((1j * precision - query)[::-1]).imag[::-1]
    return mean_by(query, best, len(ranking.labels.counts))


FRAME_MAP = Metric(
    key="frame_map",
    title="Frame mAP",
    meaning="The PHD² literature's interpolated AP, counted in seconds rather than shots.",
    measure=_frame_precision,
)
