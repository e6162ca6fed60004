"""Where the subject of a frame is, from DINOv2 alone.

The class token's attention says roughly where to look, and the frame's border shows what the
background looks like. Both are spread over patches with similar features. Colour then settles
the outline, which patches are too coarse for, and a guided filter snaps it to the image's edges.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.special import expit

from pvtg_bench.images import ImageLike, Picture, with_long_side
from pvtg_bench.models import Network, Tower, Weights, from_pretrained
from pvtg_bench.models.pixels import IMAGENET, normalised

if TYPE_CHECKING:
    import torch

Mask = NDArray[np.float32]
WEIGHTS = Weights(
    "facebook/dinov2-small",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
)
_PATCH, _PATCHES, _GRID = 14, 720, 64


def subject_masks(images: Sequence[ImageLike], device: str | None = None) -> list[Mask]:
    """For each image, 0 (background) to 1 (subject), in the shape of its canonical form."""
    pictures = [Picture.of(image) for image in images]
    coarse = SUBJECT(pictures, device).reshape(-1, _GRID, _GRID)
    return [_refined(grid, p.canonical()) for grid, p in zip(coarse, pictures, strict=True)]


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


def _refined(grid: Mask, image: Image.Image) -> Mask:
    half = with_long_side(image, max(image.size) // 2)
    rough = np.asarray(Image.fromarray(grid).resize(half.size, Image.Resampling.BICUBIC))
    tight = _snapped(_by_colour(_main_regions(rough), np.asarray(half)), half, image)
    # Where many patches are undecided there is no clear subject, and a crisp outline would lie.
    doubt = np.clip((((rough > 0.36) & (rough < 0.55)).mean() - 0.12) / 0.2, 0, 1)
    loose = ndimage.gaussian_filter(np.clip((rough - 0.22) / 0.22, 0, 1), 7) * np.float32(doubt)
    return np.maximum(tight, _enlarged(loose, image))


def _main_regions(rough: Mask) -> NDArray[np.bool_]:
    """The heaviest regions of likely patches, without their small holes."""
    regions, _ = ndimage.label(rough > 0.36)
    weights = np.bincount(regions.ravel(), rough.ravel() ** 2)
    weights[0] = 0
    inside = (weights > 0.2 * weights.max())[regions]
    gaps, _ = ndimage.label(~inside)
    filled: NDArray[np.bool_] = inside | (np.bincount(gaps.ravel()) < 0.01 * inside.size)[gaps]
    return filled


def _by_colour(inside: NDArray[np.bool_], pixels: NDArray[np.uint8]) -> Mask:
    """Near the outline, each pixel joins the side where its colour is commoner."""
    if inside.all() or not inside.any():
        return inside.astype(np.float32)
    depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
    colours = (pixels // 16).astype(int) @ [256, 16, 1]

    def density(weights: Mask) -> Mask:
        counts = np.bincount(colours.ravel(), weights.ravel(), 4096).reshape(16, 16, 16)
        shares: Mask = ndimage.gaussian_filter(counts, 0.5).ravel() / (counts.sum() + 1e-6)
        return np.asarray(shares[colours] + 1e-4)

    prior = (depth - 2) / 2.5
    chance: Mask = expit(prior)
    for _ in range(3):
        evidence = np.log(density(chance) / density((1 - chance) * (depth > -16))).clip(-4, 4)
        chance = expit(prior + 1.3 * ndimage.gaussian_filter(evidence, 1))
    return np.asarray(chance, np.float32)


def _enlarged(values: Mask, image: Image.Image) -> Mask:
    return np.asarray(Image.fromarray(values).resize(image.size, Image.Resampling.BILINEAR))


def _snapped(chance: Mask, half: Image.Image, image: Image.Image) -> Mask:
    """A guided filter (He et al. 2010), fitted at half size, and then a soft threshold."""
    guide, mask = np.asarray(half, np.float32) / 255, chance[..., None]

    def mean(values: NDArray[np.floating]) -> Mask:
        blurred: Mask = ndimage.uniform_filter(values, 9, axes=(0, 1))
        return blurred

    colour, level = mean(guide), mean(mask)
    spread = mean(guide[..., None] * guide[..., None, :]) - colour[..., None] * colour[..., None, :]
    together = mean(guide * mask) - colour * level
    slope = np.linalg.solve(spread + 4e-4 * np.eye(3, dtype=np.float32), together[..., None])[
        ..., 0
    ]
    fit = mean(np.dstack([slope, level[..., 0] - (slope * colour).sum(-1)]))
    full = np.dstack([_enlarged(fit[..., i], image) for i in range(4)])
    snapped = (full[..., :3] * np.asarray(image, np.float32) / 255).sum(-1) + full[..., 3]
    result: Mask = np.clip((snapped - 0.25) / 0.5, 0, 1).astype(np.float32)
    return result


SUBJECT = Network("subject-mask", WEIGHTS, _load)
