"""A decoded frame, and its conversion to the picture that a viewer would see."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pvtg_bench.video.colours import BT709, Colours, Pixels, converted

if TYPE_CHECKING:
    import av


@dataclass(frozen=True)
class Display:
    """How stored pixels are to be shown. It may change midway."""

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
    """The width and height as decoded."""
    layout: str
    colours: Colours

    @classmethod
    def of(cls, stream: av.VideoStream, first: av.VideoFrame, pixel_aspect: float) -> Display:
        # The matrix shows the stored point (x, y) at (a x + c y, b x + d y).
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        width = max(1, round(first.width * pixel_aspect))
        transposed = bool(abs(b) > abs(a))
        size = (first.height, width) if transposed else (width, first.height)
        rows, columns = (-1 if value < 0 else 1 for value in ((b, c) if transposed else (d, a)))
        # With no steady rate to find, FFmpeg reports the clock's: 1000 for a browser's recording.
        rate = float(stream.guessed_rate) if 0 < (stream.guessed_rate or 0) < 1000 else 30.0
        stored = first.width, first.height
        return cls(
            *size, transposed, rows, columns, rate, stored, first.format.name, Colours.of(first)
        )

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
    first_display: Display
    decoded: av.VideoFrame

    @property
    def end(self) -> float:
        return round(self.time + self.duration, 6)

    def rgb(self, long_side: int | None = None) -> Pixels:
        """Upright uint8 (height, width, 3) with square pixels, no larger than `long_side`."""
        size = self.display.scaled_size(long_side)
        return self.display.upright(self.display.colours.rgb(self.decoded, size))

    def sketch(self, long_side: int, layout: str = "rgb24") -> Pixels:
        """For measuring, not for showing: many times faster than `rgb`, aliased, not tone-mapped.

        All of a video's sketches have the first frame's shape. `layout` is rgb24, bgr24 or gray.
        """
        first = self.first_display
        size, matrix = first.scaled_size(long_side), self.display.colours.matrix
        return first.upright(converted(self.decoded, size, layout, ("POINT",), matrix))

    def image(self, long_side: int | None = None) -> Image.Image:
        return Image.fromarray(self.rgb(long_side))

    def for_encoding(self, width: int, height: int) -> av.VideoFrame:
        """`rgb` as limited-range BT.709 yuv420p, between bars if its shape is another."""
        import av

        picture = ImageOps.pad(self.image(max(width, height)), (width, height))
        frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24").reformat(
            format="yuv420p", dst_colorspace="itu709", dst_color_range="MPEG"
        )
        frame.color_trc = frame.color_primaries = BT709
        return frame
