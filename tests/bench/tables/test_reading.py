import pandas as pd
import polars as pl
import pytest

from pvtg_bench.errors import BenchError, Faults
from pvtg_bench.tables import Column, read_table, spreadsheet_csv, table_from_frame

COLUMNS = (Column("user_id"), Column("shot", "integer"), Column("score", "number"))
ROWS = [("007", 0, 0.5), ("7", 1, 1234.5), ("NA", 2, -3.0), ("1e3", 3, 0.0), ("-é猫", 4, 1e-9)]
CLEAN = "user_id,shot,score\n007,0,0.5\n7,1,1234.5\nNA,2,-3\n1e3,3,0\n-é猫,4,1e-9\n"
LINES = CLEAN.splitlines()


def read(tmp_path, content, name="t[1].csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    faults = Faults("it")
    table = read_table(tmp_path / name, COLUMNS, faults, **options)
    faults.raise_any()
    return table.rows.drop("row").rows()


FORMS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "dots for thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "commas for thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "header case": CLEAN.replace(LINES[0], " User ID ,SHOT,Score"),
    "spaces": CLEAN.replace(",", ", "),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "quoted after spaces": "\n".join('"' + line.replace(",", '", "') + '"' for line in LINES),
    "one inch mark": CLEAN.replace("score", "score,note").replace("0.5", '0.5,12" record'),
    "two inch marks": CLEAN.replace("score", "score,note").replace(".5", '.5,12" record'),
    "an inch mark and a cell of two lines": CLEAN.replace("score", "score,note")
    .replace("0.5", '0.5,"a,\n""b"""')
    .replace("-3", '-3,7"'),
    "quoted between spaces": CLEAN.replace("NA,", ' "NA" ,'),
    "reordered": "\n".join(",".join(["x", *line.split(",")[::-1]]) for line in LINES),
    "pandas index": "\n".join(f"{n or ''},{line}" for n, line in enumerate(LINES)),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": 'Scores, "final\nsep=,\n\n' + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "float shot": CLEAN.replace(",3,", ",3.0,"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "typographic minus": CLEAN.replace("-3", "\u22123"),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == ROWS


def test_other_formats_and_frames(tmp_path):
    frame = pl.DataFrame(ROWS, ["User_ID", "shot", "score"], orient="row")
    frame.write_parquet(tmp_path / "p")
    assert read(tmp_path, (tmp_path / "p").read_bytes(), "t[1].parquet") == ROWS
    assert read(tmp_path, "\ufeff" + frame.write_ndjson() + "\n", "t[1].jsonl") == ROWS
    pandas = pd.DataFrame(ROWS, columns=frame.columns, index=[5, 4, 3, 2, 1])
    for given in (frame, pandas, pandas.astype({"User_ID": "category"}), pandas.astype(object)):
        assert table_from_frame(given, COLUMNS, Faults("it"), "t").rows.drop("row").rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n" + CLEAN + "\na,1,nan", "row 9: score is 'nan'"),
        (CLEAN + "a,1,-inf", "row 7: score is '-inf'"),
        (CLEAN + "a,1.5,1", "row 7: shot is '1.5'. Write a whole number"),
        (CLEAN + "a,1e99,1", "row 7: shot is '1e99'"),
        (CLEAN + ",1,1", "row 7: user_id is empty"),
        (CLEAN + "a,1,0,5", "row 7: has more cells than the header"),
        (CLEAN + 'a,1,"0,5"', "row 7: .*may mark decimals or thousands"),
        (CLEAN + 'a,1,"1,2,3"', "row 7"),
        ('user_id,shot,score\na,1,"1,234"', "row 2: .*may mark decimals or thousands"),
        (CLEAN + 'a,1,",5"', "row 7: .*may mark decimals or thousands"),
        ('user_id,shot,score,note\na,1,1\nb,1,1,"so\nc,1,1\n', "row 3: a cell starts with a quote"),
        ('user_id,shot,score,note\na,1,1,"so\nb,1,1,"so\n', "row 2: a cell starts with a quote"),
        ((CLEAN + 'a",1,1').replace("猫", "").encode("cp1252"), "not UTF-8"),
        ("user,shot,score\n", "no user_id column"),
        ("user_id,shot,score,Score\n", "2 score columns"),
        ("\n", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("猫", "").encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(BenchError, match=message):
        read(tmp_path, content)


def test_a_bad_json_line_is_named(tmp_path):
    line = '{"user_id": "a", "shot": 0, "score": %s}\n'
    with pytest.raises(BenchError, match=r"row 2: .*NaN"):
        read(tmp_path, line % 1 + line % "NaN", "t.jsonl")


def test_too_many_rows_are_refused(tmp_path):
    with pytest.raises(BenchError, match="more than 4 rows"):
        read(tmp_path, CLEAN, max_rows=4)


def test_text_stays_text_in_a_spreadsheet():
    rows = pl.DataFrame({"name": ["=1+1", "@x", "plain"], "value": [-1, 2, 3]})
    assert spreadsheet_csv(rows) == "name,value\n'=1+1,-1\n'@x,2\nplain,3\n"


@pytest.mark.parametrize(
    "kind", ["Int8", "Int32", "UInt16", "UInt64", "Int128", "Float32", "String"]
)
def test_every_numeric_type_is_read(tmp_path, kind):
    frame = pl.DataFrame({"user_id": ["a"], "shot": [1], "score": [2]})
    frame = frame.with_columns(pl.col("shot", "score").cast(getattr(pl, kind)))
    frame.write_parquet(tmp_path / "p")
    assert read(tmp_path, (tmp_path / "p").read_bytes(), "t.parquet") == [("a", 1, 2.0)]


@pytest.mark.parametrize(
    "odd", [2**64 - 1, b"\xff", [1], None, pd.Timestamp(0), pd.Timedelta(1), object()]
)
def test_no_type_of_cell_ends_in_a_traceback(odd):
    faults = Faults("it")
    with pytest.raises(BenchError):
        table_from_frame(
            pd.DataFrame([["a", odd, odd]], columns=["user_id", "shot", "score"]),
            COLUMNS,
            faults,
            "t",
        )
        faults.raise_any()
