"""Recognising an id that a spreadsheet or a data frame took for a number, date or formula."""

import re
from collections.abc import Iterable

import polars as pl

from pvtg_bench.errors import quoted
from pvtg_bench.tables.columns import Table

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DESTROYED = r"#[A-Z/0]+[?!]|Err:\d+|-?\d([.,]\d+)?E[+-]\d+"
_MANGLED = re.compile(
    rf"{_DESTROYED}|[=']-.*|\d+-{_MONTH}(-\d+)?|{_MONTH}-\d+|\d+/\d+/\d+",
    re.IGNORECASE,
)
_MEND = "Read and save the id columns as text."


def spreadsheet_hint(unknown: str | None, known: Iterable[str]) -> str:
    """A sentence to add to the message about an unknown id, or nothing."""
    if unknown is None:
        return ""
    if (number := _as_number(unknown)) is not None:
        for candidate in known:
            if candidate != unknown and _as_number(candidate) == number:
                return f" A spreadsheet may have changed {quoted(candidate)} to this. {_MEND}"
    return (
        f" A spreadsheet seems to have changed it. {_MEND}" if _MANGLED.fullmatch(unknown) else ""
    )


def report_destroyed_ids(table: Table, column: str) -> None:
    """Report `#NAME?` and `1.23E+17`, which would merge distinct ids."""
    table.report(
        pl.col(column).str.contains(f"^({_DESTROYED})$"),
        lambda row: f"{column} is {quoted(row[column])}: a spreadsheet has changed it. {_MEND}",
    )


def _as_number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
