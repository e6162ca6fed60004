"""Crops and insets. A crop always has the frame's own shape."""

import numpy as np
from PIL import Image
from scipy import ndimage

from pvtg_bench.video import find_faces
from pvtg_reference.generation.editors.lighting import (
    Pixels,
    as_image,
    blurred,
    brightened,
    brightness,
    mixed,
    sharpened,
)

Window = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

_MOST_ZOOM = 1.55


def cropped(pixels: Pixels, window: Window, size: tuple[int, int] | None = None) -> Pixels:
    """The window, enlarged to `size`, or else to the frame's own."""
    size = size or (pixels.shape[1], pixels.shape[0])
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(pixels, -1, 0))
    resized = [plane.resize(size, Image.Resampling.LANCZOS, window) for plane in planes]
    return np.dstack([np.asarray(plane) for plane in resized]).clip(0, 1)


def without_overlays(pixels: Pixels, variant: int) -> Window:
    """Subtitles and logos sit along the edges, so each variant gives up other edges."""
    height, width = pixels.shape[:2]
    zoom, down = ((1.25, 0.0), (1.25, 1.0), (1.4, 0.35))[variant % 3]
    return _window(
        width, height, zoom, 0.5 * width * (1 - 1 / zoom), down * height * (1 - 1 / zoom)
    )


def within_bars(pixels: Pixels, mask: Pixels) -> Window:
    """The largest window inside black bars, unless that would give up most of the picture."""
    height, width = pixels.shape[:2]
    lit = brightness(pixels)[..., 0] > 0.07
    down, across = _bar(lit.mean(1)), _bar(lit.mean(0))
    zoom = max(height / (height - 2 * down), width / (width - 2 * across))
    if zoom > 1.45:
        return 0, 0, width, height
    row, column, _ = ndimage.center_of_mass(mask + 1e-4)
    left = np.clip(column - width / zoom / 2, across, width - across - width / zoom)
    top = np.clip(row - height / zoom / 2, down, height - down - height / zoom)
    return _window(width, height, zoom, left, top)


def around_subject(mask: Pixels, enlarge: bool, shift: bool, slack: float) -> Window:
    """Close in on the subject and put it on a third. Its top, where a head would be, stays in."""
    height, width = mask.shape[:2]
    left, top, right, bottom = _extent(mask)
    fitting = min(0.8 * width / (right - left), 1.1 * height / (bottom - top))
    zoom = 1 + slack * (float(np.clip(fitting, 1.22, _MOST_ZOOM)) - 1 if enlarge else 0.15)
    wide, tall = width / zoom, height / zoom
    middle = (left + right) / 2
    spare = float(np.clip((0.92 - (right - left) / wide) / 2, 0, 1 / 6)) * shift
    place = 0.5 + (spare if middle > 0.53 * width else -spare)
    headroom = min(top - 0.07 * tall, (top + bottom - tall) / 2)
    return _window(width, height, zoom, middle - place * wide, headroom)


def with_inset(pixels: Pixels, mask: Pixels, other: Pixels, other_mask: Pixels) -> Pixels:
    """Another frame's subject in a disc with a soft shadow, where it covers least of ours."""
    row, column, side = _freest_corner(pixels, mask)
    if side < 24:
        return pixels
    other_mask = cropped(other_mask, window := within_bars(other, other_mask))
    other = cropped(other, window)
    left, top, right, bottom = _extent(other_mask)
    shortest = min(other.shape[:2])
    span = float(np.clip(1.15 * max(right - left, bottom - top), 0.45 * shortest, 0.9 * shortest))
    # A subject too wide for the disc is shown where it is densest.
    density = ndimage.uniform_filter1d(other_mask.sum((0, 2)), round(span), mode="constant")
    middle = (left + right) / 2 if right - left < span else density.argmax()
    x = float(np.clip(middle - span / 2, 0, other.shape[1] - span))
    y = float(np.clip(min(top - 0.1 * span, (top + bottom - span) / 2), 0, other.shape[0] - span))
    detail, its_mask = (
        cropped(p, (x, y, x + span, y + span), (side, side)) for p in (other, other_mask)
    )
    detail = sharpened(brightened(detail, its_mask), its_mask)

    rows, columns = np.indices(mask.shape, np.float32)[:2]
    depth = side / 2 - np.hypot(rows - row - (side - 1) / 2, columns - column - (side - 1) / 2)
    placed = pixels.copy()
    placed[row : row + side, column : column + side] = detail
    result = pixels * (1 - 0.6 * blurred((depth + 2).clip(0, 1), 7))
    result = mixed(result, np.ones(3), 0.95 * depth.clip(0, 1))
    return mixed(result, placed, (depth - side / 48).clip(0, 1))


def _freest_corner(pixels: Pixels, mask: Pixels) -> tuple[int, int, int]:
    """The top, left and side of a square. It shrinks, or moves down, rather than cover a face."""
    height, width = mask.shape[:2]
    cost = np.array(mask)
    for face in find_faces(as_image(pixels)):
        cost[face.top : face.bottom, face.left : face.right] = 20
    margin = round(0.045 * min(height, width))
    squares = {}
    for share, handicap in (0.47, 0), (0.36, 0.12):
        side = round(share * min(height, width))
        # The lower corners cost extra, because the caption goes there.
        for row, low in (margin, 0), (height - side - margin, 0.3):
            for column in width - side - margin, margin:
                covered = cost[row : row + side, column : column + side].mean()
                squares[row, column, side] = covered + handicap + low
    return min(squares, key=squares.__getitem__)


def _window(width: int, height: int, zoom: float, left: float, top: float) -> Window:
    wide, tall = width / zoom, height / zoom
    left, top = float(np.clip(left, 0, width - wide)), float(np.clip(top, 0, height - tall))
    return left, top, min(left + wide, width), min(top + tall, height)


def _bar(lit: Pixels) -> int:
    """The width of two black bars. They are equal, which tells them from a dark scene."""
    before, after = int((lit > 0.02).argmax()), int((lit[::-1] > 0.02).argmax())
    return max(before, after) + 1 if min(before, after) > 2 and abs(before - after) <= 4 else 0


def _extent(mask: Pixels) -> Window:
    """A box around nearly all of the mask's weight."""
    (left, right), (top, bottom) = (
        np.searchsorted(np.cumsum(sums), np.array(shares) * sums.sum())
        for sums, shares in (
            ((mask + 1e-4).sum((0, 2)), (0.03, 0.97)),
            ((mask + 1e-4).sum((1, 2)), (0.003, 0.97)),
        )
    )
    return left, top, right + 1, bottom + 1
