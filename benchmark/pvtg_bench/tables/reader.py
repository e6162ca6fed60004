"""From a file or a data frame to a `Table`."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from pvtg_bench import limits
from pvtg_bench.errors import BenchError, Faults
from pvtg_bench.parallel import parallel_map
from pvtg_bench.tables.columns import NUMERIC, OTHERS, Column, Table, convert
from pvtg_bench.tables.finder import FORMATS
from pvtg_bench.tables.header import match_header, other_columns, plain_name
from pvtg_bench.tables.numbers import Notation
from pvtg_bench.tables.packed import check_size, scan_parts, unpacked
from pvtg_bench.tables.quotes import is_regular, requoted

_NUMBERS = {"number": pl.Float64, "integer": pl.Int64}
_HEAD_BYTES = 1 << 16
_HEADER_SEARCH_LINES = 30
_SAMPLE_ROWS = 1000
_OTHER = "other:"


@dataclass(frozen=True)
class _Wanted:
    name: str
    columns: Sequence[Column]
    faults: Faults
    max_rows: int
    keeps_others: bool

    def labels(self, header: Sequence[str]) -> dict[str, str]:
        """For each column to read, its spelling in the file and its name here."""
        found = match_header(header, self.columns, self.name)
        others = other_columns(header, found) if self.keeps_others else []
        return {cell: name for name, cell in found.items()} | {c: _OTHER + c for c in others}

    def compacted(self, scan: pl.LazyFrame, *others: str) -> pl.LazyFrame:
        """Keys as categories, which take a quarter of the memory."""
        keys, types = [c.name for c in self.columns if c.kind == "key"], scan.collect_schema()
        return scan.with_columns(
            pl.col(name).cast(pl.Categorical)
            for name in (*keys, *others)
            if types.get(name) == pl.String
        )

    def check_length(self, rows: int) -> None:
        if rows > self.max_rows:
            raise BenchError(
                f"{self.name} has more than {self.max_rows:,} rows, the limit for this table."
            )


def read_table(
    path: Path, columns: Sequence[Column], faults: Faults, *, max_rows: int = limits.TABLE_ROWS
) -> Table:
    """Read `columns` from a file. Bad cells go to `faults`; an unreadable file is an error."""
    table, semicolons = _read_cells(path, _Wanted(path.name, columns, faults, max_rows, False))
    numbers = _written_numbers(table, columns)
    with _explaining(path.name):
        return convert(table, columns, Notation(numbers, numbers, semicolons))


def read_tables(files: Mapping[Path, Sequence[Column]], faults: Faults) -> dict[Path, Table]:
    """Tables by one author: each shows how the others' numbers are meant.

    Undeclared columns are kept, in the struct `OTHERS`. An unreadable file is left out, as a fault.
    """
    read, tables = {}, {}
    for path, columns in files.items():
        with faults.catching():
            rows = limits.TABLE_ROWS
            read[path] = _read_cells(path, _Wanted(path.name, columns, faults, rows, True))
    numbers = {path: _written_numbers(table, files[path]) for path, (table, _) in read.items()}
    source = [cells for columns in numbers.values() for cells in columns]
    for path, (table, semicolons) in read.items():
        with faults.catching(), _explaining(path.name):
            tables[path] = convert(table, files[path], Notation(numbers[path], source, semicolons))
    return tables


def table_from_frame(frame: Any, columns: Sequence[Column], faults: Faults, name: str) -> Table:
    """The same, from pandas, Polars or a `datasets.Dataset`. Rows count from 0, as there."""
    is_dataset = hasattr(frame, "select_columns")
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    spelled = {str(label): label for label in (frame.column_names if is_dataset else frame.columns)}
    found = match_header(list(spelled), columns, name)
    labels = [spelled[spelling] for spelling in found.values()]
    chosen = _from_dataset(frame.select_columns(labels)) if is_dataset else frame[labels]
    if not isinstance(chosen, pl.DataFrame):
        try:
            chosen = pl.from_pandas(chosen, nan_to_null=False, rechunk=False)
        except (TypeError, ValueError) as error:
            raise BenchError(f"{name}: {error}. Give each column one type, ids as text.") from None
    rows = chosen.rename(dict(zip(chosen.columns, found, strict=True))).with_row_index("row")
    try:
        return convert(Table(name, rows, faults), columns)
    except pl.exceptions.PolarsError as error:
        raise BenchError(f"{name}: {error}. Use columns of plain text and numbers.") from None


def _from_dataset(dataset: Any) -> pl.DataFrame:
    """A `ClassLabel` column stores the place of each id in a list, and not the id."""
    return pl.DataFrame(dataset.with_format("arrow")[:]).with_columns(
        pl.col(column).replace_strict(dict(enumerate(feature.names)), default=None)
        for column, feature in dataset.features.items()
        if hasattr(feature, "names")
    )


def _read_cells(path: Path, wanted: _Wanted) -> tuple[Table, bool]:
    """The cells as the file has them, and whether semicolons separate them."""
    if not path.exists():
        raise BenchError(f"{path} is missing.")
    check_size(path.name, path.stat().st_size)
    stem, separator = path.name.lower().partition(".")[0], None
    with _explaining(path.name), unpacked(path, stem, wanted.max_rows) as plain:
        if plain.is_dir():
            rows = _parquet(scan_parts(plain), wanted)
        elif plain.suffix.lower() in (".parquet", ".pq"):
            rows = _parquet(pl.scan_parquet(plain, glob=False), wanted)
        elif plain.suffix.lower() in (".jsonl", ".ndjson"):
            rows = _json_lines(plain, wanted)
        else:
            rows, separator = _delimited(plain, wanted)
    if others := [name for name in rows.columns if name.startswith(_OTHER)]:
        fields = [rows[name].alias(name.removeprefix(_OTHER).strip()) for name in others]
        rows = rows.drop(others).with_columns(pl.DataFrame(fields).to_struct(OTHERS))
    return Table(path.name, rows, wanted.faults), separator == ";"


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise _not_utf8(name) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error) as error:
        reason = str(error).partition("\n")[0][:200]
        if "utf-8" in reason.lower().replace("utf8", "utf-8"):
            raise _not_utf8(name) from None
        mend = "Check its quotes" if "sv" in Path(name.lower()).suffix else "Write it again"
        raise BenchError(f"{name} cannot be read ({reason}). {mend}.") from None


def _written_numbers(table: Table, columns: Sequence[Column]) -> list[pl.Series]:
    numeric = [column.name for column in columns if column.kind in NUMERIC]
    return [cells for cells in table.rows if cells.name in numeric and cells.dtype == pl.String]


def _parquet(scan: pl.LazyFrame, wanted: _Wanted) -> pl.DataFrame:
    header = scan.collect_schema().names()
    labels = wanted.labels(header)
    wanted.check_length(scan.select(pl.len()).collect().item())
    rows = scan.select(pl.nth(header.index(cell)).alias(name) for cell, name in labels.items())
    return wanted.compacted(rows).collect().with_row_index("row", 1)


def _json_lines(path: Path, wanted: _Wanted) -> pl.DataFrame:
    sample = islice(_objects(path, wanted.name), None if wanted.keeps_others else _SAMPLE_ROWS)
    labels = wanted.labels(list({key: None for line in sample for key in line}))
    labels |= {c.name: c.name for c in wanted.columns if c.name not in labels.values()}
    schema = dict.fromkeys(labels, pl.String)
    try:
        rows = pl.read_ndjson(_unmarked(path), schema=schema, n_rows=wanted.max_rows + 1)
    except pl.exceptions.ComputeError:
        for _ in _objects(path, wanted.name):  # Raises at the line that Polars does not name.
            pass
        raise
    wanted.check_length(rows.height)
    return _trimmed(rows.rename(labels).with_row_index("row", 1))


def _unmarked(path: Path) -> bytes:
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf")


def _objects(path: Path, name: str) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if content := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield msgspec.json.decode(content, type=dict)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    raise BenchError(
                        f"{name}, row {number}: {error}. "
                        "Write one JSON object a line; JSON has no NaN or Infinity."
                    ) from None


def _delimited(path: Path, wanted: _Wanted) -> tuple[pl.DataFrame, str]:
    lines = _first_lines(path, wanted.name)
    line_number, line, separator = _find_header(lines, wanted.columns, wanted.name)
    header = _cells(line, separator)
    names = {header.index(cell): name for cell, name in wanted.labels(header).items()}
    # One column more than the header has shows the rows with too many cells.
    names[len(header)] = "overflow"
    labels = [names.get(place, f"ignored{place}") for place in range(len(header) + 1)]

    source: Path | bytes = path
    skipped, line_end = line_number, "\r" if line.endswith("\r") else "\n"
    start = sum(map(len, lines[:line_number]))
    if not is_regular(path, start, separator):
        source = requoted(path, wanted.name, start, separator, line_number + 1)
        skipped, line_end = 0, "\n"

    def read(types: dict[str, type[pl.DataType]]) -> pl.DataFrame:
        scan = pl.scan_csv(
            source,
            glob=False,
            has_header=False,
            skip_lines=skipped,
            separator=separator,
            eol_char=line_end,
            schema={label: types.get(label, pl.String) for label in labels},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            n_rows=wanted.max_rows + 1,
        )
        return wanted.compacted(scan.select(names.values()), "overflow").collect()

    try:
        rows = read({c.name: _NUMBERS[c.kind] for c in wanted.columns if c.kind in _NUMBERS})
    except pl.exceptions.ComputeError:
        rows = read({})  # As text, which is slower, so that each odd cell is mended or named.
    if separator == ";" and _may_be_grouped(rows):
        rows = read({})
    wanted.check_length(rows.height)
    rows = _trimmed(rows.with_row_index("row", line_number + 1))
    Table(wanted.name, rows, wanted.faults).report(
        pl.col("overflow").is_not_null(),
        lambda _: f"has more cells than the header. Put quotes round a cell with {separator!r}.",
    )
    return rows, separator


def _may_be_grouped(rows: pl.DataFrame) -> bool:
    """Whether numbers that were read with a decimal point could be thousands, such as `1.250`."""
    sample = [cells.abs() for cells in rows.head(_SAMPLE_ROWS) if cells.dtype == pl.Float64]
    is_decimal = ((c.is_between(0, 1, "none") | (c.round(3) != c)).any() for c in sample)
    return bool(sample) and not any(is_decimal)


def _first_lines(path: Path, name: str) -> list[bytes]:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith((b"PK\x03\x04", b"PAR1", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise BenchError(f"{name} is not text. Save it as {FORMATS}, with that format's suffix.")
    if b"\0" in head:
        raise _not_utf8(name)
    return head.splitlines(keepends=True)[:_HEADER_SEARCH_LINES]


def _find_header(lines: list[bytes], columns: Sequence[Column], name: str) -> tuple[int, str, str]:
    """The first line, and its separator, that names the most of the declared columns."""
    wanted = {plain_name(column.name) for column in columns}
    candidates = [
        (number, line, separator)
        for number, line in enumerate((raw.decode("utf-8-sig", "replace") for raw in lines), 1)
        for separator in ",;\t|"
        if line.strip()
    ]
    if not candidates:
        raise BenchError(f"{name} is empty. Start it with a header line.")
    return max(candidates, key=lambda c: len(wanted & set(map(plain_name, _cells(c[1], c[2])))))


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    """Strip spaces round cells, and drop the rows with nothing in them."""
    # Most columns need nothing, and looking costs less than copying them.
    texts = [cells for cells in rows if isinstance(cells.dtype, pl.String | pl.Categorical)]
    untidy = [cells.name for cells in compress(texts, parallel_map(_is_untidy, texts))]
    stripped = pl.col(untidy).cast(pl.String).str.strip_chars()
    cells = rows.with_columns(stripped.replace("", None)) if untidy else rows
    declared = [name for name in cells.columns[1:] if not name.startswith(_OTHER)]
    if all(cells[name].has_nulls() for name in declared):
        return cells.filter(pl.any_horizontal(pl.col(declared).is_not_null()))
    return cells


def _is_untidy(cells: pl.Series) -> bool:
    text = cells.rle().struct["value"].cast(pl.String)
    return (text.str.strip_chars().str.len_bytes() < text.str.len_bytes().clip(1)).any()


def _not_utf8(name: str) -> BenchError:
    return BenchError(f"{name} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).")
