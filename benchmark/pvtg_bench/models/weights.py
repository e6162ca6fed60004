"""The one registry entry for a model's files: where they come from and what they must hash to."""

import os
from dataclasses import dataclass
from pathlib import Path

from pvtg_bench.cache import Cache
from pvtg_bench.errors import BenchError
from pvtg_bench.files import digest, file_digest
from pvtg_bench.parallel import parallel_map
from pvtg_bench.progress import log

FOLDER_VARIABLE = "PVTG_BENCH_MODELS"


@dataclass(frozen=True)
class Weights:
    repository: str
    """The name on the Hugging Face Hub, and the subfolder of the user's own models folder."""
    sha256: str = ""
    """The hash of `file`, or its start. Any other file is refused. Metrics always pin it."""
    revision: str = "main"
    file: str = "model.safetensors"
    patterns: tuple[str, ...] = ("*.json",)
    """Other files of the repository that loading needs."""
    url: str = ""
    """Where `file` is, if not on the Hub."""

    @property
    def identity(self) -> str:
        """What a cache key or a result records of these weights."""
        if self.sha256:
            return self.sha256
        files = sorted(path for path in self.folder().rglob("*") if path.is_file())
        return digest(*parallel_map(_remembered_digest, files))

    def path(self) -> Path:
        return self.folder() / self.file

    def folder(self) -> Path:
        """The checked files: from the user's folder, else the usual cache, else the network."""
        own = Path(os.environ.get(FOLDER_VARIABLE, "")).expanduser() / self.repository
        folder = own if os.environ.get(FOLDER_VARIABLE) and own.is_dir() else self._fetch()
        path = folder / self.file
        if self.sha256 and not (
            path.is_file() and _remembered_digest(path).startswith(self.sha256)
        ):
            raise BenchError(
                f"{path} is missing or is not the published file of {self.repository} (SHA-256 "
                f"{self.sha256[:16]}...). Scores need exactly that file: fetch it again."
            )
        return folder

    def _fetch(self) -> Path:
        try:
            return self._from_url() if self.url else self._from_hub()
        except (BenchError, OSError) as error:
            reason = str(error).partition("\n")[0][:160]
            raise BenchError(
                f"The model {self.repository} is not on this machine and could not be fetched "
                f"({reason})\nWays out: run again with network access; or copy its files to "
                f"${FOLDER_VARIABLE}/{self.repository}/ from "
                f"{self.url or 'https://huggingface.co/' + self.repository}; or, if it belongs to "
                "the paper's setup, use `--protocol open` or the method `pvtg-small`."
            ) from None

    def _from_url(self) -> Path:
        import torch

        from pvtg_bench.downloads import download

        target = Path(torch.hub.get_dir()) / "checkpoints" / self.file
        return (target if target.is_file() else download(self.url, target, self.sha256)).parent

    def _from_hub(self) -> Path:
        from huggingface_hub import constants, snapshot_download

        # A snapshot that an interrupted download left behind looks whole, so success is noted.
        fetched = Cache("fetched", self)
        known = fetched.get(constants.HF_HUB_CACHE)
        if known and any(Path(os.fsdecode(known)).glob(self.file)):
            return Path(os.fsdecode(known))
        log.info("Fetching %s, unless the Hugging Face cache has it", self.repository)
        wanted = [self.file, *self.patterns]
        try:
            folder = Path(
                snapshot_download(self.repository, revision=self.revision, allow_patterns=wanted)
            )
        except Exception as error:  # The client raises its HTTP library's errors too.
            raise BenchError(str(error)) from None
        if not any(folder.glob(self.file)):
            raise BenchError(f"{self.file} did not arrive")
        fetched.put(constants.HF_HUB_CACHE, os.fsencode(folder))
        return folder


def _remembered_digest(path: Path) -> str:
    """Hash a large file once, for as long as it stays untouched."""
    status = path.stat()
    key = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    cache = Cache("file-hashes")
    if (known := cache.get(key)) is None:
        known = file_digest(path).encode()
        cache.put(key, known)
    return known.decode()
