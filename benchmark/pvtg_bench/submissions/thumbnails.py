"""The thumbnails table: one row for each generation query."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pvtg_bench.datasets.labels import Labels
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import as_stored
from pvtg_bench.images import Picture
from pvtg_bench.submissions.folder import inside
from pvtg_bench.submissions.query_rows import (
    PAIR_COLUMNS,
    match_queries,
    report_missing,
    report_repeated,
)
from pvtg_bench.tables import PAIR, Column, Table
from pvtg_bench.tables.image_paths import check_images

COLUMNS = (
    *PAIR_COLUMNS,
    Column("base_shot", "integer"),
    Column("image", "path", may_be_empty=True),
    Column("level", required=False),
    Column("display_image", "path", required=False),
)


@dataclass(frozen=True)
class SubmittedThumbnail:
    user_id: str
    video_id: str
    base_shot: int
    image: Picture | None
    """None means the base shot's key frame."""
    level: str | None
    display_image: Picture | None


def submitted_thumbnails(table: Table, labels: Labels, folder: Path) -> list[SubmittedThumbnail]:
    """The thumbnails in the order of the generation queries, if no fault was reported."""
    wanted = labels.queries.with_columns(shots=labels.counts).filter("generation")
    runs = match_queries(table, wanted, "generation")
    query = runs.for_each_row(runs.query)
    report_repeated(table, query, "user and video")
    missing = np.setdiff1d(np.arange(wanted.height), query)
    report_missing(table, wanted.select(PAIR)[missing], len(missing))
    rows = table.rows.with_columns(query=query, last=wanted["shots"].to_numpy()[query] - 1)
    table = table.with_rows(
        rows.filter(pl.col("query") >= 0).unique("query", keep="first").sort("row")
    )
    table.report(
        ~pl.col("base_shot").is_between(0, pl.col("last")),
        lambda row: (
            f"base_shot is {row['base_shot']}, but {quoted(row['video_id'])} has shots 0 to "
            f"{row['last']}. Shots count from 0."
        ),
    )
    images, displays = (_pictures(table, column, folder) for column in ("image", "display_image"))
    return [
        SubmittedThumbnail(user, video, shot, images.get(image), level, displays.get(display))
        for user, video, shot, image, level, display in table.rows.sort("query")
        .with_columns(pl.col(PAIR).cast(pl.String).str.normalize("NFC"))
        .select(column.name for column in COLUMNS)
        .iter_rows()
    ]


def _pictures(table: Table, column: str, folder: Path) -> dict[str, Picture]:
    paths, refusals = {}, {}
    for name in table.rows[column].drop_nulls().unique():
        try:
            paths[name] = str(inside(folder, as_stored(folder, name)))
        except BenchError as error:
            refusals[name] = str(error)
    table.report(pl.col(column).is_in(list(refusals)), lambda row: refusals[row[column]])
    located = pl.Series(column, [paths.get(name) for name in table.rows[column]], pl.String)
    pictures = check_images(table.with_rows(table.rows.with_columns(located)), column)
    return {name: pictures[path] for name, path in paths.items() if path in pictures}
