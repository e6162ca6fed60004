"""The key frames that came from one video file, as one uncompressed zip.

A frame's name is the zip's path, a slash, and `MICROSECONDS-HASH.jpg`.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from pvtg_bench import limits
from pvtg_bench.errors import BenchError
from pvtg_bench.files import atomic_path, digest, home, write_atomic
from pvtg_bench.models.network import Network, Vectors

PACKED = r"^(.+\.zip)/(\d+-[0-9a-f]{24}\.jpg)$"


@dataclass(frozen=True)
class Pack:
    file: Path
    members: tuple[str, ...]

    @classmethod
    def open(cls, file: Path) -> Pack:
        try:
            with ZipFile(file) as archive:
                return cls(file, tuple(archive.namelist()))
        except FileNotFoundError, BadZipFile:
            raise _damaged(file) from None

    @classmethod
    def write(cls, file: Path, jpegs: Iterable[tuple[float, bytes]]) -> Pack:
        """`jpegs` come with their times, which ascend."""
        with atomic_path(file) as temporary, ZipFile(temporary, "w") as archive:
            for time, jpeg in jpegs:
                archive.writestr(ZipInfo(f"{round(time * 1e6)}-{_hash(jpeg)}.jpg"), jpeg)
            return cls(file, tuple(archive.namelist()))

    @property
    def name(self) -> str:
        """Within a dataset, where pictures are named by their content."""
        content = digest(*self.members)
        return f"images/{content[:2]}/{content[2:24]}.zip"

    def frames_at(self, times: Sequence[float]) -> list[str]:
        by_time = {int(member.partition("-")[0]): member for member in self.members}
        return [f"{self.file}/{by_time[round(time * 1e6)]}" for time in times]

    def link_into(self, folder: Path) -> None:
        """The pack gets a second name and takes no more room, wherever the disk allows it."""
        if not (folder / self.name).exists():
            with atomic_path(folder / self.name, durable=False) as temporary:
                try:
                    os.link(self.file, temporary)
                except OSError:
                    shutil.copyfile(self.file, temporary)

    def remember(self, network: Network, rows: Sequence[Vectors]) -> None:
        network.cache.put(self.name, np.array(rows, np.float32).tobytes())

    def rows(self, network: Network) -> dict[str, Vectors]:
        """By member: those that were remembered."""
        if not (known := network.cache.get(self.name)):
            return {}
        rows = np.frombuffer(known, np.float32).reshape(len(self.members), -1)
        return dict(zip(self.members, rows, strict=True))


@dataclass(frozen=True)
class PackedFrame:
    pack: Path
    member: str

    @classmethod
    def at(cls, path: Path) -> PackedFrame | None:
        return cls(path.parent, path.name) if re.match(PACKED, path.as_posix()) else None

    def read(self) -> bytes:
        try:
            with ZipFile(self.pack) as archive, archive.open(self.member) as file:
                jpeg = file.read(limits.IMAGE_BYTES)
        except FileNotFoundError, BadZipFile, KeyError:
            raise _damaged(self.pack) from None
        if _hash(jpeg) != self._content:
            raise _damaged(self.pack)
        return jpeg

    def unpacked(self) -> Path:
        """A file that any program can open. It stays in the cache."""
        path = home() / "cache" / "key-frames" / self._content[:2] / f"{self._content[2:]}.jpg"
        if not path.exists():
            write_atomic(path, self.read())
        return path

    @property
    def _content(self) -> str:
        return self.member[-28:-4]


def _hash(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()[:24]


def _damaged(file: Path) -> BenchError:
    return BenchError(f"{file} is missing or damaged. Delete it, and prepare the dataset again.")
