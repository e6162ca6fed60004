"""What a metric declares. It returns one value for each query, and never averages."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.declarations import declared_names

Values = NDArray[np.float64]
Task = Literal["retrieval", "generation"]


@dataclass(frozen=True, kw_only=True)
class Metric:
    key: str
    title: str
    meaning: str
    column: int
    """Where it stands in a table."""
    measure: Callable[[Any], Values | None]
    """From a `Ranking`, or from `Thumbnails` of whole videos. NaN marks a query that has no
    value, and None a dataset on which the metric has no place."""
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    unit: Literal["user", "video"] = "user"
    """What is taken to be independent. Per-video metrics are averaged over videos too."""
    undefined: str = "no query has labels"
    """Why it has no value, when it has none."""


def metrics_of(task: Task, protocol: str) -> list[Metric]:
    package = f"pvtg_bench.metrics.{task}"
    files = (
        import_module(f"{package}.{name.replace('-', '_')}") for name in declared_names(package)
    )
    if task == "retrieval":
        found = [metric for file in files for metric in file.METRICS]
    else:
        from pvtg_bench.protocol import get_protocol

        found = [metric for file in files for metric in file.declare(get_protocol(protocol))]
    return sorted(found, key=lambda metric: metric.column)
