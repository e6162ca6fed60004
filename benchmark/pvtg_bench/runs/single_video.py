"""`thumbnail`: videos and folders of liked pictures in, pictures to publish out."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from pathlib import Path
from typing import Any

from PIL import Image

from pvtg_bench.errors import BenchError, explaining_missing_extras, quoted
from pvtg_bench.files import PathLike
from pvtg_bench.methods.interface import about_of
from pvtg_bench.methods.registry import method_class
from pvtg_bench.methods.settings import choices_of, default_settings, setting_names, setting_types
from pvtg_bench.parallel import Compute
from pvtg_bench.progress import log
from pvtg_bench.runs import checkpoints
from pvtg_bench.runs.contact_sheet import contact_sheet
from pvtg_bench.runs.job import Job, plan_job
from pvtg_bench.runs.liked_pictures import liked_pictures
from pvtg_bench.runs.shortlist_dataset import Target, shortlist_dataset
from pvtg_bench.runs.thumbnail_files import check_outputs, name_parts, write_image
from pvtg_bench.runs.thumbnail_maker import (
    FRAME_PICKERS,
    Order,
    SingleThumbnail,
    Size,
    ThumbnailMaker,
)
from pvtg_bench.video import probe
from pvtg_bench.video.shortlist import shortlist

SIZES = {"landscape": (1280, 720), "portrait": (1080, 1920), "square": (1080, 1080)}
MOST_CANDIDATES = 20
_SIDES = range(64, 4097)
_RETRIEVER = "taste"
# Given the file, it would read it a second time. It ranks the shortlist as key frames.
_NEEDS_NO_FILE = "clickornot"


def thumbnail(
    video: PathLike,
    out: PathLike | None = None,
    *,
    history: PathLike | None = None,
    title: str = "",
    **options: Any,
) -> SingleThumbnail:
    """Make one thumbnail with any method. `options` are those of `thumbnails`, but for `count`."""
    histories = [] if history is None else [history]
    return thumbnails([video], out, histories=histories, titles=[title], count=1, **options)[0]


@explaining_missing_extras()
def thumbnails(
    videos: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    histories: PathLike | Sequence[PathLike] = (),
    titles: str | Sequence[str] = (),
    count: int = 1,
    size: str | Size | None = None,
    method: str = "pvtg-small",
    sheet: PathLike | None = None,
    checkpoint: PathLike | None = None,
    retriever: str | None = None,
    settings: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    seed: int = 0,
    device: str | None = None,
) -> list[SingleThumbnail]:
    """For each video, for each history, up to `count` different thumbnails, the best first.

    A retriever's is its best frame. Where there are several, the names of `out` and `sheet` gain
    the video's, the history's and a number. `sheet` shows the frames, the plan and every intensity.
    """
    kind, settings, shape = method_class(method), dict(settings or {}), _size_of(size)
    paths, folders = list(map(Path, _listed(videos))), list(map(Path, _listed(histories)))
    captions = _titles_of(paths, _listed(titles))
    if count not in range(1, MOST_CANDIDATES + 1):
        raise BenchError(f"--count {quoted(count)} must be from 1 to {MOST_CANDIDATES}.")
    for path in paths:
        probe(path)
    liked = [liked_pictures(folder) for folder in folders] or [{}]
    endings = _endings(paths, folders, count)
    check_outputs(
        [_named(file, ending) for file in (out, sheet) if file for ending in endings.values()],
        [*paths, *(file for pictures in liked for file in pictures)],
        Path(out) if out else None,
    )
    if checkpoint and not protocol:
        protocol = _protocol_of(Path(checkpoint))
    if about_of(kind).retrievers and not (retriever or checkpoint):
        retriever = _RETRIEVER
    targets = {
        f"video-{number}": Target(path, captions[number], shortlist(path, count))
        for number, path in enumerate(paths)
    }
    viewers = {f"viewer-{number}": list(pictures.values()) for number, pictures in enumerate(liked)}
    with tempfile.TemporaryDirectory(prefix="pvtg-bench-") as temporary:
        work, with_files = Path(temporary), method != _NEEDS_NO_FILE
        plan = partial(
            plan_job,
            method,
            shortlist_dataset(work, targets, viewers, with_files=with_files, protocol=protocol),
            Compute(device),
            checkpoint=checkpoint,
            retriever=retriever,
            thumbnails=True,
            seed=seed,
        )
        job = plan(settings=settings)
        _warn_of_unused_pictures(job, max(map(len, liked)))
        maker = ThumbnailMaker(job, targets, shape, work)
        numbers = {(query.video.id, query.user_id): n for n, query in enumerate(maker.queries)}
        orders: dict[tuple[int, ...], Order] = {}
        for (v, name), (h, user) in product(enumerate(targets), enumerate(viewers)):
            found = maker.orders(numbers[name, user], count)
            orders |= {(v, h, place): order for place, order in enumerate(found)}
        made = _different(dict(zip(orders, maker.make(list(orders.values())), strict=True)), count)
        for key, each in made.items():
            made[key] = replace(each, history=folders[key[1]] if folders else None)
            if out:
                made[key] = replace(made[key], file=_named(out, endings[key]))
                write_image(_named(out, endings[key]), each.image)
        if sheet:
            kept = [orders[key] for key in made]
            levels = {
                level: maker.make(kept, plan(settings=settings | {"level": level}))
                for level in _levels(kind)
            }
            for place, (key, each) in enumerate(made.items()):
                images = {level: versions[place].image for level, versions in levels.items()}
                made[key] = replace(each, sheet=_named(sheet, endings[key]))
                write_image(_named(sheet, endings[key]), _sheet(method, each, images))
    return list(made.values())


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _titles_of(videos: list[Path], titles: list[str]) -> list[str]:
    if not videos:
        raise BenchError("Name at least one video.")
    if titles and len(titles) != len(videos):
        raise BenchError("Give one --title for each video, in their order, or none.")
    return titles or [""] * len(videos)


def _size_of(size: str | Size | None) -> Size | None:
    if size is None:
        return None
    text = size.strip().lower() if isinstance(size, str) else "x".join(map(str, size))
    if text in SIZES:
        return SIZES[text]
    match = re.fullmatch(r"(\d{1,4}) ?[x\u00d7] ?(\d{1,4})", text)
    if not match or not all(int(side) in _SIDES for side in match.groups()):
        raise BenchError(
            f"--size cannot be {quoted(size)}. Write {', '.join(SIZES)}, or pixels such as "
            f"1280x720, each from {_SIDES[0]} to {_SIDES[-1]}."
        )
    return int(match[1]), int(match[2])


def _endings(videos: list[Path], folders: list[Path], count: int) -> dict[tuple[int, ...], str]:
    """What a file's name gains, by the places of its video, its history and its candidate."""
    parts = (
        name_parts([video.stem for video in videos]),
        name_parts([folder.resolve().name for folder in folders] or [""]),
        name_parts([str(number + 1) for number in range(count)]),
    )
    places = product(*(range(len(part)) for part in parts))
    return dict(zip(places, map("".join, product(*parts)), strict=True))


