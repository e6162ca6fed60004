"""Scores and labels that are given as plain arrays, checked as a submission's files are."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.errors import BenchError
from pvtg_bench.metrics.metric import Values


def checked_arrays(
    scores: Iterable[Any], labels: Iterable[Any]
) -> tuple[Values, Values, NDArray[np.int64]]:
    """All scores and all labels laid end to end, and each query's number of shots."""
    score_rows, label_rows = _rows(scores, "scores"), _rows(labels, "labels")
    if len(score_rows) != len(label_rows) or not score_rows:
        raise BenchError(
            f"There are scores for {len(score_rows):,} queries and labels for "
            f"{len(label_rows):,}. Give one array of each for every query."
        )
    for number, (own, liked) in enumerate(zip(score_rows, label_rows, strict=True)):
        if len(own) != len(liked):
            raise BenchError(
                f"Query {number} has {len(own)} scores and {len(liked)} labels. "
                "Give one of each for every shot."
            )
    counts = np.array([len(row) for row in score_rows])
    flat_scores, flat_labels = np.concatenate(score_rows), np.concatenate(label_rows)
    for bad, fault in (
        (~(flat_scores < np.inf), "a score of NaN or infinity. Only -inf may rule a shot out"),
        ((flat_labels != 0) & (flat_labels != 1), "a label that is not 0 or 1. Scores come first"),
    ):
        if bad.any():
            query = np.searchsorted(counts.cumsum(), bad.argmax(), side="right")
            raise BenchError(f"Query {query} has {fault}.")
    return flat_scores, flat_labels, counts


def _rows(given: Iterable[Any], name: str) -> list[Values]:
    try:
        rows = [np.asarray(r.tolist() if hasattr(r, "detach") else r, float) for r in given]
    except TypeError, ValueError:
        rows = [np.zeros(())]
    if any(row.ndim != 1 for row in rows):
        raise BenchError(
            f"The {name} must be a list with one flat array of numbers for each query."
        )
    return rows
