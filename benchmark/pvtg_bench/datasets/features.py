"""The encoder's embeddings of a dataset's shots, titles and covers, memory-mapped."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pvtg_bench import images
from pvtg_bench.datasets.card import CARD_FILE, DatasetCard
from pvtg_bench.datasets.packs import Pack, PackedFrame
from pvtg_bench.documents import read_json
from pvtg_bench.errors import BenchError
from pvtg_bench.files import atomic_path, digest, exclusive, file_digest
from pvtg_bench.models import unit
from pvtg_bench.parallel import Compute, parallel_map
from pvtg_bench.progress import progress
from pvtg_bench.protocols.protocol import Protocol, get_protocol

KINDS = ("shots", "titles", "covers")
_CHUNK = 512


@dataclass(frozen=True)
class Features:
    """float16 rows of length 1, in the order of the tables. What does not exist is all zeros."""

    shots: NDArray[np.float16]
    covers: NDArray[np.float16]
    open_titles: Callable[[], NDArray[np.float16]]

    @cached_property
    def titles(self) -> NDArray[np.float16]:
        """Only when asked for: computing them loads another model."""
        return self.open_titles()


def features_folder(dataset_folder: Path, protocol: Protocol, canonical: int | None = None) -> Path:
    """Named for all that the features come from. `canonical` is the image loader's version."""
    image, text = protocol.encoder.image_tower, protocol.encoder.text_tower
    parts = [image.weights.identity, image.version, text.version]
    # Each of these joins only where it says something, so that stored releases keep their names.
    if text.weights.identity != image.weights.identity:
        parts.append(text.weights.identity)
    if (canonical := canonical or images.CANONICAL_VERSION) > 1:
        parts.append(canonical)
    if content := read_json(dataset_folder / CARD_FILE, DatasetCard).full_fingerprint:
        parts.append(content)
    return dataset_folder / "features" / f"{protocol.name}-{digest(*parts)[:12]}"


def own_folder(dataset_folder: Path, identity: str) -> Path:
    """Where the features that came with the source lie."""
    return dataset_folder / "features" / f"own-{digest(identity)[:12]}"


def own_identity(folder: Path) -> str:
    return file_digest(folder / "shots.npy")[:16]


@dataclass(frozen=True)
class Inputs:
    """What features are made from. Every method reads them, so no test cover may be here."""

    folder: Path
    videos: pl.DataFrame
    shots: pl.DataFrame
    protocol: Protocol
    compute: Compute
    picture: Callable[[str], Path]


def open_own_features(inputs: Inputs, identity: str) -> Features:
    folder = own_folder(inputs.folder, identity)
    titles = partial(_given, inputs, folder, "titles")
    return Features(_given(inputs, folder, "shots"), _given(inputs, folder, "covers"), titles)


def stored_folder(inputs: Inputs) -> Path:
    """Without its frames, a release keeps the features that an earlier image loader gave it."""
    folder = features_folder(inputs.folder, inputs.protocol)
    if folder.exists() or not _lacking_pixels(inputs):
        return folder
    versions = range(images.CANONICAL_VERSION - 1, 0, -1)
    earlier = (features_folder(inputs.folder, inputs.protocol, version) for version in versions)
    return next(filter(Path.exists, earlier), folder)


def open_features(inputs: Inputs) -> Features:
    """Open the stored features, after computing those that the dataset does not hold yet."""
    folder = stored_folder(inputs)
    shots = _computed(inputs, folder, "shots", None)
    covers = _computed(inputs, folder, "covers", shots.shape[1])
    return Features(shots, covers, partial(_computed, inputs, folder, "titles", shots.shape[1]))


def _given(inputs: Inputs, folder: Path, kind: str) -> NDArray[np.float16]:
    if (stored := _open(folder / f"{kind}.npy", _height(inputs, kind))) is None:
        raise BenchError(f"{folder} is missing or damaged. Prepare the dataset again.")
    return stored


def _computed(inputs: Inputs, folder: Path, kind: str, width: int | None) -> NDArray[np.float16]:
    path, height = folder / f"{kind}.npy", _height(inputs, kind)
    with exclusive(folder):
        if (stored := _open(path, height)) is not None:
            return stored
        if kind != "titles" and (reason := _lacking_pixels(inputs)):
            raise BenchError(reason)
        write_rows(path, height, _embeddings(inputs, kind, width))
    written: NDArray[np.float16] = np.load(path, mmap_mode="r")
    return written


