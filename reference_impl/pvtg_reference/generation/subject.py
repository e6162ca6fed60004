"""Where the subject of a frame is, from DINOv2.

The class token's attention says roughly where to look, and the frame's border shows what the
background looks like. Both are spread over patches with similar features. The map is too
coarse to cut along, so it only ever places things.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvtg_bench.images import ImageLike, Picture
from pvtg_bench.models import Network, Tower, Weights, from_pretrained
from pvtg_bench.models.pixels import IMAGENET, normalised
from pvtg_bench.video.still import Still, saliency
from pvtg_reference.generation.calls import remembered
from pvtg_reference.generation.pictures import StillPicture, opened

if TYPE_CHECKING:
    import torch

Mask = NDArray[np.float32]
WEIGHTS = Weights(
    "facebook/dinov2-small",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
)
_PATCH, _PATCHES, _GRID = 14, 360, 64
_CONCENTRATED = 0.75


def subject_mask(image: ImageLike, device: str | None = None) -> Mask:
    """From 0 (background) to 1 (subject), on a square grid that spans the image."""
    grid = SUBJECT([image], device).reshape(_GRID, _GRID)
    return np.asarray(((grid - 0.25) / 0.35).clip(0, 1))


def still_of(picture: Picture, device: str | None = None) -> Still:
    """A picture at its own size, with its subject and faces."""
    return picture.still if isinstance(picture, StillPicture) else _found(picture, device)


def has_one_subject(still: Still) -> bool:
    """False for a landscape, a crowd or a texture, whose interest is spread over the frame."""
    window = still.window(1, 1.1)
    return bool(len(still.faces)) or bool(still.subject.under(window) > _CONCENTRATED)


@remembered(48)
def _found(picture: Picture, device: str | None) -> Still:
    # The network attends to one thing, and often misses the person beside it.
    plain = saliency(picture.canonical().resize((_GRID, _GRID), Image.Resampling.BOX))
    return Still.of(opened(picture), np.maximum(subject_mask(picture, device), 0.8 * plain))


def _whole_patches(image: Image.Image) -> NDArray[np.uint8]:
    scale = (_PATCHES / (image.width * image.height)) ** 0.5
    width, height = (_PATCH * max(3, round(side * scale)) for side in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))


def _load(weights: Weights, device: torch.device) -> Tower:
    import torch
    from transformers import Dinov2Model

    model = from_pretrained(Dinov2Model, weights.folder(), attn_implementation="eager").to(device)

    def one(pixels: torch.Tensor) -> torch.Tensor:
        output = model(normalised(pixels[None], IMAGENET), output_attentions=True)
        shape = pixels.shape[0] // _PATCH, pixels.shape[1] // _PATCH
        attention = output.attentions[-1][0, :, 0, 1:].mean(0)
        grid = _subject_patches(output.last_hidden_state[0, 1:], attention, shape)
        return torch.nn.functional.interpolate(grid[None, None], _GRID, mode="bilinear").flatten()

    return Tower(_whole_patches, lambda stack: torch.stack([one(pixels) for pixels in stack]))


def _subject_patches(
    features: torch.Tensor, attention: torch.Tensor, shape: tuple[int, int]
) -> torch.Tensor:
    import torch

    features = torch.nn.functional.normalize(features - features.mean(0))
    alike = (features @ features.T / 0.12).softmax(1)
    # Subjects often rest on the lower edge, so only the other three count as background.
    border = attention.new_zeros(shape)
    border[0] = border[:, 0] = border[:, -1] = 1
    # A few patches draw attention whatever they show, hence the cap.
    interest = attention.clamp(max=attention.quantile(0.95)).sqrt()
    outside = border.flatten()
    for _ in range(3):
        interest, outside = alike @ interest, alike @ outside
    score = (interest - interest.min()) / (interest.max() - interest.min() + 1e-9)
    score = score * (1 - 2.5 * outside).clamp(min=0.2)
    return (score / score.quantile(0.98).clamp(min=1e-6)).clamp(max=1).reshape(shape)


SUBJECT = Network("subject-mask", WEIGHTS, _load, version=2)