def _named(file: PathLike, ending: str) -> Path:
    return Path(file).with_stem(Path(file).stem + ending) if ending else Path(file)


def _protocol_of(checkpoint: Path) -> str | None:
    """A trained model reads only the features that it learned from."""
    for folder in (checkpoint, checkpoint / checkpoints.FOLDER):
        if (folder / checkpoints.MANIFEST).is_file():
            return checkpoints.read_manifest(folder).protocol
    return None


def _warn_of_unused_pictures(job: Job, pictures: int) -> None:
    name = job.recipe.retriever or job.recipe.method
    most = (job.recipe.retriever_settings or job.recipe.settings).get("history")
    if pictures and job.recipe.method in FRAME_PICKERS:
        log.warning("%s is the same for every viewer, so --history is not used.", name)
    elif isinstance(most, int) and most < pictures:
        setting = "retriever.history" if job.recipe.retriever else "history"
        message = "%s ranks by the last %d of the %d pictures, by name. Raise it with --set %s=N."
        log.warning(message, name, most, pictures, setting)


def _different(
    made: dict[tuple[int, ...], SingleThumbnail], count: int
) -> dict[tuple[int, ...], SingleThumbnail]:
    """Without the repeats of a generator that pays no heed to the ranking."""
    kept = {}
    for pair, group in groupby(made.items(), lambda item: item[0][:2]):
        times: list[float] = []
        for key, each in group:
            if each.time not in times:
                times.append(each.time)
                kept[key] = each
        if len(times) < count:
            message = "%s gives only %d of the %d: the method found no other good, different frame."
            log.warning(message, made[*pair, 0].video, len(times), count)
    return kept


def _levels(kind: type) -> list[str]:
    """The intensities of a method whose setting `level` is a Literal that defaults to choosing."""
    if "level" not in setting_names(kind):
        return []
    choices = choices_of(setting_types(kind)["level"])
    return [c for c in choices if isinstance(c, str) and c != default_settings(kind)["level"]]


def _sheet(method: str, made: SingleThumbnail, levels: dict[str, Image.Image]) -> Image.Image:
    versions = {
        level.replace("_", " ") + (" (chosen)" if level == made.level else ""): image
        for level, image in levels.items()
    }
    frames = {f"shot {shot}": frame for shot, frame in made.frames.items()}
    rows = {"Frames, best first": frames, method: versions or {"thumbnail": made.image}}
    return contact_sheet(rows, made.trace.get("plan", {}))
