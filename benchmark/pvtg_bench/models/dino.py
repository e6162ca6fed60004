"""DINOv2 base, whose pooled output measures structure in both protocols."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvtg_bench.models.network import Network, Tower
from pvtg_bench.models.pixels import IMAGENET, normalised, with_short_side
from pvtg_bench.models.pretrained import from_pretrained
from pvtg_bench.models.weights import Weights

if TYPE_CHECKING:
    import torch

WEIGHTS = Weights(
    "facebook/dinov2-base",
    sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
)


def _centre(image: Image.Image) -> NDArray[np.uint8]:
    pixels = np.asarray(with_short_side(image, 256))
    top, left = ((length - 224) // 2 for length in pixels.shape[:2])
    return pixels[top : top + 224, left : left + 224]


def _load(weights: Weights, device: torch.device) -> Tower:
    from transformers import Dinov2Model

    model = from_pretrained(Dinov2Model, weights.folder()).to(device)
    # Only the class token is pooled, so the last layer need not finish the others.
    model.encoder.layer[-1].mlp.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])
    return Tower(_centre, lambda pixels: model(normalised(pixels, IMAGENET)).pooler_output)


DINO = Network("dinov2-base", WEIGHTS, _load)
