"""Adam with early stopping: seeded, resumable, and in mixed precision on CUDA."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from pvtg_bench import BenchError, Context
from pvtg_bench.files import digest
from pvtg_bench.models import exact_inference, in_batches, torch_device
from pvtg_bench.progress import log, progress
from pvtg_bench.tables import write_table
from pvtg_reference.training.batches import length_batches
from pvtg_reference.training.schedule import Schedule
from pvtg_reference.training.state import State
from pvtg_reference.training.storage import WEIGHTS, load_weights, write_tensors

CURVE = "curve.csv"
UNFINISHED = "unfinished.safetensors"
SECONDS_BETWEEN_SAVES = 10.0


@dataclass(frozen=True)
class Task[Model: nn.Module]:
    build: Callable[[], Model]
    """A fresh network. It is called under the seed, and then moved to the device."""
    lengths: Sequence[int]
    """The length of each training item; all 1 where items are alike in size."""
    loss: Callable[[Model, Sequence[int]], Tensor]
    """One loss for each of the numbered items. Randomness must come from torch's own seed."""
    validate: Callable[[Model], float] | None = None
    """Higher is better. Without it, training takes every epoch and keeps the last."""


def train[Model: nn.Module](
    task: Task[Model], schedule: Schedule, context: Context, folder: Path
) -> Model:
    """Return the best network, and leave its weights and the learning curve in `folder`.

    After a kill, the same call goes on from the last save, and ends with the same weights.
    """
    device = torch_device(context.device)
    run = digest(schedule, context.seed, list(task.lengths))
    with _repeatable(context.seed, device):
        state = State(model := task.build().to(device), schedule, device)
        if state.resume(folder / UNFINISHED, run):
            log.info("Training goes on from epoch %d.", len(state.position.curve) + 1)
        saved = time.monotonic()
        while not _finished(state, schedule):
            for batch in _rest_of_epoch(task, schedule, context.seed, state):
                state.position.loss += _step(task, model.train(), batch, schedule, state)
                state.position.steps += 1
                if time.monotonic() - saved >= SECONDS_BETWEEN_SAVES:
                    state.save(folder / UNFINISHED, run)
                    saved = time.monotonic()
            with exact_inference():
                validation = float(task.validate(model.eval())) if task.validate else None
            state.end_epoch(state.position.loss / len(task.lengths), validation)
            _report(state, folder)
    write_tensors(folder / WEIGHTS, state.best, epoch=state.position.best_epoch)
    (folder / UNFINISHED).unlink(missing_ok=True)
    log.info("Kept the weights of epoch %d.", state.position.best_epoch)
    return load_weights(model, folder)


def _finished(state: State, schedule: Schedule) -> bool:
    done = len(state.position.curve)
    return done >= schedule.epochs or done - state.position.best_epoch >= schedule.patience


def _rest_of_epoch[Model: nn.Module](
    task: Task[Model], schedule: Schedule, seed: int, state: State
) -> Iterator[list[int]]:
    epoch = len(state.position.curve) + 1
    budget = schedule.batch_size * float(np.mean(task.lengths))
    batches = length_batches(task.lengths, budget, np.random.default_rng([seed, epoch]))
    return progress(batches[state.position.steps :], f"Epoch {epoch}")


def _step[Model: nn.Module](
    task: Task[Model], model: Model, batch: list[int], schedule: Schedule, state: State
) -> float:
    """Learn from one batch, in parts if the GPU cannot hold it. Returns its summed loss."""
    # bfloat16 has float32's range, so no loss scaling is needed. Older GPUs stay in float32.
    mixed = state.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def differentiate(part: Sequence[int]) -> tuple[float, Sequence[Tensor | None]]:
        with torch.autocast(state.device.type, torch.bfloat16, enabled=mixed):
            loss = task.loss(model, part).float().sum()
        # A fixed divisor gives each item the same weight in a full batch as in a sparse one.
        # And unlike `backward`, `grad` leaves nothing behind when it runs out of memory.
        found = torch.autograd.grad(loss / schedule.batch_size, state.parameters, allow_unused=True)
        return loss.item(), found

    total = 0.0
    for loss, gradients in in_batches(differentiate, batch, len(batch)):
        total += loss
        for parameter, gradient in zip(state.parameters, gradients, strict=True):
            if gradient is not None and parameter.grad is not None:
                parameter.grad += gradient
            elif gradient is not None:
                # The fused optimiser reads memory in order, so the layouts must match.
                parameter.grad = torch.empty_like(parameter).copy_(gradient)
    if not math.isfinite(total):
        raise BenchError("Training diverged: the loss is not finite. Lower the learning_rate.")
    state.optimizer.step()
    state.optimizer.zero_grad()
    return total


def _report(state: State, folder: Path) -> None:
    write_table(folder / CURVE, pl.DataFrame(msgspec.to_builtins(state.position.curve)))
    last = state.position.curve[-1]
    validation = "" if last.validation is None else f", validation {last.validation:.4f}"
    log.info("Epoch %d: loss %.4g%s", last.epoch, last.loss, validation)


@contextmanager
def _repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch, and give the caller's random state and choice of kernels back afterwards."""
    on_cuda = device.type == "cuda"
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count()) if on_cuda else []):
        torch.manual_seed(seed)
        if not on_cuda:
            yield
            return
        # Older versions of torch refuse a matrix product in deterministic mode without this.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        # With warn_only, attention would keep its non-deterministic backward pass.
        torch.use_deterministic_algorithms(True)
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)
