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
_POINT = ("POINT",)
# Bicubic brightness and bilinear colour. The other flags give the same bytes on every processor.
_EXACT = ("BICUBLIN", "ACCURATE_RND", "BITEXACT", "FULL_CHR_H_INT")
_HDR_TRANSFERS = (16, 18)  # PQ and HLG, as ITU-T H.273 numbers them.
_TO_BT709 = {"dst_color_trc": 1, "dst_color_primaries": 1}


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
    rate: float
    """Frames a second, nominally."""
    stored: tuple[int, int]
    """The first frame's own width and height."""

    @classmethod
    def of(cls, stream: av.VideoStream, first: av.VideoFrame) -> Display:
        # The matrix shows the stored point (x, y) at (a x + c y, b x + d y).
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        width = max(1, round(first.width * (stream.sample_aspect_ratio or 1)))
        transposed = bool(abs(b) > abs(a))
        size = (first.height, width) if transposed else (width, first.height)
        rows, columns = (-1 if value < 0 else 1 for value in ((b, c) if transposed else (d, a)))
        # With no steady rate to find, FFmpeg reports the clock's: 1000 for a browser's recording.
        rate = float(stream.guessed_rate) if 0 < (stream.guessed_rate or 0) < 1000 else 30.0
        return cls(*size, transposed, rows, columns, rate, (first.width, first.height))

    def scaled_size(self, long_side: int | None) -> tuple[int, int]:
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

    @property
    def end(self) -> float:
        return round(self.time + self.duration, 6)

    def rgb(self, long_side: int | None = None) -> Pixels:
        """Upright uint8 (height, width, 3) with square pixels, no larger than `long_side`."""
        size = self.display.scaled_size(long_side)
        hdr = self.decoded.color_trc in _HDR_TRANSFERS  # Taken as it is, it looks washed out.
        return self.display.upright(converted(self.decoded, size, "rgb24", _EXACT, hdr))

    def sketch(self, long_side: int, layout: str = "rgb24") -> Pixels:
        """As `rgb`, but many times faster and aliased: for measuring, not for showing.

        `layout` is rgb24, bgr24 or gray.
        """
        size = self.display.scaled_size(long_side)
        return self.display.upright(converted(self.decoded, size, layout, _POINT))

    def image(self, long_side: int | None = None) -> Image.Image:
        return Image.fromarray(self.rgb(long_side))


def converted(
    frame: av.VideoFrame,
    size: tuple[int, int],
    layout: str,
    flags: tuple[str, ...],
    hdr: bool = False,
) -> NDArray[Any]:
    """The stored pixels at another size and layout. `flags` are swscale's."""
    # Setting a scaler up costs more than using it, and one must not serve two threads.
    scalers, key = vars(_per_thread).setdefault("scalers", {}), (layout, flags, hdr)
    if key not in scalers:
        from av.video.reformatter import Interpolation, VideoReformatter

        scalers[key] = VideoReformatter(), sum(Interpolation[flag] for flag in flags)
    scaler, interpolation = scalers[key]
    colours = _TO_BT709 if hdr else {}
    scaled = scaler.reformat(
        frame, *size, layout, interpolation=interpolation, threads=1, **colours
    )
    pixels: NDArray[Any] = scaled.to_ndarray()
    return pixels
