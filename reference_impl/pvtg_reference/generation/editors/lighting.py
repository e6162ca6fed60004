"""Light and colour, on float RGB pixels from 0 to 1. A mask has one channel.

Radii are in 640ths of the long side, so that an edit looks the same at every size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pvtg_reference.generation.plan import Colour

Pixels = NDArray[Any]

# Shadow, middle and highlight of each colour's grade.
PALETTES: dict[Colour, tuple[tuple[int, int, int], ...]] = {
    "gold": ((46, 14, 30), (232, 122, 28), (255, 236, 170)),
    "red": ((36, 6, 26), (214, 48, 52), (255, 208, 150)),
    "pink": ((40, 10, 62), (226, 66, 140), (255, 214, 196)),
    "purple": ((16, 10, 58), (128, 62, 206), (255, 196, 226)),
    "blue": ((6, 14, 56), (24, 116, 214), (184, 240, 255)),
    "green": ((4, 30, 42), (18, 158, 128), (226, 255, 190)),
}


def as_pixels(image: Image.Image) -> Pixels:
    return np.asarray(image, np.float32) / 255


def as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(np.rint(pixels.clip(0, 1) * 255).astype(np.uint8))


def brightness(pixels: Pixels) -> Pixels:
    return pixels @ np.array([[0.299], [0.587], [0.114]], np.float32)


def mixed(under: Any, over: Any, share: Any) -> Pixels:
    result: Pixels = under + (over - under) * share
    return result


def blurred(pixels: Pixels, radius: float) -> Pixels:
    """Nearly Gaussian, at a cost that does not grow with the radius."""
    for _ in range(3):
        pixels = ndimage.uniform_filter(pixels, 2 * round(radius * _unit(pixels)) + 1, axes=(0, 1))
    return pixels


def brightened(pixels: Pixels, mask: Pixels) -> Pixels:
    """Use the whole tonal range, expose for the subject, and lift the duller colours."""
    dark = min(float(np.quantile(brightness(pixels), 0.005)), 0.2) * 0.6
    light = float(np.quantile(pixels, 0.997))
    pixels = ((pixels - dark) / max(light - dark, 0.5)).clip(0, 1)
    grey = brightness(pixels).clip(1e-3, 1)
    level = np.average(grey, weights=mask + 0.1).clip(0.02, 0.9)
    gamma = float(np.clip(np.log(0.54) / np.log(level), 0.62, 0.95) ** 0.8)
    lifted = grey**gamma
    lifted = mixed(lifted, lifted**2 * (3 - 2 * lifted), 0.2)
    chroma = (pixels - grey) * (lifted / grey).clip(0, 2.5) ** 0.6
    dullness = (1 - 1.8 * np.ptp(chroma, axis=-1, keepdims=True)).clip(0, 1)
    return _clipped(lifted + chroma * (1 + 0.3 * dullness))


def sharpened(pixels: Pixels, mask: Pixels) -> Pixels:
    grey = brightness(pixels)
    fine = grey - ndimage.gaussian_filter(grey, 1.2 * _unit(pixels), axes=(0, 1))
    broad = grey - blurred(grey, 9)
    return _clipped(pixels + mask * (0.8 * fine.clip(-0.06, 0.06) + 0.18 * broad.clip(-0.15, 0.15)))


def defocused(pixels: Pixels, mask: Pixels, radius: float) -> Pixels:
    """Blur that deepens away from the subject, which hides the mask's errors and leaves no halo."""
    mask = np.maximum(mask, (2 * blurred(mask, 2)).clip(0, 1))  # Hair and edges stay sharp.
    weights = (1.001 - mask) * (0.3 + brightness(pixels) ** 2)  # A lens spreads highlights most.
    nearness = np.maximum(mask, (2 * blurred(mask, 14)).clip(0, 1))
    result = pixels
    for size, share in (radius / 2.5, 1 - mask), (radius, 1 - nearness):
        result = mixed(result, blurred(pixels * weights, size) / blurred(weights, size), share)
    return result


