"""A video's sound."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pvtg_bench import limits
from pvtg_bench.files import PathLike
from pvtg_bench.video.clock import Clock
from pvtg_bench.video.container import BrokenVideo, is_broadcast, opened, origin, report_damage

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

_AUDIBLE_GAP = 0.015


def read_audio(path: PathLike, rate: int) -> Iterator[NDArray[np.float32]]:
    """Consecutive chunks of mono samples at `rate` Hz, from 0:00, with silence in any gap.

    A file with no sound gives none.
    """
    import av

    with opened(path) as container:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            return
        if stream.codec_context is None:
            raise BrokenVideo(path, "has sound in an unknown codec")
        # A resampler takes one layout and rate, and a broadcast may change them midway.
        resampler, shape = None, None
        clock, heard = Clock(origin(container), is_broadcast(container)), 0.0
        for frame in _decoded(path, container, stream):
            seconds = frame.samples / frame.sample_rate
            time = clock.time_of(frame.time, seconds)
            if time > limits.VIDEO_SECONDS:
                raise BrokenVideo(path, f"lasts over {limits.VIDEO_SECONDS:,} s, the limit")
            gap = time - heard if time - heard > _AUDIBLE_GAP else 0
            if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)) or gap:
                yield from _samples(resampler, None)
                resampler = av.AudioResampler("flt", "mono", rate, options={"rematrix_maxval": "1"})
            for left in range(round(gap * rate), 0, -rate):
                yield np.zeros(min(left, rate), np.float32)
            yield from _samples(resampler, frame)
            heard += gap + seconds
        yield from _samples(resampler, None)


def _decoded(
    path: PathLike, container: InputContainer, stream: av.AudioStream
) -> Iterator[av.AudioFrame]:
    import av

    for packet in chain((packet for packet in container.demux(stream) if packet.size), [None]):
        try:
            yield from stream.decode(packet)
        except MemoryError:
            raise
        except av.FFmpegError:
            report_damage(str(path), "sound")


def _samples(
    resampler: av.AudioResampler | None, frame: av.AudioFrame | None
) -> Iterator[NDArray[np.float32]]:
    for chunk in resampler.resample(frame) if resampler else ():
        yield chunk.to_ndarray()[0].astype(np.float32, copy=False)
