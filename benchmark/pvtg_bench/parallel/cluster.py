"""The parallel maps on Ray.

Models run in long-lived workers, one for each GPU, so that each loads them once. These reserve no
core, which leaves all the cores to the tasks that feed them.
"""

import os
import socket
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, islice
from typing import Any
from urllib.parse import urlsplit

from pvtg_bench.errors import BenchError, explaining_missing_extras, quoted
from pvtg_bench.files import home
from pvtg_bench.progress import log

CORES_PER_CPU_WORKER = 4
ATTEMPTS = 3
_AHEAD_PER_WORKER = 8


def _call(function: Callable[[Any], Any], item: Any, environment: dict[str, str]) -> Any:
    os.environ.update(environment)
    if os.path.isdir(environment["PWD"]):
        os.chdir(environment["PWD"])
    with explaining_missing_extras():
        return function(item)


class _Worker:
    def __init__(self, threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # Before torch is imported.

    def call(self, function: Callable[[Any], Any], item: Any, environment: dict[str, str]) -> Any:
        return _call(function, item, environment)


def worker_shapes(node: dict[str, float]) -> list[tuple[int, int]]:
    """GPUs and threads: one worker for each GPU, or without GPUs one for a few cores."""
    cores, gpus = int(node.get("CPU", 0)), int(node.get("GPU", 0))
    count = gpus or -(-cores // CORES_PER_CPU_WORKER)
    return [(min(gpus, 1), max(1, cores // count)) for _ in range(count)]


def cluster_map(
    function: Callable[[Any], Any], items: Iterable[Any], address: str, overlap: bool
) -> Iterator[Any]:
    """Results in order. Ray restarts a worker that dies, and gives it its item again."""
    ray, workers, environment = _connect(address), _workers(address), _environment()
    source, idle = enumerate(items), [*workers, *workers] if overlap else [*workers]
    running: dict[Any, tuple[Any, tuple[int, Any]]] = {}
    finished: dict[int, Any] = {}
    orphans: list[tuple[int, Any]] = []
    for number in count():
        while number not in finished:
            while idle and (orphans or len(finished) < _AHEAD_PER_WORKER * len(workers)):
                if not (entry := orphans.pop() if orphans else next(source, None)):
                    break
                worker = idle.pop()
                running[worker.call.remote(function, entry[1], environment)] = worker, entry
            if not running:
                if orphans or not workers:
                    raise BenchError(f"The cluster at {address} lost every node. Start one.")
                return
            (reply,), _ = ray.wait(list(running))
            worker, entry = running.pop(reply)
            try:
                finished[entry[0]] = _result(ray, reply)
                idle.append(worker)
            except ray.exceptions.ActorDiedError, ray.exceptions.ActorUnschedulableError:
                if worker in workers:
                    log.info("A node is gone. Its work goes to another.")
                    workers.remove(worker)
                orphans.append(entry)
        yield finished.pop(number)


def unordered_cluster_map(
    function: Callable[[Any], Any], items: Iterable[Any], address: str
) -> Iterator[Any]:
    """Ray places each item on a free core, and on another if its process or node dies."""
    ray, source, environment = _connect(address), iter(items), _environment()
    if not (cores := int(ray.cluster_resources().get("CPU", 0))):
        raise BenchError(f"The cluster at {address} has no CPU. Start a worker node.")
    task = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_call)
    pending = [task.remote(function, item, environment) for item in islice(source, 4 * cores)]
    try:
        while pending:
            (reply,), pending = ray.wait(pending)
            pending += [task.remote(function, item, environment) for item in islice(source, 1)]
            yield _result(ray, reply)
    finally:
        for reply in pending:
            ray.cancel(reply)


def _result(ray: Any, reply: Any) -> Any:
    try:
        return ray.get(reply)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, BenchError | OSError):
            raise error.cause from None
        raise
    except (ray.exceptions.ActorUnavailableError, ray.exceptions.WorkerCrashedError) as error:
        raise BenchError(f"A worker died {ATTEMPTS} times on one item: {error}") from None


def _environment() -> dict[str, str]:
    ours = {name: value for name, value in os.environ.items() if name.startswith("PVTG_BENCH_")}
    return ours | {"PVTG_BENCH_HOME": str(home()), "PWD": os.getcwd()}


@cache
def _workers(address: str) -> list[Any]:
    """Each is tied to its node, or it would wait for ever to restart once that node is gone."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    ray = _connect(address)
    nodes = [node for node in ray.nodes() if node["Alive"]]
    with_gpus = [node for node in nodes if node["Resources"].get("GPU")]
    actor = ray.remote(max_restarts=-1, max_task_retries=ATTEMPTS - 1, max_concurrency=2)(_Worker)
    workers = [
        actor.options(
            num_cpus=0,
            num_gpus=gpus,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
        ).remote(threads)
        for node in with_gpus or nodes
        for gpus, threads in worker_shapes(node["Resources"])
    ]
    if not workers:
        raise BenchError(f"The cluster at {address} has no CPU or GPU. Start a worker node.")
    return workers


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
