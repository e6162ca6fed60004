"""The engagement index of Pope et al. (1995): beta / (theta + alpha), over the good channels."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvtg_bench.eeg.windows import Floats, Windows, measure
from pvtg_bench.errors import BenchError

Ratio = Literal["power", "entropy"]
# Amplitudes are judged against the recording's median, so that units do not matter.
FLAT = 0.01
ARTEFACT = 10.0
BAD_CHANNEL_SHARE = 0.1


def eeg_engagement(samples: ArrayLike, sfreq: float) -> Floats:
    """One value for each whole second of channels x samples, in any unit.

    Flat, saturated and noisy channels are left out. A second with a gross artefact is NaN.
    """
    array = np.atleast_2d(samples)
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not len(array):
        raise BenchError(f"The EEG is {array.dtype}{array.shape}. Give channels x samples.")
    if len(array) > max(array.shape[1], sfreq) and array.shape[1]:
        raise BenchError(f"The EEG has {len(array):,} channels. Transpose it: channels x samples.")
    return engagement_of(measure(array, sfreq))


def engagement_of(windows: Windows, ratio: Ratio = "power") -> Floats:
    """The `entropy` ratio depends on the unit. It takes power in square microvolts."""
    channels, seconds = usable(windows.amplitude)
    engagement = np.full(len(seconds), np.nan)
    if seconds.any():
        bands = windows.power[np.ix_(seconds, channels)]
        with np.errstate(divide="ignore", invalid="ignore"):
            if ratio == "entropy":
                bands = np.log(2 * np.pi * np.e * bands) / 2
            theta, alpha, beta = bands.mean(axis=1).T
            engagement[seconds] = beta / (theta + alpha)
    return np.where(np.isfinite(engagement), engagement, np.nan)


def usable(amplitude: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The good channels, and the seconds in which every one of them is sound."""
    live = amplitude[np.isfinite(amplitude) & (amplitude > 0)]
    typical = np.median(live) if live.size else np.nan
    sound = (amplitude >= FLAT * typical) & (amplitude <= ARTEFACT * typical)
    channels = sound.any(axis=0)
    # A second that spoils most channels at once is a movement or a gap, not a channel's fault.
    calm = sound[2 * sound.sum(axis=1) >= channels.sum()]
    channels &= (~calm).sum(axis=0) <= BAD_CHANNEL_SHARE * len(calm)
    return channels, sound[:, channels].all(axis=1) & channels.any()
