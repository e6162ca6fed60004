"""Recognising an id that a spreadsheet or a data frame took for a number, date or formula."""

import re
from collections.abc import Iterable

from pvtg_bench.errors import quoted

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MANGLED = re.compile(
    rf"#[A-Z/0]+[?!]|Err:\d+|[=']-.*|-?\d([.,]\d+)?E[+-]\d+"
    rf"|\d+-{_MONTH}(-\d+)?|{_MONTH}-\d+|\d+/\d+/\d+",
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
    return f" A spreadsheet seems to have changed it. {_MEND}" if is_mangled(unknown) else ""


def is_mangled(identifier: str) -> bool:
    return _MANGLED.fullmatch(identifier) is not None


def _as_number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
