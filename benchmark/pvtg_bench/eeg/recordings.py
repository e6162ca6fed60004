"""Reading the watched seconds of a recording, and nothing else of it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from pvtg_bench.eeg.channels import brain_channels
from pvtg_bench.eeg.neuroscan import Neuroscan
from pvtg_bench.eeg.windows import BANDS, Floats, Windows, measure, seconds_at_once
from pvtg_bench.errors import BenchError


class DamagedRecording(BenchError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} is not a readable recording ({reason}).")


class Recording(Protocol):
    sfreq: float
    samples: int
    channels: list[str]

    def read(self, channels: Sequence[int], start: int, stop: int) -> Floats:
        """Channels x samples, in microvolts."""


class _ThroughMne:
    def __init__(self, path: Path) -> None:
        import mne

        read = mne.io.read_raw_ant if path.suffix.lower() == ".cnt" else mne.io.read_raw
        self._raw = read(path, preload=False, verbose="error")
        self._eeg = mne.pick_types(self._raw.info, eeg=True, exclude="bads")
        self.sfreq, self.samples = float(self._raw.info["sfreq"]), int(self._raw.n_times)
        self.channels: list[str] = [self._raw.ch_names[number] for number in self._eeg]

    def read(self, channels: Sequence[int], start: int, stop: int) -> Floats:
        volts: Floats = self._raw.get_data(self._eeg[list(channels)], start, stop, verbose="error")
        return volts * 1e6


def open_recording(path: Path) -> Recording:
    if path.suffix.lower() == ".cnt":
        with path.open("rb") as file:
            if file.read(4) not in (b"RIFF", b"RF64"):  # ANT Neuro's format has the same suffix.
                return Neuroscan(path)
    return _ThroughMne(path)


def read_spans(
    path: Path, spans: Sequence[tuple[float, int]], scalp: Collection[str] = ()
) -> list[Windows | None]:
    """The windows of each (start, seconds), or None where the recording does not hold it all."""
    with _blaming(path):
        recording = open_recording(path)
        if not (channels := brain_channels(recording.channels, scalp)):
            raise ValueError("it has no EEG channel")
        return [_read_span(recording, channels, *span) for span in spans]


def _read_span(
    recording: Recording, channels: Sequence[int], start: float, seconds: int
) -> Windows | None:
    rate = recording.sfreq
    first = round(start * rate)
    if first < 0 or first + round(seconds * rate) > recording.samples:
        return None
    parts = [Windows(np.empty((0, len(channels), len(BANDS))), np.empty((0, len(channels))))]
    step = seconds_at_once(len(channels), rate)
    for second in range(0, seconds, step):
        count = min(step, seconds - second)
        begin = first + int(second * rate)
        parts.append(measure(recording.read(channels, begin, begin + round(count * rate)), rate))
    return Windows.joined(parts)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Blame the file for what a reader raises, but not for a missing library or a failing disk."""
    try:
        yield
    except ImportError, MemoryError:
        raise
    except Exception as error:  # MNE's readers raise many kinds on damaged files.
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            raise
        reason = " ".join(str(error).split())
        if "pip install" in reason:  # MNE's word for a format whose own library is absent.
            raise BenchError(f"{path}: {reason}") from None
        raise DamagedRecording(path, reason[:160]) from None
