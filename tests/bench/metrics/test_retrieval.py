from itertools import permutations

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_curve

import pvtg_bench
from pvtg_bench.datasets.labels import Labels
from pvtg_bench.datasets.timeline import Timeline
from pvtg_bench.metrics.ranking import Ranking
from pvtg_bench.metrics.registry import find_metrics

ON_REQUEST = find_metrics(["ndcg@1", "ndcg@3", "ndcg@999", "mrr", "recall@2"], "open")
METRICS = pvtg_bench.metrics_of("retrieval", "open") + ON_REQUEST


def measure(queries):
    """Each query is (shot lengths, intervals, scores), in whole seconds."""
    edges = [np.cumsum([0, *lengths]) for lengths, _, _ in queries]
    timeline = Timeline(
        np.array([len(e) - 1 for e in edges]),
        np.concatenate([e[:-1] for e in edges]) * 10**6,
        np.concatenate([e[1:] for e in edges]) * 10**6,
    )
    rows = [
        {
            "video": number,
            "starts": [float(start) for start, _ in sorted(query[1])],
            "ends": [float(end) for _, end in sorted(query[1])],
            "highlights": np.flatnonzero(shot_labels(*query[:2])).tolist(),
            "watched": None,
        }
        for number, query in enumerate(queries)
    ]
    scores = np.concatenate([scores for _, _, scores in queries]).astype(float)
    ranking = Ranking(scores, Labels(pl.DataFrame(rows), timeline))
    return {m.key: values for m in METRICS if (values := m.measure(ranking)) is not None}


def second_labels(lengths, intervals):
    return np.array([any(a <= t < b for a, b in intervals) for t in range(sum(lengths))])


def shot_labels(lengths, intervals):
    return np.add.reduceat(second_labels(lengths, intervals), np.cumsum([0, *lengths[:-1]])) > 0


def unit_shots(labels, scores):
    return [1] * len(labels), [(i, i + 1) for i in np.flatnonzero(labels)], scores


@st.composite
def tied_query(draw):
    lengths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=6))
    ends = st.lists(st.integers(0, sum(lengths)), min_size=2, max_size=2, unique=True)
    intervals = draw(st.lists(ends.map(sorted).map(tuple), min_size=1, max_size=4))
    return lengths, intervals, [draw(st.integers(-1, 2)) for _ in lengths]


QUERIES = st.lists(tied_query(), min_size=1, max_size=4)


def test_worked_example():
    values = measure([unit_shots([0, 1, 0, 1, 0], [0.9, 0.8, 0.5, 0.5, 0.1])])
    found = [values[key][0] for key in ("map", "recall@3", "nmsd")]
    assert found == pytest.approx([0.541667, 0.75, 0.194444], abs=1e-6)


@given(QUERIES)
def test_ties_give_the_mean_over_every_order(queries):
    values = measure(queries)
    for number, (lengths, intervals, scores) in enumerate(queries):
        labels, outcomes = shot_labels(lengths, intervals), []
        ideal = np.arange(1, labels.sum() + 1)
        for order in permutations(range(len(scores))):
            if [scores[i] for i in order] == sorted(scores, reverse=True):
                ranks = np.flatnonzero(labels[list(order)]) + 1
                worst = (len(labels) - len(ranks)) ** 2 or np.nan
                recalls = [np.mean(ranks <= k) for k in (1, 3, 5, 10)]
                outcomes.append(
                    [np.mean(ideal / ranks), *recalls, np.mean((ranks - ideal) ** 2) / worst]
                )
        keys = ("map", "recall@1", "recall@3", "recall@5", "recall@10", "nmsd")
        found = [values[key][number] for key in keys]
        assert found == pytest.approx(np.mean(outcomes, axis=0), nan_ok=True)


@given(QUERIES)
def test_metrics_on_request_are_pytrec_evals_mean_over_every_order(queries):
    values = measure(queries)
    names = ["ndcg_cut_1", "ndcg_cut_3", "ndcg_cut_999", "recip_rank", "recall_2"]
    for number, (lengths, intervals, scores) in enumerate(queries):
        labels = {str(i): int(v) for i, v in enumerate(shot_labels(lengths, intervals))}
        run = {
            str(order): {str(shot): -float(rank) for rank, shot in enumerate(order)}
            for order in permutations(range(len(scores)))
            if [scores[i] for i in order] == sorted(scores, reverse=True)
        }
        measures = {"ndcg_cut.1,3,999", "recip_rank", "recall.2"}
        peer = pytrec_eval.RelevanceEvaluator(dict.fromkeys(run, labels), measures).evaluate(run)
        expected = [np.mean([outcome[name] for outcome in peer.values()]) for name in names]
        assert [values[metric.key][number] for metric in ON_REQUEST] == pytest.approx(expected)


