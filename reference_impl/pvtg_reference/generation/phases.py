"""Runs many thumbnails' steps together, one model at a time.

Each thumbnail is a coroutine that awaits its model calls. All that wait for the model now in
memory are served as one batch, for as long as any do, and only then does the other model get its
turn. So the algorithm is written for one query, while the large models are swapped a few times a
batch and equal calls meet. There are no threads and no event loop.
"""

import types
from collections.abc import Coroutine, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pvtg_bench import Failure
from pvtg_reference.generation.calls import CallFailed, Keyed, Usage

_WAITING = object()


class Model(Protocol):
    usage: Usage

    def ask(self, calls: Sequence[Any], /) -> list[Any]: ...


@dataclass(eq=False)
class Request:
    """Await it for the model's result. A failed call raises `CallFailed`."""

    model: Model
    call: Keyed
    result: Any = _WAITING

    def __await__(self) -> Generator[list[Request], None, Any]:
        while self.result is _WAITING:
            yield [self]
        if isinstance(self.result, Failure):
            raise CallFailed(self.result.reason)
        return self.result


@types.coroutine
def together[Result](
    steps: Iterable[Coroutine[Any, Any, Result]],
) -> Generator[Any, None, list[Result]]:
    """Await several steps side by side, so that their calls share a phase."""
    running, results = dict(enumerate(steps)), {}
    try:
        while running:
            waiting: list[Request] = []
            for number, step in list(running.items()):
                try:
                    waiting += step.send(None)
                except StopIteration as end:
                    results[number] = end.value
                    del running[number]
            if waiting:
                yield waiting
    finally:
        for step in running.values():
            step.close()
    return [results[number] for number in sorted(results)]


def in_phases[Result](steps: Iterable[Coroutine[Any, Any, Result]]) -> list[Result | Failure]:
    """The result of each coroutine. One whose call fails leaves the others running."""
    batch: Any = together(_or_failure(step) for step in steps)
    model = None
    while True:
        try:
            waiting: list[Request] = batch.send(None)
        except StopIteration as end:
            return list(end.value)
        if model is None or all(request.model is not model for request in waiting):
            model = waiting[0].model
        phase = [request for request in waiting if request.model is model]
        for request, result in zip(phase, model.ask([r.call for r in phase]), strict=True):
            request.result = result


async def _or_failure[Result](step: Coroutine[Any, Any, Result]) -> Result | Failure:
    try:
        return await step
    except CallFailed as error:
        return Failure(str(error))
