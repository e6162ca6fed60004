"""Matching a table's rows to a dataset's queries."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pvtg_bench.datasets.timeline import Integers
from pvtg_bench.errors import SHOWN_PER_KIND, quoted
from pvtg_bench.tables import PAIR, Column, Table, spreadsheet_hint
from pvtg_bench.tables.columns import Row

# `match_queries` normalizes only the few ids that it looks up.
PAIR_COLUMNS = tuple(Column(name, "key") for name in PAIR)


@dataclass(frozen=True)
class Runs:
    """Stretches of rows with one user and video. A query's rows usually lie together."""

    starts: Integers
    lengths: Integers
    query: Integers
    """The run's place among the queries, or -1."""

    def for_each_row(self, values: Integers) -> Integers:
        return np.repeat(values, self.lengths)


def match_queries(table: Table, queries: pl.DataFrame, kind: str) -> Runs:
    """Find each row's query, and report the rows that have none."""
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in PAIR)
    rows = table.rows.lazy().select(PAIR).with_row_index("start")
    firsts = rows.filter(changes | (pl.col("start") == 0)).collect()
    starts, height = firsts["start"].to_numpy().astype(np.int64), table.rows.height
    found = _places(firsts.select(pl.col(PAIR).cast(pl.String)), queries.select(PAIR))
    runs = Runs(starts, np.diff(starts, append=height), found)

    def describe(row: Row) -> str:
        hints = (
            spreadsheet_hint(row[name], queries[name])
            for name in PAIR
            if row[name] not in queries[name]
        )
        mend = next(filter(None, hints), " Remove the row or correct its ids.")
        return f"{named(row)} belongs to no {kind} query of the dataset.{mend}"

    if (found < 0).any():
        table.report(table.rows.filter(runs.for_each_row(found) < 0).drop_nulls(PAIR), describe)
    return runs


def _places(pairs: pl.DataFrame, queries: pl.DataFrame) -> Integers:
    if pairs.equals(queries):  # As `run` and `template` write them.
        return np.arange(queries.height)
    pairs = pairs.select(pl.all().str.normalize("NFC"))
    joined = pairs.join(queries.with_row_index("query"), on=PAIR, how="left", maintain_order="left")
    return joined["query"].cast(pl.Int64).fill_null(-1).to_numpy()


def report_repeated(table: Table, places: Integers, what: str) -> None:
    """Report rows that claim the same place. A place below 0 is no claim."""
    rows = table.rows.with_columns(place=places).filter(pl.col("place") >= 0)
    rows = rows.with_columns(first=pl.col("row").min().over("place"))
    table.report(
        rows.filter(pl.col("row") != pl.col("first")),
        lambda row: f"repeats the {what} of row {row['first']}. Keep one.",
    )


def report_missing(
    table: Table, missing: pl.DataFrame, count: int, mend: str | None = None
) -> None:
    """Report rows that should be there: the first of them, and how many there are in all."""
    mend = mend or "Add it; `pvtg-bench template` lists every row."
    messages = [
        f"{table.name}: no row for {named(row)}. {mend}"
        for row in missing.head(SHOWN_PER_KIND).iter_rows(named=True)
    ]
    table.faults.add_many(f"missing in {table.name}", messages, count)


def named(row: Row) -> str:
    shot = f", shot {row['shot']}" if "shot" in row else ""
    return f"user {quoted(row['user_id'])}, video {quoted(row['video_id'])}{shot}"
