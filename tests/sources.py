"""Small `custom` sources for tests."""

import numpy as np
import polars as pl
from PIL import Image

import pvtg_bench


def write_source(folder, **tables):
    """Each table is CSV text, or a list of rows as dicts."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if not isinstance(table, str):
            table = pl.DataFrame(table, infer_schema_length=None).write_csv()
        (folder / f"{name}.csv").write_text(table, encoding="utf-8")
    return folder


def prepare_custom(folder, protocol=None, **tables):
    """Write a source under `folder`, and prepare it there. Features wait for their first use."""
    source = write_source(folder / "source", **tables)
    return pvtg_bench.prepare(
        "custom", source=source, out=folder / "dataset", protocol=protocol, features=False
    )


def blotches(seed, size=(160, 90)):
    """A smooth random image."""
    pixels = np.random.default_rng(seed).integers(0, 256, (5, 8, 3), dtype=np.uint8)
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def pictured_dataset(folder, protocol=None):
    """Videos a and b of three shots each, with covers. Users 0 to 2 are tested on a, 3 on b."""
    (folder / "source").mkdir(parents=True)
    for number, name in enumerate(["a0", "a1", "a2", "b0", "b1", "b2"]):
        blotches(number).save(folder / "source" / f"{name}.png")
    return prepare_custom(
        folder,
        protocol,
        videos="video_id,title,cover\na,First,a1.png\nb,Second,a0.png\n",
        shots=[
            {"video_id": v, "shot": i, "start": i, "end": i + 1, "keyframe": f"{v}{i}.png"}
            for v in "ab"
            for i in range(3)
        ],
        highlights="user_id,video_id,start,end,role,split\n"
        "u0,b,0,1,history,test\nu0,a,0,1,target,test\nu1,a,1,3,target,test\n"
        "u2,a,2,3,target,test\nu3,b,0,2,target,test\n",
    )
