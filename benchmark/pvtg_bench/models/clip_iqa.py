"""pyiqa's `clipiqa`: its CLIP RN50 at the image's own size, without position embedding.

We take the network from pyiqa rather than its metric class. That class encodes the prompts
again for every image, and imports a tokenizer that fails without the retired pkg_resources.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from pvtg_bench.models.clip import text_tower
from pvtg_bench.models.encoder import Encoder
from pvtg_bench.models.network import Network, Tower, load_once
from pvtg_bench.models.pixels import OPENAI, normalised
from pvtg_bench.models.weights import Weights

if TYPE_CHECKING:
    import torch

WEIGHTS = Weights(
    "timm/resnet50_clip.openai",
    sha256="da0baa37fb2211eee5729ab69ed587eb10d48f5b7076ceeed01552fc3d4cb4ee",
    revision="ec3d92cf63a5f9d591f0d611b736895966c73076",
    file="open_clip_model.safetensors",
    patterns=(),
)


def _load(weights: Weights, device: torch.device) -> Any:
    import torch
    from pyiqa.archs.clip_model import build_model
    from safetensors.torch import load_file

    model = build_model(load_file(weights.path())).float()
    return model.to(device, memory_format=torch.channels_last)


def _load_image_tower(weights: Weights, device: torch.device) -> Tower:
    model = load_once(_load, weights, str(device))
    return Tower(
        np.asarray,
        lambda pixels: model.encode_image(normalised(pixels, OPENAI), pos_embedding=False),
    )


def _load_text_tower(weights: Weights, device: torch.device) -> Tower:
    return text_tower(load_once(_load, weights, str(device)))


CLIP_IQA = Encoder(
    Network("clip-rn50-image", WEIGHTS, _load_image_tower),
    Network("clip-rn50-text", WEIGHTS, _load_text_tower),
)
