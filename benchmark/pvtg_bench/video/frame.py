"""A decoded frame, and its conversion to the picture that a viewer would see."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

if TYPE_CHECKING:
    import av

Pixels = NDArray[np.uint8]
_per_thread = threading.local()


@dataclass(frozen=True)
class Display:
    """How a stream's stored pixels are to be shown."""

    width: int
    height: int
    """Upright, in square pixels."""
    transposed: bool
    rows: int
    columns: int
    """After any transposition: -1 where they run backwards, else 1."""

    @classmethod
    def of(cls, stream: av.VideoStream, first: av.VideoFrame) -> Display:
        # The matrix shows the stored point (x, y) at (a x + c y, b x + d y).
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        width = max(1, round(first.width * (stream.sample_aspect_ratio or 1)))
        if abs(b) > abs(a):
            return cls(first.height, width, True, -1 if b < 0 else 1, -1 if c < 0 else 1)
        return cls(width, first.height, False, -1 if d < 0 else 1, -1 if a < 0 else 1)

    def stored_size(self, long_side: int | None) -> tuple[int, int]:
        """Width and height to scale to, before turning upright. Nothing is enlarged."""
        scale = min(1, long_side / max(self.width, self.height)) if long_side else 1
        width, height = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        return (height, width) if self.transposed else (width, height)

    def upright(self, stored: NDArray[Any]) -> Pixels:
        turned = stored.swapaxes(0, 1) if self.transposed else stored
        return np.ascontiguousarray(turned[:: self.rows, :: self.columns])


@dataclass(frozen=True, slots=True)
class Frame:
    """Pixels are converted only when asked for. A frame stays valid after its file is closed."""

    index: int | None
    """Counts from 0 in the order shown. It is None for a frame that was reached by seeking."""
    time: float
    """When it appears: seconds, from its presentation timestamp. Times strictly increase."""
    duration: float
    """As the file states it. At a variable rate, go by the next frame's time."""
    display: Display
    decoded: av.VideoFrame

    def rgb(self, long_side: int | None = None) -> Pixels:
        """Upright uint8 (height, width, 3) with square pixels, no larger than `long_side`."""
        from av.video.reformatter import Interpolation as Flag

        # These flags give the same bytes on every processor.
        exact = Flag.BICUBIC | Flag.ACCURATE_RND | Flag.BITEXACT | Flag.FULL_CHR_H_INT
        size = self.display.stored_size(long_side)
        return self.display.upright(converted(self.decoded, size, "rgb24", exact))

    def image(self, long_side: int | None = None) -> Image.Image:
        return Image.fromarray(self.rgb(long_side))


def converted(
    frame: av.VideoFrame, size: tuple[int, int], layout: str, interpolation: int
) -> NDArray[Any]:
    from av.video.reformatter import VideoReformatter

    # Setting a scaler up costs more than using it, and one must not serve two threads.
    scalers = vars(_per_thread)
    if (key := f"{layout} {interpolation}") not in scalers:
        scalers[key] = VideoReformatter()
    scaled = scalers[key].reformat(frame, *size, layout, interpolation=interpolation, threads=1)
    pixels: NDArray[Any] = scaled.to_ndarray()
    return pixels
