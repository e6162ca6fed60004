"""The one parallel map: threads on this machine, or workers on a Ray cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
_thread = threading.local()


@dataclass(frozen=True)
class Compute:
    """Where work runs. It changes no result beyond rounding."""

    device: str | None = None
    """A torch device. The default is CUDA where there is one, else the CPU."""
    cluster: str | None = None
    """The address of a Ray cluster."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    *,
    threads: int | None = None,
    ahead: int = 0,
    cluster: str | None = None,
) -> Iterator[Output]:
    """Results in order, computed only a little `ahead` of the reader so that memory stays flat.

    Threads suffice: decoders, NumPy and torch release the interpreter's lock. With `threads=0`
    the work stays on the calling thread, which suits a model that uses every core by itself.
    """
    if cluster:
        from pvtg_bench.cluster import cluster_map

        yield from cluster_map(function, items, cluster)
        return
    if threads == 0:
        yield from map(function, items)
        return
    threads = threads or cores()
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "abandoned", abandoned))
    pending: deque[Future[Output]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > max(ahead, 2 * threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For a long item to call now and then, so that Ctrl-C need not wait for its end."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise CancelledError


def packed(groups: Iterable[list[Item]], size: int) -> Iterator[list[Item]]:
    """Whole groups, joined until there are at least `size` items."""
    pack: list[Item] = []
    for group in groups:
        pack += group
        if len(pack) >= size:
            yield pack
            pack = []
    if pack:
        yield pack
