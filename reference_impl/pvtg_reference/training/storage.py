"""Tensors on disk as safetensors, each file with a small JSON header. Nothing is pickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from pvtg_bench import BenchError
from pvtg_bench.documents import FORMAT
from pvtg_bench.files import write_atomic

WEIGHTS = "weights.safetensors"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **header: object) -> None:
    # One entry, because safetensors writes several in an order that changes from run to run.
    metadata = {"pvtg_bench": json.dumps({"format": FORMAT, **header})}
    packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
    write_atomic(path, safetensors.torch.save(packed, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["pvtg_bench"])
            if header["format"] != FORMAT:
                raise BenchError(f"{path} has format {header['format']}. Upgrade pvtg-bench.")
            return file.get_tensors(), header
    except FileNotFoundError, SafetensorError, KeyError, ValueError:
        raise BenchError(f"{path} is missing or damaged. Train again.") from None


def load_weights[Model: nn.Module](model: Model, folder: Path) -> Model:
    """Give `model` the weights that `train` left in `folder`, and set it to evaluate."""
    try:
        model.load_state_dict(read_tensors(folder / WEIGHTS)[0])
    except RuntimeError:
        raise BenchError(
            f"{folder / WEIGHTS} is of a network of another shape. "
            "Leave out the settings that change it, or train again."
        ) from None
    return model.eval()
