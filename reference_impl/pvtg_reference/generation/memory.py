"""Taking turns on a device: the paper's two models do not fit on one 80 GB card together."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pvtg_bench.models import release_models

if TYPE_CHECKING:
    import torch

_ACTIVATIONS = 12 << 30
_LARGE = 4 << 30


def make_room(folder: Path, device: torch.device) -> bool:
    """Unload other models if the one in `folder` needs their memory. Returns whether it fits."""
    import torch

    size = sum(file.stat().st_size for file in folder.rglob("*.safetensors"))

    def fits() -> bool:
        return device.type == "cuda" and size + _ACTIVATIONS < torch.cuda.mem_get_info(device)[0]

    if size < _LARGE or fits():
        return True
    release_models()
    return device.type != "cuda" or fits()
