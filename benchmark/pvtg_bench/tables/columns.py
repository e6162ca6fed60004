"""Declared columns, and the conversion of a table's cells to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from pvtg_bench.errors import SHOWN_PER_KIND, BenchError, Faults, quoted
from pvtg_bench.tables.numbers import Notation, clock_seconds, decimals

Row = dict[str, Any]
Kind = Literal["text", "number", "integer", "seconds", "path", "verbatim", "key", "list", "vector"]
NUMERIC = ("number", "integer", "seconds")
OTHERS = "others"
"""The struct that holds a table's undeclared columns, where they were asked for."""
_SPELLINGS = dict.fromkeys(("val", "valid", "dev"), "validation") | {
    "training": "train",
    "testing": "test",
}
_QUOTED_ITEM = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
PAIR = ("user_id", "video_id")
"""The columns that name a query."""


@dataclass(frozen=True)
class Column:
    """`required` columns must exist and be filled in. An absent optional one reads as empty."""

    name: str
    kind: Kind = "text"
    """Text gets one spelling of each accented letter (NFC); paths and verbatim text do not.

    A key is verbatim text that many rows repeat, and so may come as a Categorical.
    Seconds may be clock times too. A list of words becomes one text. A vector is a list of numbers.
    """
    required: bool = True
    may_be_empty: bool = False
    """For a required column: its cells need not be filled in."""
    choices: tuple[str, ...] = ()
    """The words allowed in a text column, in lower case."""
    allows_minus_infinity: bool = False
    synonyms: tuple[str, ...] = ()
    """For an optional column: other names that people give it, which are refused, not ignored."""


@dataclass(frozen=True)
class Table:
    """The declared columns, plus `row`: each row's number as a spreadsheet shows it."""

    name: str
    rows: pl.DataFrame
    faults: Faults

    @classmethod
    def empty(cls, name: str, columns: Sequence[Column], faults: Faults) -> Table:
        return convert(cls(name, pl.DataFrame(schema={"row": pl.UInt32}), faults), columns)

    def with_rows(self, rows: pl.DataFrame) -> Table:
        return Table(self.name, rows, self.faults)

    def report(self, bad: pl.Expr | pl.DataFrame, describe: Callable[[Row], str]) -> None:
        """Record a fault for each row that `bad` selects or holds."""
        rows = self.rows.filter(bad) if isinstance(bad, pl.Expr) else bad
        first = rows.head(SHOWN_PER_KIND).iter_rows(named=True)
        messages = [f"{self.name}, row {row['row']}: {describe(row)}" for row in first]
        if messages:
            self.faults.add_many(messages[0], messages, rows.height)

    def report_repeats(self, *key: str) -> None:
        rows = self.rows.with_columns(first=pl.col("row").min().over(key))
        self.report(
            rows.filter(pl.col("row") != pl.col("first")),
            lambda row: f"repeats the {' and '.join(key)} of row {row['first']}. Keep one.",
        )


def convert(raw: Table, columns: Sequence[Column], notation: Notation | None = None) -> Table:
    """Give each column its type. A cell that does not fit is reported and becomes null."""
    converted = [raw.rows["row"]]
    for column in columns:
        if column.name in raw.rows:
            cells = raw.rows[column.name]
        else:
            cells = pl.Series(column.name, dtype=pl.String).extend_constant(None, raw.rows.height)
        if cells.dtype.is_nested() and column.kind not in ("list", "vector"):
            raise BenchError(
                f"{raw.name}: {column.name} holds {cells.dtype}. Write one value a row."
            )
        if column.required and not column.may_be_empty and cells.has_nulls():
            raw.report(_cells_where(raw, cells, cells.is_null()), _empty(column))
        if column.kind in NUMERIC:
            converted.append(_numbers(raw, cells, column, notation or Notation()))
        elif column.kind == "vector":
            converted.append(_vectors(raw, cells))
        else:
            converted.append(_words(raw, cells, column))
    if OTHERS in raw.rows:
        converted.append(raw.rows[OTHERS])
    return raw.with_rows(pl.DataFrame(converted))


def _cells_where(raw: Table, cells: pl.Series, selected: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"row": raw.rows["row"], "cell": cells}).filter(selected)


def _empty(column: Column) -> Callable[[Row], str]:
    return lambda _: f"{column.name} is empty. Fill it in."


def _words(raw: Table, cells: pl.Series, column: Column) -> pl.Series:
    if column.kind == "key":
        return cells if isinstance(cells.dtype, pl.Categorical) else cells.cast(pl.String)
    words = _joined(cells) if column.kind == "list" else cells.cast(pl.String)
    if column.kind == "path":
        return words.str.replace_all("\\", "/", literal=True).replace("", None)
    if column.kind != "verbatim":
        words = words.str.normalize("NFC")
    if column.choices:
        spellings = {other: word for other, word in _SPELLINGS.items() if word in column.choices}
        words = words.str.to_lowercase().replace(spellings)
        raw.report(
            _cells_where(raw, cells, ~words.is_in(column.choices)),
            lambda row: (
                f"{column.name} is {quoted(row['cell'])}. Write one of {', '.join(column.choices)}."
            ),
        )
    return words


def _joined(cells: pl.Series) -> pl.Series:
    """`a, b` from a list, or from one that JSON or pandas wrote out as `['a', 'b']`."""
    if cells.dtype.is_nested():
        return cells.cast(pl.List(pl.String)).list.join(", ").replace("", None)
    text = pl.lit(cells.cast(pl.String))
    items = text.str.extract_all(_QUOTED_ITEM).list.eval(pl.element().str.slice(1).str.head(-1))
    is_list = text.str.contains(rf"^\[(\s*({_QUOTED_ITEM}),?)*\s*\]$")
    joined = pl.when(is_list).then(items.list.join(", ")).otherwise(text)
    return pl.select(joined.replace("", None).alias(cells.name)).to_series()


def _vectors(raw: Table, cells: pl.Series) -> pl.Series:
    try:
        if cells.dtype == pl.String:
            return cells.str.json_decode(pl.List(pl.Float32))
        if cells.dtype.is_nested():
            return cells.cast(pl.List(pl.Float32))
    except pl.exceptions.PolarsError:
        pass
    raise BenchError(f"{raw.name}: each cell of {cells.name} must be one list of numbers.")


def _numbers(raw: Table, cells: pl.Series, column: Column, notation: Notation) -> pl.Series:
    if column.kind == "integer" and cells.dtype.is_integer():
        numbers = cells.cast(pl.Int64, strict=False)
        fits = numbers.is_between(-(2**53), 2**53)
    else:
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            numbers = cells.cast(pl.Float64, strict=False)
        elif column.kind == "seconds" and cells.dtype in (pl.Duration, pl.Time):
            numbers = cells.cast(pl.Duration("ns")).dt.total_nanoseconds() / 1e9
        else:
            numbers = _parsed(raw, cells := cells.cast(pl.String), column, notation)
        fits = numbers.is_finite()
        if column.allows_minus_infinity and not fits.all():
            fits |= numbers == float("-inf")
        if column.kind == "integer":
            fits &= (numbers == numbers.floor()) & (numbers.abs() <= 2**53)
    if numbers.null_count() > cells.null_count() or not fits.all():
        wanted = {"integer": "a whole number", "seconds": "seconds, or a time such as 1:02.5"}
        raw.report(
            _cells_where(raw, cells, cells.is_not_null() & ~fits.fill_null(False)),
            lambda row: (
                f"{column.name} is {quoted(row['cell'])}. "
                f"Write {wanted.get(column.kind, 'a finite number')}."
            ),
        )
        numbers = pl.select(pl.when(fits).then(numbers).alias(column.name)).to_series()
    return numbers.cast(pl.Int64) if column.kind == "integer" else numbers


def _parsed(raw: Table, cells: pl.Series, column: Column, notation: Notation) -> pl.Series:
    numbers, doubtful = decimals(cells, notation)
    if doubtful is not None:
        raw.report(
            _cells_where(raw, cells, doubtful & numbers.is_not_null()),
            lambda row: (
                f"in {column.name}, the {'comma' if ',' in row['cell'] else 'point'} of "
                f"{quoted(row['cell'])} may mark decimals or thousands. Write no grouping, and "
                "give decimals a point and other than three digits, as in 1250 or 1.2500."
            ),
        )
    if column.kind != "seconds" or numbers.null_count() == cells.null_count():
        return numbers
    seconds, doubtful = clock_seconds(cells, notation)
    if doubtful is not None:
        raw.report(
            _cells_where(raw, cells, doubtful),
            lambda row: (
                f"{column.name} is {quoted(row['cell'])}, which is also how a spreadsheet saves "
                f"the minutes and seconds {row['cell'][:-3]}. Write seconds, or, if it does "
                f"start with hours, the text {row['cell']}.0."
            ),
        )
    return numbers.fill_null(seconds)
