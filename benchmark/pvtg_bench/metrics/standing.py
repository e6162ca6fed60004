"""The one ranking routine. It sorts every query's scores and never breaks a tie."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.datasets.timeline import Integers, offsets_of, ranges
from pvtg_bench.parallel import parallel_map

Floats = NDArray[np.float64]
_BLOCK = 1 << 16  # Scores sorted in one call; their indices stay in the processor's cache.
_PADDING = 1.15


@dataclass(frozen=True)
class Standing:
    """Where some shots stand in their queries."""

    query: Integers
    above: Integers
    """How many shots score higher."""
    size: Integers
    """How many have its score, the shot itself included."""
    elapsed: Integers
    """The time of both kinds together."""

    def __getitem__(self, chosen: slice | NDArray[np.bool_]) -> Standing:
        return Standing(*(values[chosen] for values in vars(self).values()))

    @classmethod
    def of(
        cls,
        scores: Floats,
        starts: Integers,
        counts: Integers,
        query: Integers,
        shot: Integers,
        lengths: tuple[Integers, Integers] | None = None,
    ) -> Standing:
        """Each query has `counts` scores, from its place in `starts`.

        `lengths` is the length of every shot, and where in it each query's first shot is.
        """
        above, size, elapsed = np.zeros((3, len(query)), np.int64)
        by_query = np.argsort(query, kind="stable")
        asked = np.bincount(query, minlength=len(counts))
        first_asked = offsets_of(asked)

        def sort(queries: Integers) -> None:
            count, columns = counts[queries], np.arange(counts[queries].max())
            rows = scores.take(starts[queries, None] + columns, mode="clip")
            np.putmask(rows, columns >= count[:, None], np.inf)  # No score is this high.
            order, row_starts = rows.argsort(axis=1), np.arange(0, rows.size, len(columns))
            ascending = (order + row_starts[:, None]).ravel()
            places = np.empty(rows.size, np.int32)
            places[ascending] = np.arange(rows.size, dtype=np.int32)
            own = by_query[ranges(first_asked[queries], asked[queries])]
            row = np.repeat(np.arange(len(queries)), asked[queries])
            low, high = _tie_bounds(
                rows.take(ascending), len(columns), places[row_starts[row] + shot[own]]
            )
            ends = (row_starts + count)[row]
            above[own], size[own] = ends - high, high - low
            if lengths:
                order += lengths[1][queries, None]
                time = offsets_of(lengths[0].take(order.ravel(), mode="clip"))
                elapsed[own] = time[ends] - time[low]

        blocks = _blocks(np.flatnonzero(asked), counts)
        list(parallel_map(sort, blocks, threads=threads_for(scores), ahead=len(blocks)))
        return cls(query, above, size, elapsed)


def threads_for(scores: Floats) -> int | None:
    """Threads repay their start only on large inputs."""
    return None if len(scores) > 16 * _BLOCK else 0


def _blocks(queries: Integers, counts: Integers) -> list[Integers]:
    """Queries of nearly one length. Padded, they form a matrix, which NumPy sorts in one call."""
    classes = (np.log(counts[queries]) / np.log(_PADDING)).astype(np.uint8)
    order = np.argsort(classes, kind="stable")
    groups = np.split(queries[order], np.flatnonzero(np.diff(classes[order])) + 1)
    return [
        block
        for group in filter(len, groups)
        for block in np.array_split(group, min(len(group), 1 + counts[group].sum() // _BLOCK))
    ]


def _tie_bounds(values: Floats, width: int, places: NDArray[np.int32]) -> tuple[Integers, Integers]:
    """Where the tie at each place starts and ends, in sorted rows that are laid end to end."""
    is_edge = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_edge[1:-1])
    is_edge[::width] = True
    low = places.astype(np.int64)
    if is_edge[low].all() and is_edge[low + 1].all():
        return low, low + 1
    edges = np.flatnonzero(is_edge)
    after = np.searchsorted(edges, low, side="right")
    return edges[after - 1], edges[after]
