"""Light and colour, on float RGB pixels from 0 to 1. No edit follows an outline.

Radii are in 640ths of the long side, so that an edit looks the same at every size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

Pixels = NDArray[Any]

_DARK = 0.22
"""A frame with a lower mean brightness is lifted towards it."""


def as_pixels(image: Image.Image) -> Pixels:
    return np.asarray(image, np.float32) / 255


def as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray((pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8))


def brightness(pixels: Pixels) -> Pixels:
    grey: Pixels = (pixels @ np.array([0.299, 0.587, 0.114], np.float32))[..., None]
    return grey


def chroma(pixels: Pixels) -> Pixels:
    red, green, blue = np.split(pixels, 3, axis=-1)
    spread: Pixels = np.maximum(np.maximum(red, green), blue)
    return spread - np.minimum(np.minimum(red, green), blue)


def has_colour(pixels: Pixels) -> bool:
    return bool(chroma(pixels[::4, ::4]).mean() > 0.02)


def toned(pixels: Pixels, strength: float) -> Pixels:
    """Use the whole tonal range, lift a dark frame, and add contrast and colour where they lack."""
    sample = pixels[::4, ::4]
    black = 0.55 * min(float(np.quantile(brightness(sample), 0.005)), 0.2)
    white = max(float(np.quantile(sample, 0.998)), 0.65)
    stretched = ((pixels - black) / (white - black)).clip(0, 1)
    grey = brightness(stretched).clip(1e-3, 1)
    level = float(np.clip(grey.mean(), 0.02, 0.9))
    lifted = grey ** float(np.clip(np.log(_DARK) / np.log(level), 0.75, 1))
    flatness = float(np.clip((0.32 - lifted.std()) / 0.12, 0, 1))
    # The curve turns about the frame's own level, so it neither darkens nor brightens it.
    curved = lifted + 0.45 * flatness * lifted * (1 - lifted) * (lifted - float(lifted.mean()))
    vibrance = 1 + 0.15 * (1 - 2 * chroma(stretched)).clip(0, 1)
    result = curved + (stretched - grey) * np.sqrt(curved / grey).clip(0, 1.5) * vibrance
    return _towards(pixels, result, strength)


def sharpened(pixels: Pixels, strength: float) -> Pixels:
    """Fine detail, and local contrast that stops at edges (He et al. 2010's guided filter)."""
    grey, unit = brightness(pixels)[..., 0], max(pixels.shape) / 640

    def mean(values: Pixels) -> Pixels:
        averaged: Pixels = ndimage.uniform_filter(values, 2 * round(14 * unit) + 1)
        return averaged

    level = mean(grey)
    variance = (mean(grey * grey) - level * level).clip(0)
    slope = variance / (variance + 0.015)
    broad = grey - (mean(slope) * grey + mean(level * (1 - slope)))
    fine = (grey - ndimage.gaussian_filter(grey, max(0.9 * unit, 0.7))).clip(-0.05, 0.05)
    # Steps of a level or so are noise and compression, which must not grow.
    fine = fine - fine.clip(-0.003, 0.003)
    room = (4 * np.minimum(grey, 1 - grey)).clip(0, 1)
    return _towards(pixels, pixels + ((0.45 * broad + 1.15 * fine) * room)[..., None], strength)


def vignetted(pixels: Pixels, centre: Pixels, strength: float) -> Pixels:
    """Shade that deepens away from `centre`, in shares of the width and height."""
    height, width = pixels.shape[:2]
    across = np.linspace(0, 1, width, dtype=np.float32) - float(centre[0])
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None] - float(centre[1])
    shade = 0.24 * (2 * (across**2 + down**2)).clip(0, 1)[..., None] ** 1.3
    # As through a lens, highlights stay bright. Shaded, they would turn grey.
    return _towards(pixels, pixels * (1 - shade * (1 - brightness(pixels) ** 3)), strength)


def graded(pixels: Pixels, strength: float) -> Pixels:
    """Golden light and cool shadows. Black and white stay neutral."""
    grey = brightness(pixels)
    warmth = (grey - 0.4) * 4 * grey * (1 - grey)
    return _towards(pixels, pixels + warmth * np.array([0.12, 0.015, -0.14], np.float32), strength)


def _towards(pixels: Pixels, edited: Pixels, strength: float) -> Pixels:
    result: Pixels = (pixels + strength * (edited - pixels)).clip(0, 1)
    return result
