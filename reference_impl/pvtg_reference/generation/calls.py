"""Model calls over a batch: each distinct call is made once, and stored as soon as it ends."""

import struct
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from itertools import chain
from typing import Any, Protocol

from pvtg_bench import Failure
from pvtg_bench.cache import Cache
from pvtg_bench.files import home
from pvtg_bench.parallel import parallel_map
from pvtg_bench.progress import progress


class Keyed(Protocol):
    @property
    def key(self) -> str:
        """A digest of everything in the call that its result depends on."""


_SECONDS = struct.Struct("<d")


class CallFailed(Exception):
    """One call went wrong, and others may still succeed. A `BenchError` ends the run instead."""


@dataclass
class Usage:
    calls: int = 0
    """Those that reached the model, as opposed to the cache."""
    seconds: dict[str, float] = field(default_factory=dict)
    """By key: what each call took when it was made, in this run or an earlier one."""


def remembered[Function: Callable[..., Any]](count: int) -> Callable[[Function], Function]:
    """`lru_cache` for what comes of a model's output. Like `Cache`, it is empty in a new home."""

    def decorate(function: Any) -> Any:
        cached = lru_cache(count)(lambda _, *arguments: function(*arguments))
        return wraps(function)(lambda *arguments: cached(home(), *arguments))

    return decorate


def each_once[Call: Keyed](
    make: Callable[[Sequence[Call]], Sequence[bytes | Failure]],
    calls: Sequence[Call],
    cache: Cache,
    usage: Usage,
    label: str,
    *,
    batch: int = 1,
    threads: int = 0,
) -> list[bytes | Failure]:
    """The result of each call, in order. A failure is not stored, so the next run tries again."""

    def attempt(group: Sequence[Call]) -> list[bytes | Failure]:
        start = time.perf_counter()
        try:
            made = make(group)
        except CallFailed as error:
            return [Failure(str(error))] * len(group)
        seconds = _SECONDS.pack((time.perf_counter() - start) / len(group))
        entries = [one if isinstance(one, Failure) else seconds + one for one in made]
        for call, entry in zip(group, entries, strict=True):
            if isinstance(entry, bytes):
                cache.put(call.key, entry)
        return entries

    distinct = {call.key: call for call in calls}
    results: dict[str, bytes | Failure] = {
        key: stored for key in distinct if (stored := cache.get(key)) is not None
    }
    missing = [call for key, call in distinct.items() if key not in results]
    groups = [missing[start : start + batch] for start in range(0, len(missing), batch)]
    made = chain.from_iterable(parallel_map(attempt, groups, threads=threads))
    for call, result in zip(missing, progress(made, label, len(missing)), strict=True):
        usage.calls += 1
        results[call.key] = result
    for key, entry in results.items():
        if isinstance(entry, bytes):
            (usage.seconds[key],) = _SECONDS.unpack_from(entry)
            results[key] = entry[_SECONDS.size :]
    return [results[call.key] for call in calls]
