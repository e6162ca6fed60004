import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from pvtg_bench.statistics import Totals, holm

RANDOM = np.random.default_rng(1)


def test_the_interval_is_statsmodels_cluster_robust_one():
    users = RANDOM.integers(0, 12, 200)
    values = RANDOM.normal(0.2, size=12)[users] + RANDOM.normal(size=200)
    peer = sm.OLS(values, np.ones(200)).fit(
        cov_type="cluster", cov_kwds={"groups": users}, use_t=True
    )
    totals = Totals.of(np.append(values, np.nan), np.append(users, 12))
    assert totals.estimate().ci95 == pytest.approx(peer.conf_int()[0])
    assert totals.p_value() == pytest.approx(peer.pvalues[0])
    assert totals.estimate().n == 200


def test_per_video_metrics_count_each_video_once():
    estimate = Totals.of(
        np.array([1, 1, 1, 4, 7.0]), np.array([0, 0, 0, 1, 2]), average_units=True
    ).estimate()
    assert (estimate.value, estimate.n) == (4, 3)
    assert estimate.ci95 == pytest.approx(stats.ttest_1samp([1, 4, 7], 0).confidence_interval())


def test_what_is_undefined_says_so():
    none = Totals.of(np.array([np.nan]), np.array([0])).estimate("no labels")
    assert (none.value, none.ci95, none.reason) == (None, None, "no labels")
    one = Totals.of(np.array([1.0, 2.0]), np.array([0, 0]))
    assert (one.estimate().value, one.estimate().ci95) == (1.5, None)
    assert np.isnan(one.p_value())
    assert Totals.of(np.zeros(3), np.arange(3)).p_value() == 1


def test_holm_equals_statsmodels():
    p = RANDOM.random(9) ** 3
    adjusted = holm(np.insert(p, 2, np.nan))
    assert np.delete(adjusted, 2) == pytest.approx(multipletests(p, method="holm")[1])
    assert np.isnan(adjusted[2])
