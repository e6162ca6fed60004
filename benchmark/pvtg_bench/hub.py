"""The Hugging Face Hub: uploads as one commit, and downloads that all come from one commit."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import file_digest

Kind = Literal["dataset", "space"]
_IN_NEW_REPOSITORIES = {".gitattributes", "README.md", "index.html", "style.css"}


@dataclass(frozen=True)
class Snapshot:
    """One commit of a dataset repository."""

    repository: str
    commit: str
    files: Mapping[str, Any]
    """The client's record of each file, by its path."""

    def fetch(self, name: str, folder: Path) -> Path:
        """Download one file to `folder / name`, and check it against the Hub's hash."""
        from huggingface_hub import hf_hub_download

        with _explaining("read", self.repository):
            hf_hub_download(
                self.repository, name, repo_type="dataset", revision=self.commit, local_dir=folder
            )
        path, listed = folder / name, self.files[name]
        if not (
            file_digest(path) == listed.lfs.sha256
            if listed.lfs
            else _git_hash(path) == listed.blob_id
        ):
            path.unlink()
            raise BenchError(f"{name} of {self.repository} arrived damaged. Run this again.")
        return path


def open_snapshot(repository: str, revision: str | None = None) -> Snapshot:
    """A branch, tag or commit as it is now. The default is the main branch."""
    from huggingface_hub import HfApi, RepoFile

    api = HfApi()
    with _explaining("read", repository):
        commit = str(api.dataset_info(repository, revision=revision, timeout=60).sha)
        tree = api.list_repo_tree(repository, recursive=True, revision=commit, repo_type="dataset")
        return Snapshot(repository, commit, {f.path: f for f in tree if isinstance(f, RepoFile)})


def upload(
    files: Mapping[str, Path],
    repository: str,
    *,
    kind: Kind,
    message: str,
    private: bool,
    marker: str | None = None,
    delete_patterns: Sequence[str] = (),
) -> str:
    """Commit files by their names in the repository. Returns the commit's id.

    A repository that already holds files must hold `marker`, the sign of an earlier upload of
    this kind. An existing repository keeps its visibility, so a public one is refused `private`.
    """
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    if repository.count("/") != 1:
        raise BenchError(f"{quoted(repository)} is not a Hub repository. Write OWNER/NAME.")
    api = HfApi()
    with _explaining("write to", repository):
        sdk = "static" if kind == "space" else None
        api.create_repo(repository, repo_type=kind, private=private, space_sdk=sdk, exist_ok=True)
        if private and not api.repo_info(repository, repo_type=kind).private:
            raise BenchError(f"{repository} is public. Ask for a public upload, or name another.")
        present = set(api.list_repo_files(repository, repo_type=kind))
        if marker and marker not in present:
            foreign, replaced = present - _IN_NEW_REPOSITORIES, present & files.keys()
            # A whole site can be the sample page, edited. Only its history tells them apart.
            if replaced and len(api.list_repo_commits(repository, repo_type=kind)) > 1:
                foreign |= replaced
            if foreign:
                raise BenchError(
                    f"{repository} holds {min(foreign)} and no {marker}, so it is someone's other "
                    "work. Name a new repository."
                )
        stale = [
            name
            for name in sorted(present - files.keys() - {".gitattributes"})
            if any(fnmatchcase(name, pattern) for pattern in delete_patterns)
        ]
        # Not `upload_folder`, which may split a large folder over several commits.
        operations: list[Any] = [CommitOperationDelete(name) for name in stale]
        operations += [CommitOperationAdd(name, path) for name, path in files.items()]
        return api.create_commit(repository, operations, commit_message=message, repo_type=kind).oid


def _git_hash(path: Path) -> str:
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


@contextmanager
def _explaining(action: str, repository: str) -> Iterator[None]:
    try:
        yield
    except BenchError:
        raise
    except Exception as error:  # The client raises its HTTP library's errors too.
        if isinstance(error, OSError) and error.errno:
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        mend = "Check the name and the network, and run this again."
        if status in (401, 403, 404):
            mend = "Check the name and revision, and log in with `hf auth login`."
        reason = " ".join(str(error).split())[:200]
        raise BenchError(
            f"Could not {action} {quoted(repository)} on the Hugging Face Hub ({reason}). {mend}"
        ) from None
