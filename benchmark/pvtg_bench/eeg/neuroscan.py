"""Neuroscan's continuous `.cnt` format, laid out at paulbourke.net/dataformats/eeg.

MNE reads it too, and the tests hold this reader to MNE's values. But MNE refuses a file that was
cut short, has to be told the sample size past 2 GB, and copies the samples one by one.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pvtg_bench.eeg.windows import Floats


def _layout(size: int, **fields: tuple[int, str]) -> np.dtype[np.void]:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


_HEADER = _layout(
    900,
    channels=(370, "<u2"),
    rate=(376, "<u2"),
    samples=(864, "<u4"),
    event_table=(886, "<u4"),
    block_bytes=(894, "<i4"),
)
_CHANNEL = _layout(
    75, name=(0, "S10"), baseline=(47, "<i2"), sensitivity=(59, "<f4"), calibration=(71, "<f4")
)
_STEPS_PER_MICROVOLT = 204.8
_IMPLAUSIBLE_MICROVOLTS = 50_000


class Neuroscan:
    """Raises ValueError for a file that is not one. `read` gives microvolts."""

    def __init__(self, path: Path) -> None:
        self._path, size = path, path.stat().st_size
        if size < _HEADER.itemsize:
            raise ValueError("its header is cut short")
        count, rate, samples, event_table, block_bytes = np.fromfile(path, _HEADER, 1)[0].item()
        self._block_bytes: int = block_bytes
        self._start = _HEADER.itemsize + count * _CHANNEL.itemsize
        if not count or not rate or size <= self._start:
            raise ValueError("its header is blank or cut short")
        channels = np.fromfile(path, _CHANNEL, count, offset=_HEADER.itemsize)
        self.sfreq = float(rate)
        self.channels = [name.partition(b"\0")[0].decode("latin-1") for name in channels["name"]]
        self._baselines = channels["baseline"].astype(np.float64)
        gains = channels["sensitivity"].astype(np.float64) * channels["calibration"]
        self._gains = gains / _STEPS_PER_MICROVOLT
        # The event table follows the samples. Past 2 GiB, its position overflows.
        stated, held = event_table - self._start, size - self._start
        widths = [w for w in (2, 4) if samples and (stated - samples * count * w) % 2**32 == 0]
        if widths:
            stated = samples * count * widths[0]
        elif stated <= 0 or size >= 2**31:
            stated = held
        self._bytes = min(stated, held)
        self._use(widths[0] if widths else 4)
        if not widths and self._is_implausible():
            self._use(2)

    def read(self, channels: Sequence[int], start: int, stop: int) -> Floats:
        count, block, picked = len(self.channels), self._block, list(channels)
        first, last = start // block, -(-stop // block)
        offset = self._start + first * block * count * self._type.itemsize
        stored = np.fromfile(self._path, self._type, (last - first) * block * count, offset=offset)
        by_channel = stored.reshape(-1, count, block).transpose(1, 0, 2).reshape(count, -1)
        samples = by_channel[picked, start - first * block : stop - first * block].astype(
            np.float64
        )
        samples -= self._baselines[picked, None]
        samples *= self._gains[picked, None]
        return samples

    def _use(self, width: int) -> None:
        self._type = np.dtype(f"<i{width}")
        self._block: int = max(1, self._block_bytes // width)
        blocks = self._bytes // (self._block * len(self.channels) * width)
        self.samples: int = blocks * self._block

    def _is_implausible(self) -> bool:
        """The header has no field for the sample size, and often leaves the count out.

        16-bit samples read as 32-bit ones are 65,536 times too large: volts, not microvolts.
        """
        length, channels = min(self.samples, int(self.sfreq)), range(len(self.channels))
        starts = range(0, self.samples - length + 1, self.samples // 9 + 1) if length else range(0)
        spans = [np.median(np.ptp(self.read(channels, s, s + length), axis=1)) for s in starts]
        live = [span for span in spans if span > 0]
        return bool(live and np.median(live) > _IMPLAUSIBLE_MICROVOLTS)
