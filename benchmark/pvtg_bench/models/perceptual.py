"""LPIPS v0.1, with one pass for each image rather than two for each pair.

LPIPS is a weighted squared difference of unit-length features, averaged over positions. With
the square roots of the weights folded into the features, it is a plain squared distance.
"""

import struct
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.cache import Cache
from pvtg_bench.errors import BenchError
from pvtg_bench.images import CANONICAL_VERSION, Picture
from pvtg_bench.models.devices import exact_inference, torch_device
from pvtg_bench.models.network import Tower, load_once, passes
from pvtg_bench.models.pixels import SYMMETRIC, normalised, squashed
from pvtg_bench.models.weights import Weights

if TYPE_CHECKING:
    import torch

SIDE = 256
REFERENCES_IN_MEMORY = 48  # VGG's features take 32 MB an image.
_PIECE = 1 << 19  # Features that stay in the processor's cache while they meet every partner.
Pair = tuple[Picture, Picture]

VGG16 = Weights(
    "timm/vgg16.tv_in1k",
    sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    patterns=(),
)
ALEXNET = Weights(
    "torchvision/alexnet",
    sha256="7be5be79",
    file="alexnet-owt-7be5be79.pth",
    url="https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
)


@dataclass(frozen=True)
class Perceptual:
    name: str
    weights: Weights
    load: Callable[[Weights, torch.device], Tower]
    version: int = 1

    def distances(self, pairs: Sequence[Pair], device: str | None = None) -> NDArray[np.float64]:
        """The distance of each (image, reference) pair. References are what stays in memory."""
        cache = Cache(self.name, self.weights.identity, self.version, CANONICAL_VERSION)
        found = {pair: _pack(0) if pair[0] == pair[1] else cache.get(_key(pair)) for pair in pairs}
        if missing := [pair for pair, value in found.items() if value is None]:
            tower = load_once(self.load, self.weights, device)
            for pair, distance in _measure(tower, missing, torch_device(device)):
                if not np.isfinite(distance):
                    raise BenchError(f"{self.name} gave a non-finite value for {pair[0]}.")
                found[pair] = _pack(distance)
                cache.put(_key(pair), _pack(distance))
        return np.frombuffer(b"".join(found[pair] or b"" for pair in pairs), np.float64)


def _measure(tower: Tower, pairs: list[Pair], device: torch.device) -> Iterator[tuple[Pair, float]]:
    references = list(dict.fromkeys(reference for _, reference in pairs))
    for first in range(0, len(references), REFERENCES_IN_MEMORY):
        held = dict(passes(tower, references[first : first + REFERENCES_IN_MEMORY], device))
        partners = defaultdict(list)
        for image, reference in pairs:
            if reference in held:
                partners[image].append(reference)
        known = [(image, held[image]) for image in partners if image in held]
        fresh = passes(tower, [image for image in partners if image not in held], device)
        for source in (known, fresh):
            for image, features in source:
                values = _squared_distances(features, [held[other] for other in partners[image]])
                yield from zip([(image, other) for other in partners[image]], values, strict=True)


def _squared_distances(features: torch.Tensor, others: list[torch.Tensor]) -> list[float]:
    import torch

    with exact_inference():
        size = _PIECE if features.is_cpu else len(features)
        sums = features.new_zeros(len(others), dtype=torch.float64)
        for piece, *theirs in zip(*(row.split(size) for row in (features, *others)), strict=True):
            sums += torch.stack([(piece - other).square_().sum() for other in theirs])
        return sums.tolist()


def _tower(trunk: str, state: dict[str, Any], device: torch.device) -> Tower:
    import lpips
    import torch

    with warnings.catch_warnings(), torch.device("meta"):
        warnings.simplefilter("ignore")  # lpips calls torchvision with an outdated argument.
        model = lpips.LPIPS(net=trunk, pnet_rand=True, pretrained=False, verbose=False)
    # lpips cuts torchvision's `features` into slices, whose layers keep their numbers.
    layers = {key: state["features." + key.partition(".")[2]] for key in model.net.state_dict()}
    model.net.load_state_dict(layers, assign=True)
    net = model.net.to(device, memory_format=torch.channels_last)
    scaling = lpips.ScalingLayer().to(device)
    # Torch reads this old format only as a full pickle. It comes with lpips, as its code does.
    file = f"{lpips.__path__[0]}/weights/v0.1/{trunk}.pth"
    calibration = torch.load(file, map_location=device, weights_only=False)
    roots = [calibration[f"lin{layer}.model.1.weight"].flatten().sqrt() for layer in range(5)]

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        rows = []
        for activations, root in zip(
            net(scaling(normalised(pixels, SYMMETRIC))), roots, strict=True
        ):
            features = activations.permute(0, 2, 3, 1).flatten(1, 2)
            lengths = torch.linalg.vector_norm(features, dim=2, keepdim=True) + 1e-10
            features.div_(lengths).mul_(root / features.shape[1] ** 0.5)
            rows.append(features.flatten(1))
        return torch.cat(rows, dim=1)

    # One image's activations fit in the processor's cache.
    return Tower(lambda image: squashed(image, SIDE), forward, batch_on_a_cpu=1)


def _load_vgg(weights: Weights, device: torch.device) -> Tower:
    from safetensors.torch import load_file

    return _tower("vgg", load_file(weights.path()), device)


def _load_alex(weights: Weights, device: torch.device) -> Tower:
    import torch

    return _tower("alex", torch.load(weights.path(), map_location="cpu", weights_only=True), device)


def _key(pair: Pair) -> str:
    return " ".join(sorted(picture.digest for picture in pair))


def _pack(distance: float) -> bytes:
    return struct.pack("d", distance)


LPIPS_VGG = Perceptual("lpips-vgg", VGG16, _load_vgg)
LPIPS_ALEX = Perceptual("lpips-alex", ALEXNET, _load_alex)
