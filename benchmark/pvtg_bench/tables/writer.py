"""Writing tables, for programs and for spreadsheets."""

import io
from pathlib import Path

import polars as pl

from pvtg_bench.files import write_atomic


def table_bytes(rows: pl.DataFrame, suffix: str) -> bytes:
    # Through memory, so that a full disk raises OSError rather than one of Polars' own errors.
    buffer = io.BytesIO()
    if suffix == ".parquet":
        rows.write_parquet(buffer, compression_level=1)
    else:
        rows.write_csv(buffer)
    return buffer.getvalue()


def write_table(path: Path, rows: pl.DataFrame) -> None:
    """Write Parquet or CSV, by the suffix, with every cell as it is."""
    write_atomic(path, table_bytes(rows, path.suffix))


def spreadsheet_csv(rows: pl.DataFrame) -> str:
    """CSV for people to open: text that a spreadsheet would run as a formula gets a quote mark."""
    return rows.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@])", "'$1")).write_csv()
