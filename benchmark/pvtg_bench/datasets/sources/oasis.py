"""Beauty ratings of the OASIS photographs. An album stands for a video, a photograph for a shot.

Hashes split both themes and people, so the test's photographs and people are all new.
"""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pvtg_bench.datasets.prepare.source import Annotations, Request, Source
from pvtg_bench.datasets.prepare.tables import count_dropped
from pvtg_bench.datasets.sources.upstream import Pin, downloads_folder, require_files
from pvtg_bench.errors import BenchError
from pvtg_bench.files import digest, stable_seed
from pvtg_bench.tables import PAIR

NAMES_FILE, RATINGS_FILE = "OASIS.csv", "corrData.mat"
_OASIS = ("bkurdi/shiny-server", "1a3bcada01115bbe651bf0e69f7410c8ef63cc94")
NAMES = Pin(*_OASIS, "de127183651dfcf1ab0d2bd07f63c277441af010fb5a59fe64115700f44fdda9")
PHOTOGRAPHS = Pin(*_OASIS, "8c80c0892929a6c414c4c9c4552a92687d7d7c164e1d16e956fc03a8b61834db")
# Fetch nothing else from here: the other files hold participants' postcodes and health answers.
RATINGS = Pin(
    "aenneb/OASIS-beauty",
    "3751d2a38eae925b0ba1726a199f342425870d81",
    "398ff5288851106f71d8a79950932696992d35a902f49aa6bf3875e8d76b0f68",
)
# These may show nudity, gore or hate. They are never fetched or read.
EXCLUDED_THEMES = frozenset({
    "Animal carcass", "BDSM", "Bloody knife", "Car accident", "Car crash", "Child labor",
    "Dead bodies", "Dog attack", "Dummy", "Feces", "Injury", "KKK rally", "Massage", "Neonazi",
    "Nude couple", "Nude man", "Nude woman", "Severed finger", "Shooting", "Shot", "Skinhead",
    "Surgery", "Toilet", "Torture chamber", "Tumor", "War",
})  # fmt: skip
THEME_SPLITS = ("train",) * 10 + ("validation",) * 3 + ("test",) * 7
PERSON_SPLITS = ("train",) * 2 + ("validation",) + ("test",) * 2
ALBUM_SIZE = 10
LOWEST_HIGHLIGHT = 6
GENERATION_PEOPLE = 12


def theme_of(photograph: str) -> str:
    return photograph.rpartition(" ")[0]


def split_of_theme(theme: str) -> str:
    return THEME_SPLITS[stable_seed("oasis theme", theme) % len(THEME_SPLITS)]


def split_of_person(person: str) -> str:
    return PERSON_SPLITS[stable_seed("oasis person", person) % len(PERSON_SPLITS)]


def fetch(folder: Path) -> Path:
    NAMES.fetch([NAMES_FILE], folder)
    RATINGS.fetch([RATINGS_FILE], folder)
    PHOTOGRAPHS.fetch(_picture_files(_names(folder)), folder)
    return folder


def read_ratings(folder: Path) -> pl.DataFrame:
    """user_id, panel, photograph, keyframe, rating: a row a rating. A panel saw the same ones."""
    require_files([NAMES_FILE, RATINGS_FILE], folder)
    names = _names(folder)
    require_files(_picture_files(names), folder)
    matrix = _rating_matrix(folder / RATINGS_FILE, len(names))
    seen = ~np.isnan(matrix)
    panel = np.unique(seen, axis=0, return_inverse=True)[1].ravel()
    person, photograph = np.nonzero(seen & [theme_of(n) not in EXCLUDED_THEMES for n in names])
    return pl.DataFrame(
        {
            "user_id": pl.Series([f"person-{n:03}" for n in range(len(matrix))])[person],
            "panel": panel[person],
            "photograph": pl.Series(names)[photograph],
            "keyframe": pl.Series([str(folder / _picture_file(n)) for n in names])[photograph],
            "rating": matrix[person, photograph],
        }
    )


def read(request: Request) -> Annotations:
    ratings = read_ratings(request.source or fetch(downloads_folder("oasis")))
    themes = {name: split_of_theme(theme_of(name)) for name in ratings["photograph"].unique()}
    people = {person: split_of_person(person) for person in ratings["user_id"].unique()}
    return annotate(
        ratings.with_columns(
            theme_split=pl.col("photograph").replace_strict(themes),
            split=pl.col("user_id").replace_strict(people),
        )
    )


