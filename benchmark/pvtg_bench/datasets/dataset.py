"""A prepared dataset. Each table is read when it is first needed."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from pvtg_bench.datasets.card import CARD_FILE, ENGAGEMENT_FILE, FACTS_FILE, SPLITS, DatasetCard
from pvtg_bench.datasets.labels import Labels
from pvtg_bench.datasets.timeline import Timeline
from pvtg_bench.documents import read_json
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.parallel import Compute, meanwhile

if TYPE_CHECKING:
    from pvtg_bench.datasets.catalog import Catalog
    from pvtg_bench.methods.queries import Query, Training, View


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.card = read_json(self.folder / CARD_FILE, DatasetCard)
        self._labels: dict[str, Labels] = {}

    def __repr__(self) -> str:
        return f"<Dataset {self.card.label}, fingerprint {self.card.fingerprint}>"

    @cached_property
    def videos(self) -> pl.DataFrame:
        return self._read("videos")

    @cached_property
    def shots(self) -> pl.DataFrame:
        return self._read("shots")

    @cached_property
    def views(self) -> pl.DataFrame:
        """Every user's history and targets, with their labels."""
        return self._read("views")

    @cached_property
    def engagement(self) -> pl.DataFrame:
        """Each view's engagement, second by second, where the labels come from EEG."""
        if not (self.folder / ENGAGEMENT_FILE).exists():
            raise BenchError(f"{self.card.label} was not made from EEG. Name one that was.")
        return self._read(Path(ENGAGEMENT_FILE).stem)

    @property
    def has_features(self) -> bool:
        """Whether it holds features of any protocol, or the pixels to compute them."""
        return self.card.has_pixels or any(self.folder.glob("features/*/covers.npy"))

    def labels(self, split: str = "test") -> Labels:
        if split not in self._labels:
            places = self.videos.select("video_id", "duration").with_row_index("video")
            with meanwhile(lambda: self._timeline):
                queries = self.targets(split).join(places, on="video_id", maintain_order="left")
            if queries.is_empty():
                raise BenchError(f"{self.card.label} has no queries in the split {quoted(split)}.")
            self._labels[split] = Labels(queries, self._timeline)
        return self._labels[split]

    def query_facts(self, split: str = "test") -> pl.DataFrame:
        """A row for each query, in the order of `labels`: ids, tags and the extra columns."""
        tags = self.videos.select("video_id", "tags")
        facts = self.targets(split).select("user_id", "video_id")
        facts = facts.join(tags, on="video_id", how="left", maintain_order="left")
        if not (self.folder / FACTS_FILE).exists():
            return facts
        own = self._read(Path(FACTS_FILE).stem)
        return facts.join(own, on=["user_id", "video_id"], how="left", maintain_order="left")

    def catalog(
        self,
        protocol: str | None = None,
        compute: Compute | None = None,
        *,
        with_test_covers: bool = False,
        own_features: bool = True,
        split: str = "test",
    ) -> Catalog:
        """The videos, as methods see them.

        The covers of the test's targets, and of those of `split`, are labels and are taken out.
        Without `own_features`, features are the protocol's even if the source had its own.
        """
        from pvtg_bench.datasets.catalog import Catalog

        def is_target(split: str) -> pl.Series:
            return self.videos["video_id"].is_in(self.targets(split)["video_id"].implode())

        videos = self.videos.drop("cover_id", strict=False)
        public = videos.select(pl.when(~is_target("test")).then("cover")).to_series()
        withheld = None if split == "test" else is_target(split)
        if not with_test_covers:
            videos = videos.with_columns(cover=pl.when(~is_target(split)).then(public))
        own = self.card.own_features if own_features else None
        protocol = protocol or self.card.protocol
        return Catalog(self.folder, videos, self.shots, protocol, compute, public, own, withheld)

    def to_huggingface(
        self,
        *,
        test_labels: bool = False,
        features: bool = True,
        protocol: str | None = None,
        fold: int = 0,
    ) -> Any:
        """A `datasets.DatasetDict` of train, validation and test, with one row for each query."""
        from pvtg_bench.datasets.huggingface import dataset_dict

        if fold not in range(self.card.folds):
            raise BenchError(f"fold must lie between 0 and {self.card.folds - 1}.")
        targets = {split: self.targets(split, fold) for split in SPLITS}
        if not test_labels:
            targets["test"] = targets["test"].with_columns(role=pl.lit("new"))
        history = self.views.filter(role="history")
        return dataset_dict(targets, history, self.catalog(protocol), features)

    def queries(
        self, split: str = "test", *, fold: int | None = None, catalog: Catalog | None = None
    ) -> list[Query]:
        """A split's queries, without their labels. With folds, the default is all ten tests."""
        from pvtg_bench.methods.queries import Query

        catalog = catalog or self.catalog()
        targets = self.targets(split, fold)
        histories = self._histories(catalog, targets)
        return [
            Query(user, catalog.video(video), histories.get(user, ()))
            for user, video in targets.select("user_id", "video_id").iter_rows()
        ]

    def training(self, fold: int = 0, catalog: Catalog | None = None) -> Training:
        """All that a method may learn from before it answers one fold's test queries."""
        from pvtg_bench.methods.queries import Example, Training

        catalog = catalog or self.catalog()

        def examples(split: str) -> list[Example]:
            queries = self.queries(split, fold=fold, catalog=catalog)
            rows = self.targets(split, fold).iter_rows(named=True)
            return [Example(q, _view(row, catalog)) for q, row in zip(queries, rows, strict=True)]

        return Training(
            train=examples("train"),
            validation=examples("validation"),
            histories=self._histories(catalog, self.views),
            videos=catalog.all_videos(),
        )

    def targets(self, split: str, fold: int | None = None) -> pl.DataFrame:
        """The rows of `views` that a split asks about."""
        targets = self.views.filter(pl.col("role") != "history")
        if self.card.folds == 1 or fold is None:
            return targets.filter(split=split)
        # A fold tests its own users, validates on the next fold's, and trains on the rest.
        distance = (pl.col("fold") - fold) % self.card.folds
        chosen = {"test": distance == 0, "validation": distance == 1, "train": distance > 1}
        return targets.filter(chosen[split])

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline.of(self.videos, self._read("shots", ["start", "end"]))

    def _histories(self, catalog: Catalog, users: pl.DataFrame) -> dict[str, tuple[View, ...]]:
        rows = self.views.filter(role="history").join(
            users, on="user_id", how="semi", maintain_order="left"
        )
        histories = defaultdict(list)
        for row in rows.iter_rows(named=True):
            histories[row["user_id"]].append(_view(row, catalog))
        return {user: tuple(views) for user, views in histories.items()}

    def _read(self, table: str, columns: list[str] | None = None) -> pl.DataFrame:
        path = self.folder / f"{table}.parquet"
        try:
            return pl.read_parquet(path, columns=columns, glob=False)
        except pl.exceptions.PolarsError, FileNotFoundError:
            raise BenchError(f"{path} is missing or damaged. Prepare the dataset again.") from None


def _view(row: dict[str, Any], catalog: Catalog) -> View:
    from pvtg_bench.methods.queries import View

    intervals = tuple(zip(row["starts"], row["ends"], strict=True))
    return View(catalog.video(row["video_id"]), tuple(row["highlights"]), intervals)