def write_rows(path: Path, height: int, blocks: Iterable[NDArray[Any]]) -> None:
    """Write blocks of rows as one array, a block at a time."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        for block in blocks:
            if not file.tell():
                header = {"descr": "<f2", "fortran_order": False, "shape": (height, block.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.astype("<f2").tobytes())


def _height(inputs: Inputs, kind: str) -> int:
    return (inputs.shots if kind == "shots" else inputs.videos).height


def _open(path: Path, height: int) -> NDArray[np.float16] | None:
    try:
        array: NDArray[np.float16] = np.load(path, mmap_mode="r")
    except OSError, ValueError, EOFError:
        return None
    return array if len(array) == height else None


def _lacking_pixels(inputs: Inputs) -> str | None:
    """Why features cannot be computed, if they cannot."""
    if inputs.shots["keyframe"].is_null().all():
        return (
            f"{inputs.folder.name} has no pixels, and no stored features for the protocol "
            f"{inputs.protocol.name}. Prepare it with videos, key frames or features.parquet."
        )
    if (inputs.shots["keyframe"].is_null() & inputs.shots["keyframe_time"].is_not_null()).any():
        return (
            f"{inputs.folder.name} has no stored features for the protocol "
            f"{inputs.protocol.name}, and only some of its key frames. Use the release's "
            "protocol, or restore the rest with `pvtg-bench data frames`."
        )
    return None


def _embeddings(inputs: Inputs, kind: str, width: int | None) -> Iterator[NDArray[Any]]:
    text = pl.concat_str("title", "tags", separator=". ", ignore_nulls=True).replace("", None)
    names = {
        "shots": inputs.shots["keyframe"],
        "titles": inputs.videos.select(text).to_series(),
        "covers": inputs.videos["cover"],
    }[kind]
    # A picture that many shots share is embedded at its first shot alone.
    is_new = names.is_first_distinct() & names.is_not_null()
    table = pl.DataFrame({"name": names, "is_new": is_new, "is_shared": names.is_duplicated()})
    chunks = list(table.iter_slices(_CHUNK))
    as_input = str if kind == "titles" else inputs.picture
    batches: Iterator[list[Any]] = (
        [as_input(name) for name in chunk.filter("is_new")["name"]] for chunk in chunks
    )
    embed = partial(_embed, inputs.protocol.name, inputs.compute.device)
    if width is None:
        # The first chunk may hold no picture, so one goes ahead to show the width.
        batches = chain([[as_input(names.drop_nulls()[0])]], batches)
    results = parallel_map(embed, batches, threads=0, cluster=inputs.compute.cluster)
    width = width or next(results).shape[1]
    shared: dict[str, NDArray[np.float16]] = {}
    for chunk, rows in zip(
        chunks, progress(results, f"Features of {kind}", len(chunks)), strict=True
    ):
        block = np.zeros((len(chunk), width), np.float16)
        block[chunk["is_new"].to_numpy()] = rows.reshape(-1, width)
        repeats = chunk.with_row_index().filter("is_shared").drop_nulls("name")
        for place, name in repeats.select("index", "name").iter_rows():
            block[place] = shared.setdefault(name, block[place].copy())
        yield block


def _embed(protocol: str, device: str | None, inputs: list[Any]) -> NDArray[np.float32]:
    encoder = get_protocol(protocol).encoder
    if inputs and isinstance(inputs[0], str):
        return encoder.texts(inputs, device)
    remembered = cache(lambda pack: Pack.open(pack).rows(encoder.image_tower))
    rows, pictures = {}, {}
    for number, path in enumerate(inputs):
        if not (frame := PackedFrame.at(path)):
            pictures[number] = path
        elif frame.member in remembered(frame.pack):
            rows[number] = remembered(frame.pack)[frame.member]
        else:
            pictures[number] = frame.read()
    rows |= zip(pictures, encoder.image_tower(list(pictures.values()), device), strict=True)
    return unit(np.array([rows[number] for number in range(len(inputs))], np.float32))
