"""The steps that the models' published preprocessing is made of."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

if TYPE_CHECKING:
    import torch

Statistics = tuple[tuple[float, float, float], tuple[float, float, float]]
IMAGENET: Statistics = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
OPENAI: Statistics = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
SYMMETRIC: Statistics = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)


def squashed(image: Image.Image, side: int) -> NDArray[np.uint8]:
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))


def with_short_side(image: Image.Image, side: int) -> Image.Image:
    width, height = (int(side * length / min(image.size)) for length in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)


def normalised(pixels: torch.Tensor, statistics: Statistics) -> torch.Tensor:
    """uint8 (batch, height, width, 3) to float (batch, 3, height, width), channels last."""
    scaled = pixels / 255
    mean, deviation = (scaled.new_tensor(values) for values in statistics)
    return ((scaled - mean) / deviation).permute(0, 3, 1, 2)
