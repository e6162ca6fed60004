"""TVSum's videos, cut in two: what a worker liked in the first half is their history."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pvtg_bench.datasets.prepare.source import Annotations, Request, Source
from pvtg_bench.datasets.prepare.tables import count_dropped
from pvtg_bench.datasets.sources.upstream import Pin, downloads_folder, require_files
from pvtg_bench.errors import BenchError
from pvtg_bench.tables import PAIR

SCORES_FILE = "ydata-tvsum50.mat"
SCORES = Pin(
    "yalesong/tvsum",
    "7bf3fb8ca032f5f4b42e22ba41f5e2490b819f96",
    "78c8c6cec1e8f0100de7f5fdd2bab1d8bcbb5e349b506803ccb3c964bf4198f1",
    under="matlab/",
)
FRAMES = Pin(
    "ttharden/Keyframe-extraction",
    "c79cfd97c79c215c59470dff6a2e26296cb099b0",
    "c0a9b490c73871a51623e698e32c1f28ec36381e3ff1644b2abc74a8c65e7e95",
    under="Dataset/",
)
# The frame numbers that name each video's files. GitHub's file server lists no folders.
KEY_FRAMES = {
    "-esJrBWj2d8": (150, 570, 810, 1110, 1350, 1710, 2070, 2550, 3090, 3390, 3510, 3810, 3990, 4230,
                    5010, 5310, 5430, 6030, 6210, 6450, 6750),
    "0tmA_C6XwfM": (150, 390, 570, 750, 930, 1050, 1230, 1410, 1530, 1950, 2430, 2550, 3030, 3150),
    "37rzWOQsNIw": (270, 570, 750, 1170, 1410, 1890, 2010, 2130, 2850, 3090, 3330, 3690, 3870, 4230,
                    4350, 4650, 5010, 5250, 5430, 5670),
    "4wU_LUjG5Ic": (270, 870, 1290, 1410, 1710, 1890, 2190, 2370, 2550, 2850, 3090, 3330, 3570,
                    3750),
    "91IHQYk1IQM": (330, 570, 690, 870, 1170, 1290, 1590, 1950, 2490, 2610, 2910, 3270),
    "98MoyGZKHXc": (210, 360, 750, 1230, 1530, 1650, 1830, 2070, 2490, 2610, 2910, 3090, 3210, 3690,
                    3990, 4230),
    "EE-bNr36nyA": (270, 570, 690, 990, 1290, 1470, 1710, 2070, 2250, 2430, 2610, 2850),
    "GsAD1KT1xo8": (90, 330, 450, 870, 1050, 1350, 1530, 1710, 1830, 2130, 2370, 2490, 2670, 2790,
                    2970, 3450, 3690, 3870, 4110, 4230),
    "Hl-__g2gn_A": (90, 210, 690, 870, 1050, 1350, 1530, 1770, 1890, 2070, 2730, 3090, 3390, 3690,
                    4170, 4290, 4710, 4950, 5070, 5430, 5790),
    "JgHubY5Vw3Y": (210, 390, 570, 810, 1050, 1410, 1650, 2070, 2430, 2730, 2910, 3510, 3810, 4230),
    "Se3oxnaPsz0": (25, 150, 690, 1050, 1290, 1590, 1830, 2070, 2310, 2610, 2970, 3090, 3390, 3630,
                    3810, 4110),
    "XkqCExn6_Us": (90, 210, 390, 510, 690, 810, 930, 1230, 1350, 1530, 1710, 1830, 1950, 2130,
                    2430, 2610, 2790, 3030, 3210, 3450, 3690, 3810, 4110, 4290, 4530, 4770, 5010,
                    5250),
    "XzYM3PfTM4w": (150, 270, 630, 990, 1230, 1590, 1950, 2070, 2490, 2850, 2970),
    "_xMr-HKMfVA": (150, 450, 570, 750, 990, 1170, 1290, 1470, 1590, 1830, 2070, 2190, 2430, 2550,
                    2670, 2850, 2970, 3150, 3390, 3630, 3930, 4050, 4230),
    "akI8YFjEmUw": (210, 810, 1050, 1170, 1350, 1470, 2310, 2430, 2610, 2850, 3210, 3330, 3450,
                    3690, 3870),
    "byxOvuiIJV0": (150, 330, 450, 810, 930, 1170, 1290, 1590, 1770, 1890, 2070, 2370, 2550, 2730,
                    2850, 2970, 3090, 3330, 3570),
    "iVt07TCkFM0": (210, 330, 450, 570, 750, 1050, 1290, 1410, 1650, 1770, 1950, 2130, 2250),
    "kLxoNp-UchI": (120, 390, 570, 690, 990, 1110, 1230, 1530, 1950, 2130, 2430, 2910, 3210, 3330,
                    3570),
    "sTEELN-vY30": (150, 510, 930, 1350, 1710, 2130, 2850, 3030, 3210, 3570, 3930, 4350),
    "xxdtq8mxegs": (210, 630, 810, 930, 1770, 2010, 2190, 2370, 2730, 3090, 3450, 3750, 4050),
}  # fmt: skip
LOWEST_HIGHLIGHT = 4


@dataclass(frozen=True)
class ScoredVideo:
    id: str
    title: str
    category: str
    seconds: float
    scores: NDArray[np.float64]
    """Workers by frames, from 1 to 5."""


def fetch(folder: Path) -> Path:
    SCORES.fetch([SCORES_FILE], folder)
    FRAMES.fetch(_frame_files(), folder)
    return folder


def read(request: Request) -> Annotations:
    folder = request.source or fetch(downloads_folder("tvsum"))
    require_files([SCORES_FILE, *_frame_files()], folder)
    shots = pl.concat([_shots(video, folder) for video in _scored_videos(folder / SCORES_FILE)])
    liked = shots.explode("user_id").drop_nulls("user_id")
    in_both = liked.filter(pl.col("role").n_unique().over("user_id") == 2)
    annotations = Annotations(
        videos=shots.select("video_id", "title", "tags").unique(),
        views=in_both.select(*PAIR, "role", split=pl.lit("test")).unique(),
        intervals=in_both,
        shots=shots,
        pictures_may_be_published=True,
    )
    left_out = liked["user_id"].n_unique() - in_both["user_id"].n_unique()
    count_dropped(annotations.dropped, "workers with highlights in one half only", left_out)
    return annotations


def _shots(video: ScoredVideo, folder: Path) -> pl.DataFrame:
    """Both halves' shots. `user_id` lists the workers whose highlight each is."""
    frames = np.array(KEY_FRAMES[video.id])
    times = frames * video.seconds / video.scores.shape[1]
    bounds = np.concatenate([[0], (times[:-1] + times[1:]) / 2, [video.seconds]])
    middle, rows = len(frames) // 2, []
    for number, frame in enumerate(frames):
        half, role, first = ("a", "history", 0) if number < middle else ("b", "target", middle)
        workers = np.flatnonzero(video.scores[:, frame] >= LOWEST_HIGHLIGHT)
        rows.append(
            {
                "video_id": f"{video.id}.{half}",
                "title": video.title,
                "tags": video.category,
                "role": role,
                "shot": number - first,
                "start": round(bounds[number] - bounds[first], 2),
                "end": round(bounds[number + 1] - bounds[first], 2),
                "keyframe": str(folder / _frame_file(video.id, frame)),
                "user_id": [f"{video.id}.{worker:02}" for worker in workers],
            }
        )
    return pl.DataFrame(rows, schema_overrides={"user_id": pl.List(pl.String)})


