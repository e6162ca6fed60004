"""The few frames of a shot that are worth showing to the encoder, found with no model."""

import math
from dataclasses import dataclass

import cv2

from pvtg_bench.video.frame import Frame, Pixels

MEASURES_PER_SECOND = 6
MOST_SAMPLES = 8
GOOD_ENOUGH = 0.7
"""Of the shot's best clarity. Below it a frame counts as dark, blurred or fading."""
SAME_PICTURE = 6.0
"""Mean difference in grey levels, below which two frames are one candidate."""

_MOST_HELD = 12
_MEASURED_SIDE = 320
_WELL_LIT = 40
_FADE_PENALTY = 2.0
_AT_THE_CUT = 0.8


@dataclass(frozen=True)
class Sample:
    frame: Frame
    grey: Pixels
    contrast: float
    """The standard deviation of grey."""
    sharpness: float
    """The mean absolute Laplacian of grey."""
    clarity: float
    """Sharpness, marked down for darkness and for changing brightness."""


class Pool:
    """The clearest frame of each stretch of a shot. Stretches double as the shot goes on."""

    def __init__(self) -> None:
        self._stretch = 0.25
        self._held: dict[int, Sample] = {}
        self._last: tuple[float, float] | None = None

    def offer(self, frame: Frame) -> None:
        if self._last and frame.time - self._last[0] < 0.99 / MEASURES_PER_SECOND:
            return
        grey = frame.sketch(_MEASURED_SIDE, "gray")
        brightness, contrast = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
        sharpness = cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1) / grey.size
        # Another copy of the video may be a frame out, which matters most beside the cut.
        steadiness = _AT_THE_CUT
        if self._last:
            speed = abs(brightness - self._last[1]) / (frame.time - self._last[0])
            steadiness = 1 / (1 + _FADE_PENALTY * speed / max(brightness, _WELL_LIT))
        self._last = frame.time, brightness
        clarity = sharpness * steadiness * min(1, brightness / _WELL_LIT)
        self._hold(Sample(frame, grey, contrast, sharpness, clarity))

    def absorb(self, later: "Pool") -> None:
        for sample in later._held.values():
            self._hold(sample)

    def samples(self, seconds: float) -> list[Sample]:
        """Clear frames that differ from each other, the clearest first. Longer shots get more."""
        ranked = sorted(self._held.values(), key=lambda sample: -sample.clarity)
        chosen = ranked[:1]
        rest = [
            sample for sample in ranked[1:] if sample.clarity >= GOOD_ENOUGH * ranked[0].clarity
        ]
        while rest and len(chosen) < min(MOST_SAMPLES, 1 + math.ceil(math.sqrt(2 * seconds))):
            gaps = [min(_difference(sample, other) for other in chosen) for sample in rest]
            if max(gaps) < SAME_PICTURE:
                break
            chosen.append(rest.pop(gaps.index(max(gaps))))
        return sorted(chosen, key=lambda sample: -sample.clarity)

    def _hold(self, sample: Sample) -> None:
        stretch = int(sample.frame.time / self._stretch)
        if stretch not in self._held or sample.clarity > self._held[stretch].clarity:
            self._held[stretch] = sample
        if len(self._held) > _MOST_HELD:
            held, self._held, self._stretch = self._held, {}, 2 * self._stretch
            for sample in held.values():
                self._hold(sample)


def _difference(one: Sample, other: Sample) -> float:
    return cv2.norm(one.grey, other.grey, cv2.NORM_L1) / one.grey.size
