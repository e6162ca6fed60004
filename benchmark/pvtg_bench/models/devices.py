"""Choosing a device, and fitting batches into its memory."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.progress import log

if TYPE_CHECKING:
    import torch

_precisions: list[list[str]] = []
_precision_lock = threading.Lock()


def torch_device(name: str | None) -> torch.device:
    """By default CUDA where there is a GPU. One that torch cannot use is an error."""
    import torch

    is_default = name in (None, "auto")
    if is_default and not torch.cuda.is_available() and not _has_nvidia_gpu():
        return torch.device("cpu")
    try:
        device = torch.device("cuda" if is_default else str(name))
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0][:200]
        if is_default:
            raise BenchError(
                f"This machine has a GPU, but torch {torch.__version__} cannot use it ({reason}). "
                "Update the driver, install a torch that suits it, or give --device cpu."
            ) from None
        raise BenchError(
            f"The device {quoted(name)} is not available here ({reason}). Use --device cpu."
        ) from None
    return device


@cache
def _has_nvidia_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout


def device_description(device: torch.device) -> str:
    import torch

    if device.type != "cuda":
        return f"the {device.type.upper()}"
    return f"{device_name(device)}, with {torch.cuda.mem_get_info(device)[0] / 1e9:.0f} GB free"


@contextmanager
def fitting_on_the_gpu(what: str) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError:
        raise BenchError(
            f"The GPU has too little free memory for {what}. Free it, or use --device cpu."
        ) from None


def device_name(device: torch.device) -> str:
    import torch

    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


@contextmanager
def exact_inference() -> Iterator[None]:
    """Full float32, whatever the caller's training loop has switched on."""
    import torch

    from pvtg_bench.models.onednn import FastLinear

    with (
        _full_precision(),
        torch.inference_mode(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
        FastLinear(),
    ):
        yield


@contextmanager
def _full_precision() -> Iterator[None]:
    """The setting belongs to the whole process, so the last thread to leave restores it."""
    import torch

    backends = (torch.backends.cuda.matmul, torch.backends.cudnn.conv)  # type: ignore[attr-defined]
    with _precision_lock:
        _precisions.append([backend.fp32_precision for backend in backends])
        for backend in backends:
            backend.fp32_precision = "ieee"
    try:
        yield
    finally:
        with _precision_lock:
            for backend, precision in zip(backends, _precisions.pop(), strict=True):
                backend.fp32_precision = precision


def in_batches[Item, Output](
    function: Callable[[Sequence[Item]], Output], items: Sequence[Item], size: int
) -> Iterator[Output]:
    """`function` of each batch. When the GPU runs out of memory, halve the batch and go on."""
    import torch

    done = 0
    while done < len(items):
        batch = items[done : done + size]
        try:
            output = function(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise BenchError(
                    "The GPU has too little free memory for even one item. "
                    "Free it, or use --device cpu."
                ) from None
        else:
            done += len(batch)
            yield output
            continue
        # Outside the handler, whose traceback holds the failed batch's tensors.
        size = len(batch) // 2
        torch.cuda.empty_cache()
        log.info("The GPU ran out of memory; going on with batches of %d.", size)
