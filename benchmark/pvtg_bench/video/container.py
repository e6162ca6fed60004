"""Opening a video file so that FFmpeg reads that file and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pvtg_bench.errors import BenchError
from pvtg_bench.files import PathLike
from pvtg_bench.progress import log

if TYPE_CHECKING:
    from av.container import InputContainer

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".flv", ".ogv", ".wmv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mxf"),
)
# FFmpeg goes by content, not by suffix, and its playlist formats open whatever they name.
_SELF_CONTAINED = "mov,matroska,avi,flv,ogg,asf,mpeg,mpegts,mxf"


class BrokenVideo(BenchError):
    """A fault of one file, which need not stop the work on others."""

    def __init__(self, path: PathLike, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return (
            f"The video {self.path} {self.reason}. "
            "Check the path, fetch the file again, or convert it to MP4 or WebM."
        )


@contextmanager
def opened(path: PathLike) -> Iterator[InputContainer]:
    """The file's container. Whatever FFmpeg raises in the block becomes `BrokenVideo`."""
    import av

    if not Path(path).is_file():
        raise BrokenVideo(path, "is missing")
    try:
        container = av.open(
            f"file:{Path(path).absolute()}",
            container_options={"format_whitelist": _SELF_CONTAINED, "protocol_whitelist": "file"},
        )
    except av.FFmpegError as error:
        reason = error.strerror if isinstance(error, OSError) else "no known video format"
        raise BrokenVideo(path, f"cannot be opened ({reason})") from None
    with container:
        try:
            yield container
        except MemoryError:
            raise  # The machine's fault, not the file's.
        except av.FFmpegError as error:
            raise BrokenVideo(path, f"is damaged ({error.strerror})") from None


@lru_cache(maxsize=1024)  # Once, however often the file is read.
def report_damage(path: str, part: str) -> None:
    log.warning("The video %s has damaged %s. The rest is read.", path, part)


def origin(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / 1e6


def is_broadcast(container: InputContainer) -> bool:
    """Whether such files can be joined end to end, so that their clock jumps."""
    return container.format.name in ("mpeg", "mpegts")
