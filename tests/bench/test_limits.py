"""Input past a limit is refused before it is expanded: each case runs under tight caps."""

import shutil
import struct
import subprocess
import sys
import zipfile
import zlib

import polars as pl
import pytest

import pvtg_bench
from pvtg_bench import limits
from tests.sources import pictured_dataset

resource = pytest.importorskip("resource")


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def huge_image(folder, side):
    content = bytearray((folder / "image.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (folder / "image.png").write_bytes(content)


def sparse(path, size):
    with path.open("r+b") as file:
        file.truncate(size + 1)


def many_parquet_rows(folder):
    (folder / "scores.csv").unlink()
    columns = {"user_id": 0, "video_id": 0, "shot": 0, "score": 0}
    rows = pl.select(pl.repeat(v, 20_000_000, dtype=pl.Int8).alias(k) for k, v in columns.items())
    rows.write_parquet(folder / "scores.parquet")


def append(path, text):
    path.write_text(path.read_text() + text)


def zip_bomb(folder):
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w") as archive:
        archive.writestr("submission.yaml", "")
        archive.filelist[0].file_size = limits.ZIP_UNPACKED_BYTES + 1
    return folder.with_suffix(".zip")


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 15))
CASES = {
    "pixels": lambda folder: huge_image(folder, 9_000),
    "far more pixels": lambda folder: huge_image(folder, 60_000),
    "image bytes": lambda folder: sparse(folder / "image.png", limits.IMAGE_BYTES),
    "table bytes": lambda folder: sparse(folder / "scores.csv", limits.TABLE_BYTES),
    "csv rows": lambda folder: append(folder / "scores.csv", "\n" * 100_000_000),
    "parquet rows": many_parquet_rows,
    "yaml bytes": lambda folder: sparse(folder / "submission.yaml", limits.YAML_BYTES),
    "yaml aliases": lambda folder: append(folder / "submission.yaml", LAUGHS),
    "yaml depth": lambda folder: append(folder / "submission.yaml", "a: " + "[" * 100_000),
    "zip": zip_bomb,
}


@pytest.fixture(scope="module")
def valid(tmp_path_factory):
    root = tmp_path_factory.mktemp("valid")
    folder = pvtg_bench.template(pictured_dataset(root), root / "submission")
    rows = "u0,a,0,image.png\nu1,a,1,\nu2,a,2,\nu3,b,0,\n"
    (folder / "thumbnails.csv").write_text("user_id,video_id,base_shot,image\n" + rows)
    shutil.copy(root / "source" / "a0.png", folder / "image.png")
    return folder


@pytest.mark.parametrize("case", CASES)
def test_refusal_is_quick_and_names_the_limit(valid, tmp_path, case):
    folder = shutil.copytree(valid, tmp_path / "submission")
    command = [sys.executable, "-m", "pvtg_bench", "validate", CASES[case](folder) or folder]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)
    assert done.returncode == 1 and "the limit" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr
