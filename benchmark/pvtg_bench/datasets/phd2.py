"""PHD²'s annotation files, which two sources read."""

import polars as pl

from pvtg_bench.datasets.source import Annotations, Request
from pvtg_bench.errors import BenchError, Faults
from pvtg_bench.tables import Column, read_table

TERMS = "Annotations by gifs.com's users, published by Garcia del Molino and Gygli (2018)."
COLUMNS = (
    Column("youtubeId"),
    Column("start", "number"),
    Column("duration", "number"),
    Column("user_id"),
    Column("video_duration", "number"),
    Column("is_last", choices=("true", "false")),
)


def read_rows(request: Request, name: str) -> pl.DataFrame:
    if request.source is None:
        raise BenchError(f"Name the folder that holds {name} with --source.")
    faults = Faults(str(request.source / name))
    rows = read_table(request.source / name, COLUMNS, faults).rows
    faults.raise_any()
    return rows.rename({"youtubeId": "video_id"})


def annotations_of(rows: pl.DataFrame) -> Annotations:
    known = pl.col("video_duration").filter(pl.col("video_duration") > 0)
    is_target = (pl.col("is_last") == "true").any()
    return Annotations(
        videos=rows.group_by("video_id").agg(duration=known.max()),
        views=rows.group_by("user_id", "video_id", maintain_order=True).agg(
            pl.first("split"),
            role=pl.when(is_target).then(pl.lit("target")).otherwise(pl.lit("history")),
        ),
        intervals=rows.with_columns(end=pl.col("start") + pl.col("duration")),
    )
