"""Everything that changes in training, so that a killed run goes on as if it had not stopped."""

from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn

from pvtg_bench import BenchError
from pvtg_reference.training.schedule import Schedule
from pvtg_reference.training.storage import read_tensors, write_tensors


class Epoch(msgspec.Struct):
    """A row of the learning curve."""

    epoch: int
    loss: float
    validation: float | None


class Position(msgspec.Struct):
    curve: list[Epoch] = []
    best_epoch: int = 0
    steps: int = 0
    """Taken so far in the unfinished epoch."""
    loss: float = 0.0
    """Summed over those steps."""


class State:
    def __init__(self, model: nn.Module, schedule: Schedule, device: torch.device) -> None:
        self.model, self.device = model, device
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.AdamW(
            self.parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        self.position = Position()
        self.best: dict[str, Tensor] = {}

    def end_epoch(self, loss: float, validation: float | None) -> None:
        """Extend the curve. Keep the best weights, or with no validation the latest."""
        curve, best_epoch = self.position.curve, self.position.best_epoch
        record = curve[best_epoch - 1].validation if curve else None
        curve.append(Epoch(len(curve) + 1, loss, validation))
        if validation is None or record is None or validation > record:
            self.best, best_epoch = self._weights(), len(curve)
        self.position = Position(curve, best_epoch)

    def save(self, path: Path, run: str) -> None:
        groups = {
            "model": self._weights(),
            "best": self.best,
            "random": {name: generator.get_state() for name, generator in self._generators()},
            **self.optimizer.state_dict()["state"],
        }
        tensors = {f"{group}/{name}": t for group in groups for name, t in groups[group].items()}
        write_tensors(path, tensors, run=run, position=msgspec.to_builtins(self.position))

    def resume(self, path: Path, run: str) -> bool:
        """Take up what `save` left, if that was for the same run."""
        try:
            tensors, header = read_tensors(path)
        except BenchError:  # Starting afresh ends with the same weights.
            return False
        if header["run"] != run:
            return False
        groups: dict[str, dict[str, Tensor]] = {"model": {}, "best": {}}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.model.load_state_dict(groups["model"])
        self.best = groups["best"]
        moments = {int(group): values for group, values in groups.items() if group.isdigit()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        for name, generator in self._generators():
            generator.set_state(groups["random"].get(name, generator.get_state()))
        self.position = msgspec.convert(header["position"], Position)
        return True

    def _weights(self) -> dict[str, Tensor]:
        return {name: t.to("cpu", copy=True) for name, t in self.model.state_dict().items()}

    def _generators(self) -> list[tuple[str, torch.Generator]]:
        generators = [("cpu", torch.default_generator)]
        if self.device.type == "cuda":
            index = torch.cuda.current_device() if self.device.index is None else self.device.index
            generators.append(("cuda", torch.cuda.default_generators[index]))
        return generators