def dimmed(pixels: Pixels, mask: Pixels, depth: float) -> Pixels:
    shade = depth * (1 - _surroundings(mask)) * _distance(mask).clip(0, 1) ** 1.5
    return _clipped(pixels * (1 - shade))


def graded(pixels: Pixels, mask: Pixels, colour: Colour) -> Pixels:
    """The background in one palette, lit from behind the subject, who catches a little of it."""
    palette = np.array(PALETTES[colour], np.float32) / 255
    grey, outside = brightness(pixels), 1 - mask
    level = np.average(grey, weights=outside + 1e-3)
    tone = 0.6 + 0.85 * (grey - level) - 0.42 * _distance(mask).clip(0, 1.2)
    tone = tone + 0.3 * (2 * blurred(mask, 10)).clip(0, 1)
    toned = np.dstack([np.interp(tone[..., 0], (0, 0.5, 1), channel) for channel in palette.T])
    subject = mixed(pixels, pixels**2 * (3 - 2 * pixels), 0.2) * mixed(1, palette[2], 0.12)
    # In a close-up, the rest is often more of the subject, so light from the edges takes over.
    room = float(np.clip((outside.mean() - 0.45) / 0.15, 0, 1))
    result = mixed(subject, mixed(pixels, toned, 0.22 + 0.6 * room), outside)
    rows, columns = np.indices(mask.shape, np.float32)[:2]
    out = np.hypot(2 * rows / mask.shape[0] - 1, 2 * columns / mask.shape[1] - 1)
    leak = 0.85 * (1 - room) * ((out - 0.62) / 0.65).clip(0, 1) ** 1.3
    return mixed(result, palette[1] * (0.25 + 1.1 * grey), leak * (1 - 0.25 * mask))


def with_rays(pixels: Pixels, mask: Pixels, random: np.random.Generator) -> Pixels:
    across, down = _offsets(mask)
    angle = np.arctan2(down, across)
    waves: Any = sum(np.sin(count * angle + random.uniform(0, 7)) for count in (9, 14, 23))
    rays = (0.35 + waves / 3).clip(0, 1) ** 1.5 * (1 - 0.6 * _distance(mask)).clip(0, 1)
    return mixed(pixels, np.array([1, 0.97, 0.88]), 0.42 * rays * (1 - mask))


def with_sparkles(pixels: Pixels, mask: Pixels, random: np.random.Generator) -> Pixels:
    height, width = mask.shape[:2]
    rows, columns = np.indices((height, width), np.float32, sparse=True)
    lights = np.zeros((height, width), np.float32)
    for row, column, size in random.random((26, 3)).tolist():
        radius = (2 + 16 * size**3) * _unit(mask)
        inside = (radius - np.hypot(rows - row * height, columns - column * width)) / (1 + size)
        lights += inside.clip(0, 1) * (0.5 - 0.36 * size)
    return mixed(pixels, np.ones(3), lights[..., None].clip(0, 1) * (1 - _surroundings(mask)))


def _clipped(pixels: Pixels) -> Pixels:
    return pixels.clip(0, 1)


def _unit(pixels: Pixels) -> float:
    return float(max(pixels.shape) / 640)


def _surroundings(mask: Pixels) -> Pixels:
    return np.maximum(mask, blurred(mask, 12))


def _offsets(mask: Pixels) -> tuple[Pixels, Pixels]:
    """Each pixel's place relative to the subject's middle, in halves of the frame's diagonal."""
    rows, columns = np.indices(mask.shape, np.float32)[:2]
    row, column, _ = ndimage.center_of_mass(mask + 1e-4)
    unit = float(np.hypot(*mask.shape[:2])) / 2
    return (columns - float(column)) / unit, (rows - float(row)) / unit


def _distance(mask: Pixels) -> Pixels:
    distance: Pixels = np.hypot(*_offsets(mask))
    return distance
