"""Where files live, and how they are written so that a reader never meets half of one."""

import hashlib
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from pvtg_bench.errors import BenchError

PathLike = str | os.PathLike[str]
LITTER = {".DS_Store", "Thumbs.db"}


def home() -> Path:
    """The folder for prepared datasets and caches."""
    if chosen := os.environ.get("PVTG_BENCH_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("pvtg-bench")


def as_stored(folder: Path, name: str) -> str:
    """`name` with its accents spelled as the file has them: macOS takes them apart."""
    if name.isascii():
        return name
    spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next((spelling for spelling in spellings if os.path.exists(folder / spelling)), name)


@contextmanager
def atomic_path(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """A temporary path that becomes `target` if the block ends well.

    `durable=False` skips the flush to disk, for files that carry their own checksum.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".tmp-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield temporary
        if durable:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)) and error.errno:
            error.filename = str(target)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_atomic(target: Path, content: bytes | str, *, durable: bool = True) -> None:
    with atomic_path(target, durable=durable) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def check_replaceable(folder: Path, marker: str, ours: Collection[str]) -> None:
    """Refuse to replace a folder that holds anything but an earlier output of the same kind."""
    if folder.exists() and (folder.samefile(".") or folder.is_mount()):
        raise BenchError(
            f"{folder} is the current folder or a mounted disk, which cannot be replaced. "
            "Give --out a folder inside it."
        )
    names = set(os.listdir(folder)) - LITTER if folder.exists() else set()
    marked = marker in names and (not marker.endswith(".json") or is_own_json(folder / marker))
    if foreign := names - set(ours) if marked else names:
        raise would_destroy(folder, min(foreign))


def is_own_json(path: Path) -> bool:
    """Other programs write a dataset.json or result.json too. Ours start with their format."""
    with path.open("rb") as file:
        return re.match(rb'\{\s*"format": ?\d', file.read(64)) is not None


def would_destroy(folder: Path, name: str) -> BenchError:
    return BenchError(
        f"{folder} holds {name}, which writing there would destroy. "
        "Move it, or choose another --out."
    )


def replace_folder(finished: Path, target: Path) -> None:
    """Put a finished folder in place of `target`, which stays whole until then."""
    previous = target.with_name(f".{target.name}.previous")
    if target.exists():
        shutil.rmtree(previous, ignore_errors=True)
        target.rename(previous)
    finished.rename(target)
    shutil.rmtree(previous, ignore_errors=True)


@contextmanager
def exclusive(target: Path) -> Iterator[None]:
    """Wait until no other process is writing `target`. A killed process frees it."""
    from filelock import FileLock

    with FileLock(home() / "locks" / digest(str(target.resolve()))[:24]):
        yield


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """SHA-256 of a sequence of byte strings and printable values."""
    hasher = hashlib.sha256()
    for part in parts:
        raw = isinstance(part, bytes | memoryview)
        content = memoryview(part if raw else str(part).encode(errors="surrogatepass"))  # type: ignore[arg-type]
        hasher.update(content.nbytes.to_bytes(8, "little"))
        hasher.update(content)
    return hasher.hexdigest()


def stable_seed(*parts: object) -> int:
    """A 32-bit seed that depends on `parts` alone, on every machine."""
    return int(digest(*parts)[:8], 16)
