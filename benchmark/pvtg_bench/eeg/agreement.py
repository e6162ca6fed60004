"""How far viewers of one video agree on its highlight, and how far they would by chance.

Chance comes from rotating each view's engagement in time. That keeps its length, its values and
their smoothness, and breaks only its alignment with the video.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from pvtg_bench.eeg.highlight import best_runs, threshold_of
from pvtg_bench.eeg.windows import Floats

SHIFTS = 200


def agreement(videos: Iterable[Sequence[Floats]]) -> dict[str, float]:
    """Intersection over union of two viewers' highlights, averaged over pairs and then videos.

    Each video is the engagement of its labelled views. Without a shared video, this is empty.
    """
    random = np.random.RandomState(0)
    overlaps = [_overlaps(views, random) for views in videos if len(views) > 1]
    if not overlaps:
        return {}
    means = np.mean(overlaps, axis=0)
    low, high = np.percentile(means[1:], [2.5, 97.5])
    figures = {
        "aligned": means[0],
        "time_shifted": means[1:].mean(),
        "time_shifted_low": low,
        "time_shifted_high": high,
    }
    return {"shared_videos": len(overlaps)} | {k: round(float(v), 4) for k, v in figures.items()}


def _overlaps(views: Sequence[Floats], random: np.random.RandomState) -> Floats:
    """The mean over pairs: first as recorded, then for each random shift."""
    highlights = []
    for engagement in views:
        seconds = np.arange(len(engagement))
        runs = best_runs(engagement[seconds - seconds[:, None]], threshold_of(engagement))
        # A shift can cut the only run in two. Such a view would have been dropped.
        labelled = np.flatnonzero(runs[:, 1])
        highlights.append(runs[[0, *random.choice(labelled, SHIFTS)]].T)
    overlaps = []
    for (start, end), (other_start, other_end) in combinations(highlights, 2):
        shared = (np.minimum(end, other_end) - np.maximum(start, other_start)).clip(0)
        overlaps.append(shared / (end - start + other_end - other_start - shared))
    means: Floats = np.mean(overlaps, axis=0)
    return means
