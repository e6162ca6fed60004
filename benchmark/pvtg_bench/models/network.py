"""A network that turns an image or a text into one vector, each distinct input only once."""

import gc
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.cache import Cache
from pvtg_bench.errors import BenchError
from pvtg_bench.images import CANONICAL_VERSION, ImageLike, Picture
from pvtg_bench.models.devices import device_name, exact_inference, in_batches, torch_device
from pvtg_bench.models.weights import Weights
from pvtg_bench.parallel import parallel_map
from pvtg_bench.progress import progress

if TYPE_CHECKING:
    import torch

Vectors = NDArray[np.float32]

_loaded: dict[tuple[object, Weights, str], Any] = {}
_loading = threading.RLock()


@dataclass(frozen=True)
class Tower:
    """A loaded network."""

    prepare: Callable[[Any], NDArray[Any]]
    """One canonical image to uint8 pixels, or one text to tokens. Runs on a side thread."""
    forward: Callable[[torch.Tensor], torch.Tensor]
    """A stack of prepared inputs, on the device, to one row each. Owns the normalisation."""
    batch_on_a_cpu: int = 16


@dataclass(frozen=True)
class Network:
    name: str
    weights: Weights
    load: Callable[[Weights, torch.device], Tower]
    version: int = 1
    """Raise it with any change to preprocessing or output: it is part of the cache key."""

    @property
    def cache(self) -> Cache:
        return Cache(self.name, self.weights.identity, self.version, CANONICAL_VERSION)

    def __call__(
        self, inputs: Sequence[ImageLike | str], device: str | None = None, *, store: bool = True
    ) -> Vectors:
        """One row for each image, or each text. No model loads if the cache has them all."""
        items = [item if isinstance(item, str) else Picture.of(item) for item in inputs]
        cache = self.cache
        rows = {item: cache.get(_key(item)) for item in dict.fromkeys(items)}
        if missing := [item for item, row in rows.items() if row is None]:
            tower, where = load_once(self.load, self.weights, device), torch_device(device)
            for item, vector in progress(passes(tower, missing, where), self.name, len(missing)):
                row = vector.cpu().numpy()
                if not np.isfinite(row).all():
                    raise BenchError(f"{self.name} gave a non-finite value for {item}.")
                rows[item] = row.tobytes()
                if store:
                    cache.put(_key(item), row.tobytes())
        content = bytearray().join(rows[item] or b"" for item in items)
        return np.frombuffer(content, np.float32).reshape(len(items), -1 if items else 0)


def passes(
    tower: Tower, items: Sequence[Any], device: torch.device
) -> Iterator[tuple[Any, torch.Tensor]]:
    """Each item with its output. Inputs of one shape share a batch, so nothing is padded."""
    import torch

    def prepare(item: Picture | str) -> tuple[Picture | str, NDArray[Any]]:
        return item, tower.prepare(item if isinstance(item, str) else item.canonical())

    def forward(batch: Sequence[tuple[Any, NDArray[Any]]]) -> list[tuple[Any, torch.Tensor]]:
        stack = torch.from_numpy(np.stack([array for _, array in batch])).to(device)
        with exact_inference():
            return list(zip([item for item, _ in batch], tower.forward(stack), strict=True))

    size = tower.batch_on_a_cpu if device.type == "cpu" else 64
    prepared = parallel_map(prepare, items, ahead=2 * size)
    for window in batched(prepared, 2 * size, strict=False):
        by_shape = defaultdict(list)
        for item, array in window:
            by_shape[array.shape].append((item, array))
        for group in by_shape.values():
            for outputs in in_batches(forward, group, size):
                yield from outputs


def load_once[Model](
    load: Callable[[Weights, torch.device], Model], weights: Weights, device: str | None
) -> Model:
    """A model stays loaded for the life of the process, or until `release_models`."""
    import torch

    where = torch_device(device)
    key = (load, weights, device_name(where) + f"\0{where}")
    with _loading:
        if key not in _loaded:
            # Building a network draws random numbers, which must not disturb a seeded run.
            with torch.random.fork_rng(devices=[]), _without_collecting():
                _loaded[key] = load(weights, where)
        model: Model = _loaded[key]
    return model


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A model's libraries make a million objects as they load, and next to no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def devices_in_use() -> set[str]:
    return {device.partition("\0")[0] for _, _, device in _loaded}


def release_models() -> None:
    """Free every loaded network, to make room for a large model."""
    import torch

    _loaded.clear()
    gc.collect()
    torch.cuda.empty_cache()


def _key(item: Picture | str) -> str:
    return item if isinstance(item, str) else item.digest
