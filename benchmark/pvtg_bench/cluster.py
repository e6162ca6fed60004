"""`parallel_map` on Ray: long-lived workers, one for each GPU, so that each loads a model once."""

import os
import socket
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from pvtg_bench.errors import BenchError, explaining_missing_extras, quoted
from pvtg_bench.files import home
from pvtg_bench.progress import log

CORES_PER_CPU_WORKER = 4
ATTEMPTS = 3
_AHEAD_PER_WORKER = 8


class _Worker:
    def call(self, function: Callable[[Any], Any], item: Any, folders: dict[str, str]) -> Any:
        os.environ.update(folders)
        if os.path.isdir(folders["PWD"]):
            os.chdir(folders["PWD"])
        try:
            with explaining_missing_extras():
                return function(item)
        except (BenchError, OSError) as error:
            return _Refusal(error)  # Ray would wrap a raised error's message in a traceback.

    def ready(self) -> None:
        pass


class _Refusal:
    def __init__(self, error: Exception) -> None:
        self.error = error


class _Pool:
    """A worker gets an item only once it has started, so no item waits on a node that is gone."""

    def __init__(self, address: str) -> None:
        self.ray = _connect(address)
        self.idle: list[tuple[Any, dict[str, float]]] = []
        self.starting: dict[Any, tuple[Any, dict[str, float]]] = {}
        shapes = worker_shapes([node["Resources"] for node in self.ray.nodes() if node["Alive"]])
        if not shapes:
            raise BenchError(f"The cluster at {address} has no CPU or GPU. Start a worker node.")
        self.size = len(shapes)
        for shape in shapes:
            self.start(shape)

    def start(self, shape: dict[str, float]) -> None:
        worker = self.ray.remote(**shape)(_Worker).remote()
        self.starting[worker.ready.remote()] = worker, shape


def worker_shapes(nodes: list[dict[str, float]]) -> list[dict[str, float]]:
    """One worker for each GPU, with its share of the cores; without GPUs, one for a few cores."""
    with_gpus = any(node.get("GPU") for node in nodes)
    shapes: list[dict[str, float]] = []
    for node in nodes:
        cores = int(node.get("CPU", 0))
        count = int(node.get("GPU", 0)) if with_gpus else -(-cores // CORES_PER_CPU_WORKER)
        shapes += [{"num_gpus": int(with_gpus), "num_cpus": cores // count} for _ in range(count)]
    return sorted(shapes, key=lambda shape: -shape["num_cpus"])


def cluster_map(
    function: Callable[[Any], Any], items: Iterable[Any], address: str
) -> Iterator[Any]:
    """Results in order. The item of a worker that dies goes to another."""
    pool = _pool(address)
    folders = {"PVTG_BENCH_HOME": str(home()), "PWD": os.getcwd()}
    folders |= {name: os.environ[name] for name in ["PVTG_BENCH_MODELS"] if name in os.environ}
    source = enumerate(items)
    waiting: deque[tuple[int, Any]] = deque()
    running: dict[Any, tuple[int, Any, Any]] = {}
    finished: dict[int, Any] = {}
    deaths: Counter[int] = Counter()
    taken = given = 0
    try:
        while True:
            while taken - given < _AHEAD_PER_WORKER * pool.size and (entry := next(source, None)):
                waiting.append(entry)
                taken += 1
            if given == taken:
                return
            while waiting and pool.idle:
                (number, item), member = waiting.popleft(), pool.idle.pop()
                running[member[0].call.remote(function, item, folders)] = number, item, member
            (reply,), _ = pool.ray.wait([*running, *pool.starting])
            number, item, member = running.pop(reply, None) or (-1, None, pool.starting.pop(reply))
            try:
                output = pool.ray.get(reply)
            except pool.ray.exceptions.RayTaskError:
                pool.idle.append(member)
                raise
            except pool.ray.exceptions.RayError as error:
                deaths[number] += 1
                pool.start(member[1])
                if deaths[number] >= ATTEMPTS:
                    raise BenchError(
                        f"A worker died {ATTEMPTS} times in one place: {error}"
                    ) from None
                log.info("A worker died. Its work goes to another.")
                waiting.extendleft([(number, item)] * (number >= 0))
                continue
            pool.idle.append(member)
            if isinstance(output, _Refusal):
                raise output.error
            finished[number] = output
            while given in finished:
                yield finished.pop(given)
                given += 1
    finally:
        # Workers that are still busy rejoin the pool when they reply.
        pool.starting |= {reply: member for reply, (_, _, member) in running.items()}


@cache
def _pool(address: str) -> _Pool:
    return _Pool(address)


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    if not ray.is_initialized():
        try:
            _check_listening(address)
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise BenchError(
                f"No Ray cluster answers at {quoted(address)} ({error}). Start one with "
                "`ray start --head`, and give its HOST:PORT, or `auto` on one of its nodes."
            ) from None
    return ray


def _check_listening(address: str) -> None:
    """Ray itself keeps trying a wrong address for many minutes."""
    if address != "auto":
        parts = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=10).close()
