"""The one cache of computed values, keyed on everything that a value depends on.

An entry is a file with a checksum, renamed into place. So processes can share a cache, on a
network disk too, and a damaged entry is a miss rather than a wrong number.
"""

import zlib
from pathlib import Path

from pvtg_bench.files import digest, home, write_atomic


class Cache:
    def __init__(self, name: str, *depends_on: object) -> None:
        """`depends_on` is what all entries share: weights, preprocessing, settings."""
        self._folder = home() / "cache" / f"{name}-{digest(*depends_on)[:16]}"

    def get(self, key: str) -> bytes | None:
        try:
            entry = self._path(key).read_bytes()
        except FileNotFoundError:
            return None
        return entry[4:] if entry[:4] == _checksum(key, entry[4:]) else None

    def put(self, key: str, value: bytes) -> None:
        write_atomic(self._path(key), _checksum(key, value) + value, durable=False)

    def _path(self, key: str) -> Path:
        name = digest(key)
        return self._folder.joinpath(name[:2], name[2:40])


def _checksum(key: str, value: bytes) -> bytes:
    # The key takes part, so that an entry copied over another is noticed too.
    return zlib.crc32(value, zlib.crc32(digest(key).encode())).to_bytes(4, "little")
