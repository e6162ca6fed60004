"""What a metric declares. It returns one value for each query, and never averages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.errors import BenchError, quoted

Values = NDArray[np.float64]
Task = Literal["retrieval", "generation"]
QueryFunction = Callable[[Values, NDArray[np.bool_]], float]


@dataclass(frozen=True, kw_only=True)
class Definition:
    """What it takes to average, test and show a metric's values. A result can store it."""

    key: str
    title: str
    meaning: str = ""
    task: Task = "retrieval"
    higher_is_better: bool = True
    unit: Literal["user", "video"] = "user"
    """A per-video metric is averaged within each video first."""
    undefined: str = "no query has labels"
    """Why it has no value, when it has none."""


@dataclass(frozen=True, kw_only=True)
class Metric(Definition):
    measure: Callable[[Any], Values | None]
    """From a `Ranking`, or from `Thumbnails` of whole videos. NaN marks a query that has no
    value, and None a dataset on which the metric has no place."""
    column: int = 100
    """Where it stands among the standard metrics."""
    bounds: tuple[float, float] = (0, 1)

    def definition(self) -> Definition:
        return Definition(**{field.name: getattr(self, field.name) for field in fields(Definition)})

    @classmethod
    def per_query(cls, key: str, function: QueryFunction, **details: Any) -> Metric:
        """A retrieval metric from `function(scores, labels)`, on one query's arrays.

        `details` are other fields, such as `title` and `higher_is_better`.
        """
        defaults: dict[str, Any] = {"title": key, "bounds": (-np.inf, np.inf)}
        return cls(key=key, measure=partial(_each_query, key, function), **defaults | details)


def _each_query(key: str, function: QueryFunction, ranking: Any) -> Values:
    labels, offsets = ranking.labels, ranking.labels.offsets
    query, shot = labels.highlights
    liked = np.zeros(offsets[-1], bool)
    liked[offsets[query] + shot] = True
    values = np.full(len(labels.counts), np.nan)
    for number in np.unique(query).tolist():
        shots = slice(offsets[number], offsets[number + 1])
        value = function(ranking.scores[shots].copy(), liked[shots])
        try:
            values[number] = float(value)
        except TypeError, ValueError:
            user = labels.queries["user_id"][number]
            raise BenchError(
                f"The metric {key} gave {quoted(value)} for the user {quoted(user)}. "
                "Return one number, or NaN where there is none."
            ) from None
    return values


def title_of(key: str) -> str:
    """A protocol's key as papers write it."""
    return key.upper().replace("_", "-").replace("SIGLIP", "SigLIP")


def checked_values(measured: Mapping[str, Any], queries: int) -> dict[str, Values]:
    """The metrics' columns, without those that have no place on this dataset."""
    columns = {key: np.asarray(v, float) for key, v in measured.items() if v is not None}
    for key, column in columns.items():
        if column.shape != (queries,) or np.isinf(column).any():
            raise BenchError(f"The metric {key} must give one finite value, or NaN, a query.")
    return columns