@given(QUERIES)
def test_time_metrics_equal_a_count_second_by_second(queries):
    values = measure(queries)
    for number, (lengths, intervals, scores) in enumerate(queries):
        seconds = np.repeat(scores, lengths)
        precision, recall, _ = precision_recall_curve(second_labels(lengths, intervals), seconds)
        best = np.maximum.accumulate(precision)[:-1][np.diff(recall) < 0]
        assert values["frame_map"][number] == pytest.approx(best.mean())
        shares = []
        for start, end in intervals:
            half = (end - start) / 2
            threshold = max(s for s in scores if (seconds[start:end] >= s).sum() >= half)
            shares.append(((seconds >= threshold).sum() - half) / (len(seconds) - half))
        assert values["nmsd_duration"][number] == pytest.approx(np.mean(shares))


@given(QUERIES)
def test_bounds_query_order_and_monotone_rescaling(queries):
    values = measure(queries)
    changed = measure([(*query[:2], np.exp(query[2]) * 1e-200) for query in reversed(queries)])
    for key, column in values.items():
        assert not (column < 0).any() and not (column > 1).any()
        np.testing.assert_array_equal(column, changed[key][::-1])


def test_untied_scores_equal_pytrec_eval_and_scikit_learn():
    random = np.random.default_rng(0)
    sizes = [1, 2, 900, *random.integers(2, 120, 100)]
    labels = [(random.random(n) < 0.1) | (np.arange(n) == random.integers(n)) for n in sizes]
    scores = [random.permutation(n) for n in sizes]
    values = measure(list(map(unit_shots, labels, scores, strict=True)))
    qrels = {str(q): {str(i): int(v) for i, v in enumerate(row)} for q, row in enumerate(labels)}
    run = {str(q): {str(i): float(v) for i, v in enumerate(row)} for q, row in enumerate(scores)}
    peer = pytrec_eval.RelevanceEvaluator(qrels, {"map", "recall.1,3,5,10"}).evaluate(run)
    for key in ("map", "recall@1", "recall@3", "recall@5", "recall@10"):
        assert values[key] == pytest.approx([peer[q][key.replace("@", "_")] for q in run])
    expected = list(map(average_precision_score, labels, scores, strict=True))
    assert pvtg_bench.average_precision(scores, labels) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("earliest", [0.252819, 0.055296, 0.248492, 0.283306, 0.171153, 0.463768]),
        ("constant", [0.207629, 0.044962, 0.217999, 0.344247, 0.069389, 1.0]),
    ],
)
def test_known_values_on_phd2(phd2_official, tmp_path, method, expected):
    result = pvtg_bench.evaluate(pvtg_bench.run(method, phd2_official, tmp_path))
    keys = ("map", "recall@1", "recall@5", "nmsd", "frame_map", "nmsd_duration")
    assert [result.metrics[key].value for key in keys] == pytest.approx(expected, abs=1e-6)
    assert result.metrics["map"].n == 844


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        ([[0.1, 0.3, 0.2], [1, 2]], [[1, 0], [0, 1, 0]], "Query 0 has 3 scores and 2 labels"),
        ([[1, 2], [np.nan, 1]], [[1, 0], [0, 1]], "Query 1 has a score of NaN"),
        ([[1, 0]], [[0.2, 0.7]], "not 0 or 1"),
        ([[1, 0]], [[1, 0], [0, 1]], "scores for 1 queries and labels for 2"),
        ([0.2, 0.7], [1, 0], "one flat array"),
        ([], [], "scores for 0"),
    ],
)
def test_plain_arrays_are_checked_as_files_are(scores, labels, message):
    with pytest.raises(pvtg_bench.BenchError, match=message):
        pvtg_bench.average_precision(scores, labels)


def test_shots_that_are_ruled_out_tie_last():
    assert pvtg_bench.average_precision([[-np.inf, 0, -np.inf]], [[1, 0, 0]]) == pytest.approx(
        5 / 12
    )