def _scored_videos(path: Path) -> list[ScoredVideo]:
    import h5py

    try:
        with h5py.File(path) as file:
            # MATLAB stores each field as references to arrays, and text as UTF-16 code units.
            fields = {
                name: [file[reference][()] for reference in file["tvsum50"][name][:, 0]]
                for name in ("video", "title", "category", "length", "user_anno")
            }
        videos = {
            _text(video): ScoredVideo(
                _text(video), _text(title), _text(kind), length.item(), scores
            )
            for video, title, kind, length, scores in zip(*fields.values(), strict=True)
        }
        return [videos[video] for video in KEY_FRAMES]
    except OSError, KeyError:
        raise BenchError(f"{path} is damaged. Copy it again from {SCORES.repository}.") from None


def _text(units: NDArray[np.uint16]) -> str:
    return units.astype("<u2").tobytes().decode("utf-16-le")


def _frame_file(video: str, frame: int) -> str:
    return f"Keyframe/{video}.mp4/{frame}.jpg"


def _frame_files() -> list[str]:
    return [_frame_file(video, frame) for video, frames in KEY_FRAMES.items() for frame in frames]


SOURCE = Source(
    name="tvsum",
    description="Twenty of TVSum's videos, cut in two. What a crowd worker found important in "
    "the first half is their history, so it tests personalization within one video.",
    terms="TVSum (Song et al. 2015). The videos are CC BY 3.0; no licence is named for the labels. "
    "The key frames are from github.com/ttharden/Keyframe-extraction.",
    protocol="open",
    read=read,
)
