"""Ratings as the AVA dataset publishes them (Murray et al. 2012).

AVA.txt has no header. A line holds an index, an image's id, and how many people gave the image
each rating from 1 to 10, with spaces between. Its further columns are not needed.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pvtg_bench import BenchError
from pvtg_bench.errors import Faults, quoted
from pvtg_bench.images import SUFFIXES, Picture
from pvtg_bench.parallel import parallel_map
from pvtg_bench.progress import log, progress

MAX_BYTES = 256 << 20
_LINE = re.compile(r"\s*\S+\s+(\S+)((?:\s+[0-9]{1,9}){10})(?:\s.*)?")


@dataclass(frozen=True)
class Ratings:
    pictures: list[Picture]
    means: NDArray[np.float32]
    left_out: int
    """Rated images that are missing or broken. Copies of AVA have a few."""


def read_ratings(path: Path) -> Ratings:
    """The images are in the folder `images` beside the file, each named by its id."""
    means, folder = mean_ratings(path), path.parent / "images"
    names = map(Path, sorted(os.listdir(folder)) if folder.is_dir() else ())
    files = {name.stem: folder / name for name in names if name.suffix.lower() in SUFFIXES}
    present = [image_id for image_id in means if image_id in files]
    opened = parallel_map(_readable, [files[image_id] for image_id in present])
    pictures = zip(present, progress(opened, "Checking rated images", len(present)), strict=True)
    usable = {image_id: picture for image_id, picture in pictures if picture}
    if left_out := [image_id for image_id in means if image_id not in usable]:
        lack = (
            f"{folder} has no readable file for {len(left_out):,} of the {len(means):,} images "
            f"that {path.name} rates, such as {quoted(left_out[0] + '.jpg')}."
        )
        if len(left_out) > len(usable):
            raise BenchError(f"{lack} Put them there, or remove their lines.")
        log.warning("%s They are left out.", lack)
    rated = np.array([means[image_id] for image_id in usable], np.float32)
    return Ratings(list(usable.values()), rated, len(left_out))


def mean_ratings(path: Path) -> dict[str, float]:
    if not path.is_file():
        raise BenchError(f"{path} is missing. `ratings` must name a file such as AVA.txt.")
    if path.stat().st_size > MAX_BYTES:
        raise BenchError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    faults = Faults(str(path))
    means: dict[str, float] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        if not (match := _LINE.fullmatch(line)):
            mend = "Write an index, an image's id and ten counts, with spaces between."
            faults.add(f"line {number} is {quoted(line)}. {mend}", "form")
        elif match[1] in means:
            faults.add(f"line {number} rates {quoted(match[1])} again. Keep one.", "repeat")
        elif not any(counts := [int(count) for count in match[2].split()]):
            faults.add(f"line {number} has no votes. Remove it.", "votes")
        else:
            means[match[1]] = float(np.average(range(1, 11), weights=counts))
    if not (means or faults):
        faults.add("it is empty. Add a line for each rated image.")
    faults.raise_any()
    return means


def _readable(file: Path) -> Picture | None:
    try:
        picture = Picture.of(file)
        picture.canonical()
    except BenchError:
        return None
    return picture
