"""From a container's packets to frames with trustworthy times."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from pvtg_bench import limits
from pvtg_bench.files import PathLike
from pvtg_bench.parallel import stop_if_abandoned
from pvtg_bench.video.clock import Clock
from pvtg_bench.video.colours import converted
from pvtg_bench.video.container import BrokenVideo, is_broadcast, origin, report_damage
from pvtg_bench.video.frame import Display, Frame
from pvtg_bench.video.interlacing import deinterlaced

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# Containers with an index and a stated length. In the others both are FFmpeg's estimates.
_INDEXED = {"mov", "matroska"}
_SHORTFALL_SECONDS = 1.0
_WORTH_SEEKING_SECONDS = 1.0


class Decoder:
    """The main video stream of an open file."""

    def __init__(self, path: PathLike, container: InputContainer, threads: int = 0) -> None:
        self._path, self._container = path, container
        self._first: Display | None = None
        self._display: Display | None = None
        self.is_interlaced = False
        """Whether any frame so far was."""
        self._kind: object = None
        self._first_aspect: object = None
        self.stream = _main_stream(path, container)
        codec = self.stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        codec.options = {"max_pixels": str(limits.IMAGE_PIXELS)}
        self._tick = float(self.stream.time_base or 1)
        self._indexed = container.format.name.partition(",")[0] in _INDEXED
        self._broadcast = is_broadcast(container)

    def frames(self, near: float | None = None) -> Iterator[Frame]:
        """Every frame, or those from the last key frame before the time `near`."""
        return deinterlaced(self._timed(near))

    def duration(self) -> float:
        """As the file states it, or else by reading its packets to the end."""
        if self._container.duration and not self._broadcast:
            return self._container.duration / 1e6
        clock, rate = Clock(None, self._broadcast), float(self.stream.guessed_rate or 30)
        for packet in self._packets(checked=False):
            stamp = None if packet.dts is None else packet.dts * self._tick
            clock.time_of(stamp, (packet.duration or 0) * self._tick or 1 / rate)
        return round(clock.due, 6)

    def _timed(self, near: float | None) -> Iterator[Frame]:
        zero, tick = origin(self._container), self._tick
        if near is not None:
            self._container.seek(int((near + zero) / tick), stream=self.stream)
        # AVI stores no presentation times. FFmpeg's guesses come out of order with B-frames.
        by_decoding_time = self._container.format.name == "avi"
        clock = Clock(None if by_decoding_time else zero, self._broadcast)
        for index, decoded in enumerate(self._decoded(checked=near is None)):
            display = self._display_of(decoded)
            stamp = decoded.dts if by_decoding_time else decoded.pts
            duration = decoded.duration * tick or 1 / display.rate
            time = clock.time_of(None if stamp is None else stamp * tick, duration)
            if time > limits.VIDEO_SECONDS:
                raise BrokenVideo(self._path, f"lasts over {limits.VIDEO_SECONDS:,} s, the limit")
            self._first = self._first or display
            self.is_interlaced |= decoded.interlaced_frame
            yield Frame(
                index if near is None else None, time, duration, display, self._first, decoded
            )
        if not clock.due and near is None:
            raise BrokenVideo(self._path, "has no frame that can be decoded")

    def key_frame_between(self, now: float, then: float) -> bool:
        """Whether a seek to `then` would spare some decoding."""
        if not self._indexed or then - now < _WORTH_SEEKING_SECONDS:
            return False
        entries, tick = self.stream.index_entries, self._tick
        zero = origin(self._container)
        found = entries.search_timestamp(int((then + zero) / tick))
        if found < 0 or found == len(entries) - 1:
            return True  # Matroska's index is read at the first seek.
        return entries[found].timestamp * tick - zero > now

    def _packets(self, checked: bool) -> Iterator[av.Packet[Any]]:
        ends: dict[int, int] = {}
        for packet in self._container.demux():
            number = packet.stream_index
            if packet.pts is not None:
                ends[number] = max(ends.get(number, 0), packet.pts + (packet.duration or 0))
            # A decoder takes an empty packet for the end of the stream.
            if number == self.stream.index and packet.size:
                yield packet
        if checked and self._indexed:
            self._check_length(ends)

    def _check_length(self, ends: dict[int, int]) -> None:
        """A download that stopped halfway still decodes, but states its full length."""
        stated = (self._container.duration or 0) / 1e6
        streams: Iterable[av.stream.Stream] = self._container.streams
        if self.stream.duration:
            stated, streams = self.stream.duration * self._tick, [self.stream]
        end = max(ends.get(s.index, 0) * float(s.time_base or 0) for s in streams)
        if stated - end > max(_SHORTFALL_SECONDS, 0.02 * stated):
            raise BrokenVideo(self._path, f"is cut short, at {end:.1f} of {stated:.1f} s")

    def _decoded(self, checked: bool) -> Iterator[av.VideoFrame]:
        import av

        good = damaged = 0
        for packet in chain(self._packets(checked), [None]):
            stop_if_abandoned()
            try:
                frames = self.stream.decode(packet)
            except MemoryError:
                raise
            except av.FFmpegError:
                if good:  # Before that, it is a recording that begins between two key frames.
                    damaged += 1
                    report_damage(str(self._path), "frames")
                continue
            good += len(frames)
            yield from frames
        if damaged > good:
            raise BrokenVideo(self._path, f"is damaged in {damaged} of {damaged + good} frames")

    def _display_of(self, decoded: av.VideoFrame) -> Display:
        # Broadcasts change the pixels' shape between programmes. A container's own word on it
        # holds until then.
        aspect = self.stream.codec_context.sample_aspect_ratio
        kind = decoded.width, decoded.height, decoded.format.name, decoded.colorspace, aspect
        if self._display is None or kind != self._kind:
            if aspect == self._first_aspect or self._first is None:
                self._first_aspect, aspect = aspect, self.stream.sample_aspect_ratio
            self._kind, self._display = kind, Display.of(self.stream, decoded, float(aspect or 1))
            short, long = sorted((self._display.width, self._display.height))
            if long > limits.IMAGE_ASPECT * short:
                raise BrokenVideo(self._path, f"is narrower than {limits.IMAGE_ASPECT}:1")
            # What cannot be converted fails here, where the file is known.
            converted(decoded, (16, 16), "gray", ("POINT",), self._display.colours.matrix)
        return self._display


def _main_stream(path: PathLike, container: InputContainer) -> av.VideoStream:
    """The stream that a player would show: never cover art, the default one, else the largest."""
    from av.stream import Disposition

    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and Disposition.attached_pic not in stream.disposition
    ]
    if not streams:
        raise BrokenVideo(path, "has no video stream that can be decoded")
    return max(streams, key=lambda s: (Disposition.default in s.disposition, _area(s)))


def _area(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
