"""What ClickOrNot measures in a frame. Its thresholds assume a long side of `SIDE` pixels."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 160
MOST_DESCRIBED = 2048
"""Frames with a histogram. Whenever there would be more, the stride between them doubles."""

Pixels = NDArray[Any]
Values = NDArray[np.float64]
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (11, 11))
_NOISE = 0.01
_BINS = (128, 128, 128, 8, 8)
_BIN_STARTS = np.cumsum((0, *_BINS[:-1]))


@dataclass(frozen=True)
class Measures:
    """One value for each frame, in order."""

    time: Values
    brightness: Values
    sharpness: Values
    uniformity: Values
    focus: Values
    """The finest detail as a share of all edges. Blur lowers it, and a fade does not."""
    likeness: Values
    """The correlation with the frame before. Only a cut lowers it, or a blank frame."""
    motion: Values
    """The difference from both neighbours. The stillest frame has the least."""
    edge_change: Values
    stride: int
    histograms: NDArray[np.float32]
    """Of frames 0, `stride`, 2 x `stride` and so on."""


def measure(frames: Iterable[tuple[float, Pixels]], stride: int = 1) -> Measures:
    """From each frame's time and RGB pixels, of which only two are held at once."""
    values = array("d")
    described: list[NDArray[np.float16]] = []
    previous: tuple[Pixels, Edges, Pixels] | None = None
    for index, (time, rgb) in enumerate(frames):
        raw = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        grey = cv2.GaussianBlur(raw, (3, 3), 0)
        edges, outline, sharp = Edges.of(grey), _outline(grey), sharpness(grey)
        focus = cv2.norm(raw, grey, cv2.NORM_L1) / grey.size / 255 / (sharp + _NOISE)
        change, likeness = (0.0, 0.0, 0.0), 0.0
        if previous and previous[0].shape == rgb.shape:
            change = _rise(rgb, previous[0]), _rise(previous[0], rgb), edges.change(previous[1])
            likeness = float(outline @ previous[2])
        previous = rgb, edges, outline
        values.extend((time, brightness(rgb), sharp, uniformity(grey), focus, likeness, *change))
        if index % stride == 0 and len(described) == MOST_DESCRIBED:
            described, stride = described[::2], 2 * stride
        if index % stride == 0:
            described.append(histograms(rgb, grey).astype(np.float16))
    times, *own, rise, fall, edge_change = np.frombuffer(values).reshape(-1, 9).T
    motion = (rise + np.append(fall[1:], 0)) / 2
    motion[[0, -1]] *= 2  # They have one neighbour each.
    rows = np.array(described, np.float32)
    light, sharps, uniform, focuses, likenesses = own
    return Measures(
        times, light, sharps, uniform, focuses, likenesses, motion, edge_change, stride, rows
    )


def brightness(rgb: Pixels) -> float:
    """Mean Rec. 709 luminance, from 0 to 1."""
    red, green, blue, _ = cv2.mean(rgb)
    return (0.2126 * red + 0.7152 * green + 0.0722 * blue) / 255


def sharpness(grey: Pixels) -> float:
    """The mean size of the Sobel gradient, with grey from 0 to 1."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    return cv2.mean(cv2.magnitude(across, down))[0] / 255


def uniformity(grey: Pixels) -> float:
    """The share of pixels in the 6 fullest of 128 grey bins."""
    counts = cv2.calcHist([grey], [0], None, [128], [0, 256]).ravel()
    counts.sort()
    return float(counts[-6:].sum() / grey.size)


def histograms(rgb: Pixels, grey: Pixels) -> NDArray[np.float32]:
    """Hue, saturation, value, edge direction and edge strength: whole, then by quarter."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    gradient = (cv2.Scharr(grey, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    strength, degrees = cv2.cartToPolar(*gradient, angleInDegrees=True)  # type: ignore[call-overload]
    rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
    counts = np.empty((5, sum(_BINS)), np.float32)
    for quarter, (top, left) in enumerate([(0, 0), (rows, 0), (0, columns), (rows, columns)], 1):
        part = np.s_[top : rows if top == 0 else None, left : columns if left == 0 else None]
        colours = [cv2.calcHist([hsv[part]], [c], None, [128], [0, 256]) for c in range(3)]
        # Opposite gradients belong to one direction.
        directions = cv2.calcHist([degrees[part]], [0], None, [16], [0, 360])
        strengths = cv2.calcHist([strength[part]], [0], None, [8], [0, 256])
        parts = [*colours, directions[:8] + directions[8:], strengths]
        np.concatenate(parts, axis=None, out=counts[quarter])
    counts[0] = counts[1:].sum(axis=0)
    norms = np.sqrt(np.add.reduceat(counts * counts, _BIN_STARTS, axis=1))
    counts /= np.maximum(norms, 1).repeat(_BINS, axis=1)
    return counts.ravel()


@dataclass(frozen=True)
class Edges:
    lines: Pixels
    surroundings: Pixels

    @classmethod
    def of(cls, grey: Pixels) -> Edges:
        otsu, _ = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
        lines = cv2.Canny(grey, otsu, 1.2 * otsu)
        return cls(lines, cv2.dilate(lines, _CROSS))

    def change(self, before: Edges) -> float:
        """The edge change ratio. As in the authors' code, both ways count against `before`."""
        stayed = cv2.countNonZero(cv2.bitwise_and(before.lines, self.surroundings))
        were_there = cv2.countNonZero(cv2.bitwise_and(self.lines, before.surroundings))
        return max(0, 1 - min(stayed, were_there) / max(1, cv2.countNonZero(before.lines)))


def _outline(grey: Pixels) -> Pixels:
    """A tiny copy with mean 0 and length 1, so that the product of two is their correlation."""
    tiny = cv2.resize(grey, (16, 9), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    tiny -= tiny.sum() / tiny.size
    return np.asarray(tiny / max(1.0, float(tiny @ tiny) ** 0.5))


def _rise(rgb: Pixels, other: Pixels) -> float:
    # The subtraction stops at 0, as in the authors' code, whose threshold assumes that it does.
    return float(cv2.norm(cv2.subtract(rgb, other)) / (rgb.size // 3))
