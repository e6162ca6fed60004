"""PHD²'s annotation files and videos, which two sources read."""

from pathlib import Path

import polars as pl

from pvtg_bench import limits
from pvtg_bench.datasets.fetching import gather_videos
from pvtg_bench.datasets.source import Annotations, Request
from pvtg_bench.datasets.subsets import most_shared_first
from pvtg_bench.datasets.upstream import fetch_from_github
from pvtg_bench.errors import BenchError, Faults, quoted
from pvtg_bench.files import file_digest
from pvtg_bench.tables import Column, find_table, read_table, spreadsheet_hint
from pvtg_bench.tables.identifiers import is_mangled

REPOSITORY = "gifs/personalized-highlights-dataset"
COMMIT = "01d5240a876fd5b2d20899bea066d24dbdb89ee2"
CHECKSUMS = {"testing": "7589cc7920ae46ff569a76dfd04f8c1f510e0e6fe51e04b9ba2448f8c4cf5071"}
TERMS = "Annotations by gifs.com's users, published by Garcia del Molino and Gygli (2018)."
GENERATION_USERS = 800
COLUMNS = (
    Column("youtubeId"),
    Column("start", "number"),
    Column("duration", "number"),
    Column("user_id"),
    Column("video_duration", "number"),
    Column("is_last", choices=("true", "false")),
)


def read_rows(request: Request, name: str, checksums: dict[str, str]) -> pl.DataFrame:
    """The rows of `testing` or `training`. The file's hash is added to `checksums`."""
    if request.source:
        path = find_table(request.source, name) or request.source / f"{name}.csv"
    else:
        path = fetch_from_github(REPOSITORY, COMMIT, f"{name}.csv", CHECKSUMS.get(name, ""))
    try:
        rows = _checked_rows(path, is_own=bool(request.source))
    except BenchError:
        if not request.source:
            path.unlink()  # With no hash to check it by, an error page would be kept for ever.
        raise
    checksums[path.name] = file_digest(path)
    return rows


def _checked_rows(path: Path, is_own: bool) -> pl.DataFrame:
    faults = Faults(str(path))
    table = read_table(path, COLUMNS, faults)
    if is_own:
        mangled = [
            video for video in table.rows["youtubeId"].drop_nulls().unique() if is_mangled(video)
        ]
        table.report(
            pl.col("youtubeId").is_in(mangled),
            lambda row: (
                f"{quoted(row['youtubeId'])} is no id.{spreadsheet_hint(row['youtubeId'], ())}"
            ),
        )
    faults.raise_any()
    return table.rows.rename({"youtubeId": "video_id"})


def annotations_of(rows: pl.DataFrame, checksums: dict[str, str]) -> Annotations:
    """`rows` have a `split`. Videos are listed with those of the test users first."""
    length = pl.col("video_duration")
    known = length.filter(length.is_between(0, limits.VIDEO_SECONDS, closed="right"))
    is_target = (pl.col("is_last") == "true").any()
    tested_first = rows.sort(pl.col("split") != "test", maintain_order=True)
    views = rows.group_by("user_id", "video_id", maintain_order=True).agg(
        pl.first("split"),
        role=pl.when(is_target).then(pl.lit("target")).otherwise(pl.lit("history")),
    )
    return Annotations(
        videos=tested_first.group_by("video_id", maintain_order=True).agg(duration=known.max()),
        views=views.reverse(),  # The files list each user's videos newest first.
        intervals=rows.with_columns(end=pl.col("start") + pl.col("duration")),
        choose_generation=lambda queries: most_shared_first(queries).head(GENERATION_USERS),
        notes={"sha256": checksums},
    )


def attach_videos(annotations: Annotations, request: Request) -> bool:
    """Keep the videos that have a file, if there is a folder of them or a fetch is asked for."""
    durations = dict(annotations.videos.iter_rows())
    if folder := gather_videos(durations, request.videos, request.settings):
        files = folder.table(durations, annotations.dropped)
        annotations.videos = annotations.videos.join(files, on="video_id")
    return folder is not None
