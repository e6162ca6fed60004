"""The parallel maps: threads on this machine, or workers on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pvtg_bench.parallel.threads import (
    cores,
    meanwhile,
    stop_if_abandoned,
    thread_map,
    unordered_map,
)

__all__ = [
    "Compute",
    "as_finished",
    "cores",
    "meanwhile",
    "packed",
    "parallel_map",
    "stop_if_abandoned",
]

_MANY_A_CORE = 10


@dataclass(frozen=True)
class Compute:
    """Where work runs. It changes no result beyond rounding."""

    device: str | None = None
    """A torch device. The default is CUDA where there is one, else the CPU."""
    cluster: str | None = None
    """The address of a Ray cluster."""


def parallel_map[Item, Output](
    function: Callable[[Item], Output],
    items: Iterable[Item],
    *,
    threads: int | None = None,
    ahead: int = 0,
    cluster: str | None = None,
    overlap: bool = False,
) -> Iterator[Output]:
    """Results in order, computed only a little `ahead` of the reader so that memory stays flat.

    Threads suffice: decoders, NumPy and torch release the interpreter's lock. With `threads=0`
    the work stays on the calling thread, which suits a model that uses every core by itself.
    On a cluster the work goes to the GPUs, and with `overlap` each takes two items at once.
    """
    if cluster:
        from pvtg_bench.parallel.cluster import cluster_map

        yield from cluster_map(function, items, cluster, overlap)
    elif threads == 0:
        yield from map(function, items)
    else:
        yield from thread_map(function, items, threads or cores(), ahead)


def as_finished[Item, Output](
    function: Callable[[Item], Output], items: Sequence[Item], cluster: str | None = None
) -> Iterator[Output]:
    """One item to a core, with results as they come, so that a long item holds up no other.

    Many items get processes, which are slow to start but do not share the interpreter's lock.
    """
    if cluster:
        from pvtg_bench.parallel.cluster import unordered_cluster_map

        return unordered_cluster_map(function, items, cluster)
    return unordered_map(function, items, in_processes=len(items) > _MANY_A_CORE * cores())


def packed[Item](groups: Iterable[list[Item]], size: int) -> Iterator[list[Item]]:
    """Whole groups, joined until there are at least `size` items."""
    pack: list[Item] = []
    for group in groups:
        pack += group
        if len(pack) >= size:
            yield pack
            pack = []
    if pack:
        yield pack
