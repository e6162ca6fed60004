"""What is measured in each second of each channel. No second's value depends on another second."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pvtg_bench.errors import BenchError

Floats = NDArray[np.float64]
# From the first frequency up to, but not including, the second, so that none counts twice.
BANDS = {"theta": (4, 8), "alpha": (8, 13), "beta": (13, 30)}
SATURATED_SHARE = 0.1
VERSION = 2
"""Cached windows are keyed on it, so it rises with any change to what is measured."""
_HERTZ = np.arange(BANDS["theta"][0], BANDS["beta"][1])
_BAND_STARTS = [low - _HERTZ[0] for low, _ in BANDS.values()]


class Windows(NamedTuple):
    power: Floats
    """Seconds x channels x bands."""
    amplitude: Floats
    """Seconds x channels, peak to peak. NaN where a channel is saturated or has no value."""

    @classmethod
    def joined(cls, parts: Sequence[Windows]) -> Windows:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def measure(samples: NDArray[np.number], sfreq: float) -> Windows:
    """The windows of channels x samples. A last, partial second is left out."""
    if not 2 * BANDS["beta"][1] <= sfreq < np.inf:
        raise BenchError(f"The sampling rate is {sfreq:g} Hz. The beta band needs at least 60 Hz.")
    length, channels = int(sfreq), len(samples)
    seconds = int((samples.shape[1] + 0.5) / sfreq)
    windows = Windows(np.empty((seconds, channels, len(BANDS))), np.empty((seconds, channels)))
    if not seconds:
        return windows
    starts, step = (np.arange(seconds) * sfreq).astype(int), seconds_at_once(channels, sfreq)
    sliding = sliding_window_view(samples, length, axis=1).swapaxes(0, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        for first in range(0, seconds, step):
            some = slice(first, first + step)
            rows = sliding[starts[some]].astype(np.float64, copy=False).reshape(-1, length)
            spectrum = np.square(rows @ _basis(length)).reshape(-1, channels, 2, len(_HERTZ))
            windows.power[some] = np.add.reduceat(spectrum.sum(axis=2), _BAND_STARTS, axis=2)
            windows.amplitude[some] = _amplitude(rows).reshape(-1, channels)
    return windows


def seconds_at_once(channels: int, sfreq: float) -> int:
    """As many as stay in the processor's cache. Memory stays flat too."""
    return max(1, int(2**17 / (channels * sfreq)))


@lru_cache(maxsize=4)
def _basis(length: int) -> Floats:
    """The Fourier transform at the bands' frequencies only, with a Hann taper, scaled to power.

    The taper keeps a constant offset below 2 Hz, so the mean need not be removed first.
    """
    phase = 2 * np.pi * np.arange(length) / length
    taper = 1 - np.cos(phase)
    taper *= np.sqrt(2 / (length * np.square(taper).sum()))
    angles = np.outer(phase, _HERTZ)
    basis: Floats = np.hstack([np.cos(angles), np.sin(angles)]) * taper[:, None]
    return basis


def _amplitude(window: Floats) -> Floats:
    low, high = window.min(axis=1, keepdims=True), window.max(axis=1, keepdims=True)
    # Three samples in a row at an extreme: a sampled wave's crest can hold two.
    extreme = (window == low) | (window == high)
    held = extreme[:, :-2] & extreme[:, 1:-1] & extreme[:, 2:]
    saturated = held.sum(axis=1, dtype=np.uint32) >= SATURATED_SHARE * window.shape[1]
    return np.where(saturated, np.nan, (high - low)[:, 0])