def annotate(ratings: pl.DataFrame) -> Annotations:
    """From ratings that have each person's `split` and each photograph's `theme_split`."""
    dropped: Counter[str] = Counter()
    shots = _albums(ratings, dropped)
    rated = (
        ratings.filter(
            (pl.col("theme_split") == "train") | (pl.col("theme_split") == pl.col("split"))
        )
        .join(shots, on=["panel", "photograph"])
        .with_columns(liked=pl.col("rating") >= LOWEST_HIGHLIGHT)
    )
    views = _views(rated, dropped)
    return Annotations(
        videos=shots.select("video_id").unique(),
        views=views,
        intervals=rated.filter("liked").join(views, on=PAIR, how="semi"),
        shots=shots,
        choose_generation=_some_people_of_each_album,
        dropped=dropped,
    )


def _albums(ratings: pl.DataFrame, dropped: Counter[str]) -> pl.DataFrame:
    group = ("panel", "theme_split")
    photographs = ratings.select(*group, "photograph", "keyframe").unique()
    hashes = pl.Series([digest("oasis album", name) for name in photographs["photograph"]])
    place = pl.int_range(pl.len()).over(group)
    shots = (
        photographs.sort(hashes)
        .with_columns(album=place // ALBUM_SIZE, shot=place % ALBUM_SIZE)
        .with_columns(video_id=pl.format("{}-album-{}-{}", "theme_split", "panel", "album"))
        .filter(pl.len().over("video_id") == ALBUM_SIZE)
    )
    count_dropped(dropped, "photographs that fill no album", photographs.height - shots.height)
    return shots.with_columns(start=pl.col("shot"), end=pl.col("shot") + 1)


def _views(rated: pl.DataFrame, dropped: Counter[str]) -> pl.DataFrame:
    views = rated.group_by(PAIR).agg(pl.first("split", "theme_split"), likes=pl.sum("liked"))
    hashes = pl.Series([digest("oasis view", *pair) for pair in views.select(PAIR).iter_rows()])
    can_be_ranked = pl.col("likes").is_between(1, ALBUM_SIZE - 1)
    is_last = pl.col("video_id").eq_missing(
        pl.col("video_id").filter(can_be_ranked).last().over("user_id")
    )
    is_target = (pl.col("theme_split") != "train") | ((pl.col("split") == "train") & is_last)
    views = views.sort(hashes).with_columns(
        role=pl.when(is_target).then(pl.lit("target")).otherwise(pl.lit("history"))
    )
    kept = views.filter((pl.col("role") == "history") | (pl.col("likes") < ALBUM_SIZE))
    count_dropped(dropped, "queries with nothing but highlights", views.height - kept.height)
    return kept


def _some_people_of_each_album(queries: pl.DataFrame) -> pl.DataFrame:
    hashes = pl.Series([digest("generation", person) for person in queries["user_id"]])
    return queries.sort(hashes).group_by("video_id").head(GENERATION_PEOPLE)


def _names(folder: Path) -> list[str]:
    path = folder / NAMES_FILE
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [row["Theme"].strip() for row in csv.DictReader(file, restval="")]
    except KeyError, UnicodeDecodeError, csv.Error:
        raise BenchError(f"{path} has no column Theme. Use OASIS's file, unchanged.") from None


def _rating_matrix(path: Path, photographs: int) -> NDArray[np.float64]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        matrix: NDArray[np.float64] = loadmat(path, variable_names=["corrData"])["corrData"]
    except KeyError, ValueError, IndexError, OSError, MatReadError:
        raise BenchError(f"{path} is damaged. Copy it again from {RATINGS.repository}.") from None
    if matrix.shape[1] != photographs:
        raise BenchError(
            f"{path} rates {matrix.shape[1]} photographs, and {NAMES_FILE} names {photographs}. "
            "Use both files unchanged."
        )
    return matrix


def _picture_file(name: str) -> str:
    return f"images/{name}.jpg"


def _picture_files(names: list[str]) -> list[str]:
    return [_picture_file(name) for name in names if theme_of(name) not in EXCLUDED_THEMES]


SOURCE = Source(
    name="oasis",
    description="Albums of ten still photographs, which people rated for beauty. "
    "It tests learning a person's taste, not time or clicks.",
    terms="The photographs are OASIS (Kurdi, Lozano and Banaji 2017), free to use in research. "
    "The ratings are from Brielmann and Pelli (2019). Neither comes with a licence, "
    "so publish no photograph and no rating.",
    protocol="open",
    read=read,
)
