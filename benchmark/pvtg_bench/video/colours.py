"""From a frame's stored samples to the colours that a player shows on an ordinary screen.

Matrices, transfer curves and primaries go by their numbers in ITU-T H.273.
"""

import threading
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.video.filters import graph_of

if TYPE_CHECKING:
    import av

Pixels = NDArray[np.uint8]
Light = NDArray[np.float32]
"""Linear light, with paper white at 1."""

BT709, UNSPECIFIED = 1, 2
_PQ, _HLG = 16, 18
_MATRICES = {1: "itu709", 4: "fcc", 5: "itu601", 6: "itu601", 7: "smpte240m", 9: "bt2020"}
_TO_BT709 = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
"""From the primaries of BT.2020 and of Display P3."""
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_WHITE_NITS = 203  # BT.2408
_PEAK_NITS = {_PQ: 10_000, _HLG: 1000}
_GAMMA = 2.4  # BT.1886
_KNEE = 0.5
"""Light below it is shown as graded, which includes skin. The rest is compressed."""
# Bicubic brightness and bilinear colour. The other flags give the same bytes on every processor.
_EXACT = ("BICUBLIN", "ACCURATE_RND", "BITEXACT", "FULL_CHR_H_INT")
_per_thread = threading.local()


@dataclass(frozen=True)
class Colours:
    matrix: str
    transfer: int
    primaries: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Colours:
        """Where the matrix is unstated or exotic, players go by the size."""
        short, long = sorted((frame.width, frame.height))
        if frame.color_primaries == 9 or frame.color_trc in _PEAK_NITS:
            usual, primaries = "bt2020", 9
        else:
            usual, primaries = "itu709" if long >= 1280 or short > 576 else "itu601", BT709
        if frame.color_primaries != UNSPECIFIED:
            primaries = frame.color_primaries
        return cls(_MATRICES.get(frame.colorspace, usual), frame.color_trc, primaries)

    @property
    def are_wide(self) -> bool:
        """Whether they go beyond an ordinary screen's, in brightness or in gamut."""
        return self.transfer in _PEAK_NITS or self.primaries in _TO_BT709

    def rgb(self, frame: av.VideoFrame, size: tuple[int, int]) -> Pixels:
        if not self.are_wide:
            return converted(frame, size, "rgb24", _EXACT, self.matrix)
        # swscale's own mapping takes seconds to set up, and either clips or darkens.
        light = _light_table(self.transfer)[converted(frame, size, "gbrp16le", _EXACT, self.matrix)]
        if self.transfer == _HLG:  # Its signal is the scene's light: BT.2100, table 5.
            light *= (light @ _BT2020_LUMINANCE)[..., None] ** 0.2 * (1000 / _WHITE_NITS)
        if self.primaries in _TO_BT709:
            light = (light @ np.array(_TO_BT709[self.primaries], np.float32).T).clip(0)
        if self.transfer in _PEAK_NITS:
            light = _tone_mapped(light, _PEAK_NITS[self.transfer] / _WHITE_NITS)
        return np.asarray(light.clip(0, 1) ** (1 / _GAMMA) * 255 + 0.5, np.uint8)


def converted(
    frame: av.VideoFrame, size: tuple[int, int], layout: str, flags: tuple[str, ...], matrix: str
) -> NDArray[Any]:
    """The stored samples at another size and layout. `flags` are swscale's."""
    # Setting a scaler up costs more than using it, and one must not serve two threads.
    scalers, key = vars(_per_thread).setdefault("scalers", {}), (layout, flags, size)
    if key not in scalers:
        from av.video.reformatter import Interpolation, VideoReformatter

        if len(scalers) > 16:
            scalers.clear()
        scalers[key] = VideoReformatter(), sum(Interpolation[flag] for flag in flags)
    scaler, interpolation = scalers[key]
    pixels: NDArray[Any] = scaler.reformat(
        frame, *size, layout, matrix, matrix, interpolation, threads=1
    ).to_ndarray()
    return pixels


@cache
def _light_table(transfer: int) -> Light:
    """By 16-bit signal. The curves are those of BT.2100, tables 4 and 5."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        light = share * _PEAK_NITS[_PQ] / _WHITE_NITS
    elif transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
    else:
        light = signal**_GAMMA
    return np.asarray(light, np.float32)


def _tone_mapped(light: Light, peak: float) -> Light:
    import av

    frame = av.VideoFrame.from_ndarray(light, "gbrpf32le")
    frame.color_trc = 8  # Linear.
    graph = graph_of(frame, "tonemap", f"mobius:param={_KNEE}:peak={peak}:desat=0")
    graph.vpush(frame)
    return np.asarray(graph.vpull().to_ndarray(), np.float32)
