"""PHD² as its authors split it, on fixed 5-second segments. It needs no video."""

import polars as pl

from pvtg_bench.datasets.phd2 import TERMS, annotations_of, read_rows
from pvtg_bench.datasets.source import Annotations, Request, Source


def read(request: Request) -> Annotations:
    rows = read_rows(request, "testing.csv").with_columns(split=pl.lit("test"))
    return annotations_of(rows)


SOURCE = Source(
    name="phd2-official",
    description="The last video of each user in PHD²'s testing.csv, in 5-second segments.",
    terms=TERMS,
    protocol="paper",
    read=read,
)
