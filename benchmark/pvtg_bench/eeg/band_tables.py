"""A table of each second's bands, for someone who has the features and not the recording."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from pvtg_bench.eeg.windows import BANDS, Windows
from pvtg_bench.errors import BenchError, Faults, quoted
from pvtg_bench.tables import Column, read_table, spreadsheet_hint

# Both of the logarithms go by the name of differential entropy, so the file's name says which.
TO_POWER: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "power": lambda value: value,
    "log_power": lambda value: value.exp(),
    "entropy": lambda value: (value * 2).exp() / (2 * np.pi * np.e),
}
COLUMNS = (
    Column("video_id"),
    Column("second", "integer"),
    Column("channel", required=False),
    *(Column(band, "number", may_be_empty=True) for band in BANDS),
)
MAX_CHANNELS = 1024


def read_bands(path: Path, unit: str, seconds: Mapping[str, int]) -> list[Windows | None]:
    """The first `seconds` of each video, or None where the table stops before the last of them."""
    rows = _checked_rows(path, unit, seconds).with_columns(
        pl.col("channel").fill_null("").rank("dense") - 1, TO_POWER[unit](pl.col(*BANDS))
    )
    channels = rows["channel"].n_unique()
    if channels > MAX_CHANNELS:
        raise BenchError(f"{path} names more than {MAX_CHANNELS:,} channels, the limit.")
    by_video = rows.partition_by("video_id", as_dict=True)
    views: list[Windows | None] = []
    for video, count in seconds.items():
        view = by_video.get((video,), rows.clear())
        if count and not (view["second"] >= count - 1).any():
            views.append(None)
            continue
        view = view.filter(pl.col("second") < count)
        power = np.full((count, channels, len(BANDS)), np.nan)
        power[view["second"].to_numpy(), view["channel"].to_numpy()] = view.select(
            *BANDS
        ).to_numpy()
        views.append(Windows(power, np.sqrt(power.sum(axis=2))))
    return views


def _checked_rows(path: Path, unit: str, videos: Mapping[str, int]) -> pl.DataFrame:
    faults = Faults(str(path))
    table = read_table(path, COLUMNS, faults)
    table.report_repeats("video_id", "second", "channel")
    table.report(pl.col("second") < 0, lambda _: "second is negative. Count from 0 in each view.")
    table.report(
        (pl.col("second").min() > 0) & (pl.col("row") == pl.min("row")),
        lambda _: "no view has a second 0. Count from 0 in each view.",
    )
    table.report(
        ~pl.col("video_id").is_in(list(videos)),
        lambda row: (
            f"this participant did not watch {quoted(row['video_id'])}. Use the keys of the "
            f"behaviour file.{spreadsheet_hint(row['video_id'], videos)}"
        ),
    )
    for band in BANDS:
        if table.rows[band].is_null().all():
            faults.add(f"{path.name} has no value of {band}. Fill in the column.")
    if unit == "power":
        table.report(
            pl.min_horizontal(*BANDS) < 0,
            lambda _: "power is negative. Name a table of logarithms _entropy or _log_power.",
        )
    faults.raise_any()
    return table.rows
