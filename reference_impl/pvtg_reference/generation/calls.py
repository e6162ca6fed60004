"""Model calls over a batch: each distinct call is made once, and stored as soon as it ends."""

import struct
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from pvtg_bench import Failure
from pvtg_bench.cache import Cache
from pvtg_bench.parallel import parallel_map
from pvtg_bench.progress import progress


class Keyed(Protocol):
    @property
    def key(self) -> str:
        """A digest of everything in the call that its result depends on."""


Call = TypeVar("Call", bound=Keyed)
_SECONDS = struct.Struct("<d")


class CallFailed(Exception):
    """One call went wrong, and others may still succeed. A `BenchError` ends the run instead."""


@dataclass
class Meter:
    calls: int = 0
    """Those that reached the model, as opposed to the cache."""
    seconds: dict[str, float] = field(default_factory=dict)
    """By key: what each call took when it was made, in this run or an earlier one."""


def each_once(
    make: Callable[[Call], bytes],
    calls: Sequence[Call],
    cache: Cache,
    meter: Meter,
    label: str,
    threads: int = 0,
) -> list[bytes | Failure]:
    """The result of each call, in order. A failure is not stored, so the next run tries again."""

    def attempt(call: Call) -> bytes | Failure:
        start = time.perf_counter()
        try:
            result = make(call)
        except CallFailed as error:
            return Failure(str(error))
        entry = _SECONDS.pack(time.perf_counter() - start) + result
        cache.put(call.key, entry)
        return entry

    distinct = {call.key: call for call in calls}
    results: dict[str, bytes | Failure] = {
        key: stored for key in distinct if (stored := cache.get(key)) is not None
    }
    missing = [call for key, call in distinct.items() if key not in results]
    made = progress(parallel_map(attempt, missing, threads=threads), label, len(missing))
    for call, result in zip(missing, made, strict=True):
        meter.calls += 1
        results[call.key] = result
    for key, entry in results.items():
        if isinstance(entry, bytes):
            meter.seconds[key], results[key] = (
                _SECONDS.unpack_from(entry)[0],
                entry[_SECONDS.size :],
            )
    return [results[call.key] for call in calls]
