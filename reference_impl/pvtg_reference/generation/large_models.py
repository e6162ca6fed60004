"""Room for large models on the disk and the GPU, and which revision of each was used.

The paper's two do not fit on one 80 GB card together, so they take turns.
"""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pvtg_bench import BenchError
from pvtg_bench.models import Weights, release_models
from pvtg_bench.models.weights import FOLDER_VARIABLE

if TYPE_CHECKING:
    import torch

_ACTIVATIONS = 12 << 30
_LEAST_SPARE = 4 << 30
_LARGE = 4 << 30


class _File(NamedTuple):
    name: Path
    size: int
    missing: bool = False


def revision(weights: Weights) -> str:
    """The commit on the Hub, or else a digest of the files, whose place is not for publishing."""
    folder = weights.folder()
    if folder.parent.name == "snapshots":
        return f"{weights.repository}@{folder.name}"
    return f"{weights.repository}, own files {weights.identity[:16]}"


def is_own(weights: Weights) -> bool:
    """Whether they come from the user's own folder of models."""
    own = os.environ.get(FOLDER_VARIABLE)
    return bool(own and (Path(own).expanduser() / weights.repository).is_dir())


def check_room(models: Sequence[Weights], device: torch.device) -> None:
    """Refuse weights that cannot be had, or cannot fit, before any is downloaded."""
    import torch

    check_disk(models)
    for weights in models if device.type == "cuda" else ():
        # A pipeline's parts, each in its folder, can take turns too.
        parts: Counter[Path] = Counter()
        for file in _files(weights):
            if file.name.suffix == ".safetensors":
                parts[file.name.parent] += file.size
        needed = max(parts.values(), default=0) + _LEAST_SPARE
        free = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
        if needed > _LARGE + _LEAST_SPARE and needed > free:
            raise _too_large(weights, f"needs {_gb(needed)} of GPU memory, and {_gb(free)} is free")


def check_disk(models: Sequence[Weights]) -> None:
    needed = sum(file.size for weights in models for file in _files(weights) if file.missing)
    if not needed:
        return
    from huggingface_hub import constants

    cache = Path(constants.HF_HUB_CACHE)
    free = shutil.disk_usage(next(f for f in (cache, *cache.parents) if f.exists())).free
    if needed > free:
        raise BenchError(
            f"{' and '.join(weights.repository for weights in models)}: {_gb(needed)} must be "
            f"downloaded, and {cache} has {_gb(free)} free. Set HF_HOME to a larger disk."
        )


@contextmanager
def loading(weights: Weights, device: torch.device) -> Iterator[bool]:
    """Unloads other models if this one needs their memory, and says whether it fits.

    Running out of memory here ends the run: every later call would load it again, and fail.
    """
    import torch

    size = sum(file.stat().st_size for file in weights.folder().rglob("*.safetensors"))

    def fits() -> bool:
        return device.type == "cuda" and size + _ACTIVATIONS < torch.cuda.mem_get_info(device)[0]

    if size >= _LARGE and not fits():
        release_models()
    try:
        yield size < _LARGE or device.type != "cuda" or fits()
    except torch.OutOfMemoryError:
        raise _too_large(weights, "ran out of GPU memory while loading") from None


def _files(weights: Weights) -> list[_File]:
    from huggingface_hub import snapshot_download

    if not (weights.sha256 or is_own(weights)):
        # Without the Hub, `folder` finds an earlier download or says what to do.
        with suppress(Exception):
            wanted = [weights.file, *weights.patterns]
            listed = snapshot_download(
                weights.repository, revision=weights.revision, allow_patterns=wanted, dry_run=True
            )
            return [_File(Path(f.filename), f.file_size or 0, f.will_download) for f in listed]
    return [_File(file, file.stat().st_size) for file in weights.folder().rglob("*.safetensors")]


def _too_large(weights: Weights, reason: str) -> BenchError:
    return BenchError(
        f"{weights.repository} {reason}. Stop what else uses this GPU, such as a model server, "
        "or name another with --device. Finished calls are kept."
    )


def _gb(size: int) -> str:
    return f"{size / 1e9:.0f} GB"
