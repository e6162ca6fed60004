"""The parallel maps on this machine."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import islice

_thread = threading.local()


def cores() -> int:
    return os.process_cpu_count() or 1


def thread_map[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], threads: int, ahead: int
) -> Iterator[Output]:
    pending: deque[Future[Output]] = deque()
    with _pool(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > max(ahead, 2 * threads) or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def unordered_map[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], *, in_processes: bool
) -> Iterator[Output]:
    source = iter(items)
    with (_processes if in_processes else _pool)(cores()) as pool:
        pending = {pool.submit(function, item) for item in islice(source, 4 * cores())}
        while pending:
            pending.remove(done := next(as_completed(pending)))
            pending.update(pool.submit(function, item) for item in islice(source, 1))
            yield done.result()


@contextmanager
def meanwhile(step: Callable[[], object]) -> Iterator[None]:
    """Fill a cache on another thread during the block. Whoever reads the cache meets any error."""
    with _pool(1) as pool:
        pool.submit(step)
        yield


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    from loky import ProcessPoolExecutor  # Python's own would run the user's script again.

    # The timeout ends idle workers, and so those whose parent was killed.
    pool = ProcessPoolExecutor(count, timeout=60, env={"OMP_NUM_THREADS": "1"})
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _pool(threads: int) -> Iterator[Executor]:
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "abandoned", abandoned))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For a long item to call now and then, so that Ctrl-C need not wait for its end."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise CancelledError
