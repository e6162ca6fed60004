"""Matching a table's rows to a dataset's queries."""

import numpy as np
import polars as pl

from pvtg_bench.datasets.timeline import Integers
from pvtg_bench.errors import SHOWN_PER_KIND, quoted
from pvtg_bench.tables import Column, Table, spreadsheet_hint
from pvtg_bench.tables.columns import Row

PAIR = ("user_id", "video_id")
PAIR_COLUMNS = (Column("user_id"), Column("video_id"))


def query_numbers(table: Table, queries: pl.DataFrame, kind: str) -> Integers:
    """Each row's place in `queries`. A row of no query is reported, and gets -1."""
    # Rows of one query usually lie together, so only the first of each run is looked up.
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in PAIR)
    starts = table.rows.select(changes | (pl.int_range(pl.len()) == 0)).to_series().arg_true()
    numbered = queries.select(PAIR).with_row_index("query")
    runs = table.rows.select(PAIR)[starts].join(
        numbered, on=PAIR, how="left", maintain_order="left"
    )
    found = runs["query"].cast(pl.Int64).fill_null(-1).to_numpy()
    numbers = np.repeat(found, np.diff(starts.to_numpy(), append=table.rows.height).astype(int))

    def describe(row: Row) -> str:
        hints = (
            spreadsheet_hint(row[name], queries[name])
            for name in PAIR
            if row[name] not in queries[name]
        )
        mend = next(filter(None, hints), " Remove the row or correct its ids.")
        return f"{named(row)} belongs to no {kind} query of the dataset.{mend}"

    if (found < 0).any():
        table.report(table.rows.filter(numbers < 0).drop_nulls(PAIR), describe)
    return numbers


def report_repeated(table: Table, places: Integers, what: str) -> None:
    """Report rows that claim the same place. A place below 0 is no claim."""
    rows = table.rows.with_columns(place=places).filter(pl.col("place") >= 0)
    rows = rows.with_columns(first=pl.col("row").min().over("place"))
    table.report(
        rows.filter(pl.col("row") != pl.col("first")),
        lambda row: f"repeats the {what} of row {row['first']}. Keep one.",
    )


def report_missing(table: Table, missing: pl.DataFrame, count: int) -> None:
    """Report rows that should be there: the first of them, and how many there are in all."""
    messages = [
        f"{table.name}: no row for {named(row)}. Add it; `pvtg-bench template` lists every row."
        for row in missing.head(SHOWN_PER_KIND).iter_rows(named=True)
    ]
    table.faults.add_many(f"missing in {table.name}", messages, count)


def named(row: Row) -> str:
    shot = f", shot {row['shot']}" if "shot" in row else ""
    return f"user {quoted(row['user_id'])}, video {quoted(row['video_id'])}{shot}"
