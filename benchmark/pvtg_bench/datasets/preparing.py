"""`data prepare`: source files in, a prepared dataset out."""

import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pvtg_bench.datasets.building import build_tables
from pvtg_bench.datasets.card import CARD_FILE
from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.datasets.finding import SOURCES, remember
from pvtg_bench.datasets.source import Request, Source
from pvtg_bench.datasets.writing import CONTENTS, write_dataset
from pvtg_bench.declarations import declared
from pvtg_bench.errors import BenchError, explaining_missing_extras
from pvtg_bench.files import PathLike, check_replaceable, digest, exclusive, home, replace_folder
from pvtg_bench.parallel import Compute
from pvtg_bench.progress import log
from pvtg_bench.protocol import get_protocol
from pvtg_bench.settings import configured


@explaining_missing_extras()
def prepare(
    name: str | Source,
    *,
    source: PathLike | None = None,
    videos: PathLike | None = None,
    protocol: str | None = None,
    out: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    features: bool = True,
    device: str | None = None,
    cluster: str | None = None,
) -> Dataset:
    """Prepare a dataset. After a kill, the same call goes on from where it stopped."""
    declaration: Source = declared(SOURCES, name, "SOURCE") if isinstance(name, str) else name
    source_folder, video_folder = _folder(source, "--source"), _folder(videos, "--videos")
    suffix = f"-{digest(source_folder, video_folder)[:8]}" if source or videos else ""
    folder = Path(out).resolve() if out else home() / "datasets" / f"{declaration.name}{suffix}"
    work = folder.with_name(f".{folder.name}.partial")
    request = Request(
        source=source_folder,
        videos=video_folder,
        protocol=get_protocol(protocol or declaration.protocol).name,
        compute=Compute(device, cluster),
        work=work,
        settings=configured(declaration.settings or object, settings or {}, declaration.name),
    )
    with exclusive(folder):
        check_replaceable(folder, CARD_FILE, CONTENTS)
        annotations = declaration.read(request)
        tables = build_tables(annotations, request)
        shutil.rmtree(work / "dataset", ignore_errors=True)
        write_dataset(work / "dataset", tables, declaration, annotations, request.protocol)
        replace_folder(work / "dataset", folder)
        shutil.rmtree(work)
    dataset = Dataset(folder)
    remember(dataset, by_name=True)
    if features and dataset.card.has_pixels and not declaration.builds_itself:
        if find_spec("torch"):
            dataset.library(compute=request.compute).store_features()
        else:
            log.info("torch is not installed, so features wait until a method needs them.")
    return dataset


def _folder(path: PathLike | None, option: str) -> Path | None:
    if path is not None and not Path(path).is_dir():
        raise BenchError(f"{option} {path} is not a folder. Name the folder that holds the files.")
    return None if path is None else Path(path).resolve()
