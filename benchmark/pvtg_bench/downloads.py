"""Fetching one file by its URL."""

import http.client
import urllib.request
from pathlib import Path

from pvtg_bench import limits
from pvtg_bench.errors import BenchError
from pvtg_bench.files import atomic_path, file_digest
from pvtg_bench.progress import log


def download(url: str, target: Path, sha256: str = "", max_bytes: int = limits.TABLE_BYTES) -> Path:
    """Fetch `url`, unless `target` holds it. The file appears only if its hash starts as given."""
    if target.is_file() and file_digest(target).startswith(sha256):
        return target
    log.info("Downloading %s", url)
    with atomic_path(target) as temporary, temporary.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                while block := response.read(1 << 20):
                    if file.tell() + len(block) > max_bytes:
                        raise BenchError(f"{url} is larger than the limit of {max_bytes:,} bytes.")
                    file.write(block)
                if response.length:
                    raise http.client.IncompleteRead(b"", response.length)
        except (
            urllib.error.URLError,
            http.client.HTTPException,
            TimeoutError,
            ConnectionError,
        ) as error:
            raise BenchError(f"{url} could not be downloaded ({error}).") from None
        file.flush()
        if not file_digest(temporary).startswith(sha256):
            raise BenchError(f"{url} sent a file with the wrong checksum, so it was discarded.")
    return target
