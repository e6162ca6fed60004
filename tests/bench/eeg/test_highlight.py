from itertools import groupby
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pvtg_bench.eeg.agreement import agreement
from pvtg_bench.eeg.highlight import eeg_highlight

NAN = float("nan")


@pytest.mark.parametrize(
    ("engagement", "expected"),
    [
        ([0, 0, 5, 5, 0, 0, 6, 7, 0, 0], (6, 8)),
        ([0, 99, 0, 0, 2, 2, 0, 0], (4, 6)),
        ([0, 0, 0, 4, 4], (3, 5)),
        ([3, 3, 0, 0, 0, 0, 0, 0, 3, 3], (0, 2)),
        ([0, 0, 0, 5, NAN, 5], None),
        ([1, 0, 1, 0, 0], None),
        ([2] * 9, None),
        ([NAN] * 4, None),
        ([], None),
    ],
)
def test_known_highlights(engagement, expected):
    assert eeg_highlight(engagement) == expected


@settings(max_examples=150)
@given(st.lists(st.integers(-9, 9) | st.just(NAN), min_size=1, max_size=40))
def test_equals_the_rule_written_plainly_and_ignores_z_scoring(values):
    known = [value for value in values if value == value]
    level = np.percentile(known, 60) if known else NAN
    groups = groupby(range(len(values)), lambda second: values[second] > level)
    runs = [run for above, seconds in groups if len(run := list(seconds)) > 1 and above]
    best = max(runs, key=lambda run: fmean(values[second] for second in run), default=None)
    assert eeg_highlight(values) == (best and (best[0], best[-1] + 1))
    assert eeg_highlight((np.array(values) - 3) / 4) == eeg_highlight(values)


def _videos(signal, seed):
    random, videos = np.random.default_rng(seed), []
    for _ in range(60):
        shared = signal * np.convolve(random.normal(size=32), np.ones(3), "valid")
        views = [shared[:n] + random.normal(size=n) for n in random.integers(10, 30, 4)]
        videos.append([view for view in views if eeg_highlight(view)])
    return videos


def test_agreement_tells_a_shared_response_from_noise():
    noise = [agreement(_videos(0, seed)) for seed in range(12)]
    inside = [n["time_shifted_low"] < n["aligned"] < n["time_shifted_high"] for n in noise]
    assert sum(inside) >= 10
    assert fmean(n["aligned"] - n["time_shifted"] for n in noise) == pytest.approx(0, abs=0.012)
    signal = agreement(_videos(2, 0))
    assert signal["aligned"] > 3 * signal["time_shifted_high"]


def test_agreement_is_intersection_over_union():
    first, second = np.array([[1.0, 1, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0]])
    assert agreement([[first, second], [first, first], [second]])["aligned"] == 0.6667
    assert agreement([[first]]) == {}
