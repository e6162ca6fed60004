"""A folder of entries, with the ledger, the quoted figures and the studies that lie beside them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pvtg_bench.documents import read_yaml
from pvtg_bench.errors import BenchError, Faults
from pvtg_bench.progress import progress
from pvtg_leaderboard.entries.answers import check_answers
from pvtg_leaderboard.entries.entry import Entry, is_submission, load_entry
from pvtg_leaderboard.entries.ledger import LEDGER_FILE, Ledger, read_ledger
from pvtg_leaderboard.entries.names import slug
from pvtg_leaderboard.entries.reported import Paper, load_paper
from pvtg_leaderboard.entries.studies import Study, load_study

REPORTED, STUDIES, SETTINGS = "reported", "studies", "settings"
DESCRIPTIONS_FILE = "datasets.yaml"


class _Descriptions(msgspec.Struct):
    format: int
    datasets: dict[str, str]


@dataclass(frozen=True)
class Collection:
    entries: list[Entry]
    ledger: Ledger
    papers: list[Paper]
    studies: list[Study]
    descriptions: dict[str, str]
    """The maintainers' words on each dataset, by its title, in the order of the site's menu."""


def load_collection(folder: Path) -> Collection:
    """Everything in the folder, or an error that names each broken part."""
    if not folder.is_dir():
        raise BenchError(f"{folder} is not a folder. Name the folder that holds the entries.")
    if is_submission(folder):
        raise BenchError(f"{folder} is one submission. Name the folder that holds the entries.")
    faults = Faults(str(folder))
    entries = _load_each(_load_current, _entry_paths(folder), faults)
    papers = _load_each(load_paper, _visible(folder / REPORTED), faults)
    studies = _load_each(load_study, _visible(folder / STUDIES), faults)
    pages: dict[str, Entry] = {}
    for entry in entries:
        if (first := pages.setdefault(slug(entry.id), entry)) is not entry:
            faults.add(f"{first.id} and {entry.id} would share one page. Rename either folder.")
    faults.raise_any()
    described = folder / DESCRIPTIONS_FILE
    descriptions = read_yaml(described, _Descriptions).datasets if described.exists() else {}
    return Collection(entries, read_ledger(folder / LEDGER_FILE), papers, studies, descriptions)


def entries_and_ledgers(paths: Sequence[Path]) -> list[tuple[Path, Path | None]]:
    """The entries at or in `paths`, each with the ledger of the folder that it lies in."""
    found: list[tuple[Path, Path | None]] = []
    for path in paths:
        if _is_furniture(path):
            continue  # As `submissions/*` brings in.
        if not is_submission(path) and any(map(is_submission, inside := _entry_paths(path))):
            found += [(entry, path / LEDGER_FILE) for entry in inside]
        else:
            ledger = Path(os.path.abspath(path)).parent / LEDGER_FILE
            found.append((path, ledger if ledger.is_file() else None))
    if not found:
        raise BenchError(f"{paths[0]} is not an entry. Name an entry's folder.")
    return found


def _load_current(folder: Path) -> Entry:
    entry = load_entry(folder)
    for run in entry.runs:
        check_answers(run)
    return entry


def _is_furniture(path: Path) -> bool:
    """What lies among the entries without being one."""
    is_reserved = path.name in (REPORTED, STUDIES, SETTINGS)
    return (is_reserved or path.is_file()) and not is_submission(path)


def _entry_paths(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if not _is_furniture(path)]


def _visible(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _load_each[Loaded](
    load: Callable[[Path], Loaded], paths: list[Path], faults: Faults
) -> list[Loaded]:
    loaded = []
    for path in progress(paths, "Reading entries", len(paths)):
        with faults.catching():
            if path.is_symlink():
                raise BenchError(f"{path} is a link. Put the file itself there.")
            loaded.append(load(path))
    return loaded
