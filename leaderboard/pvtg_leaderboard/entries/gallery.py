"""The same few videos across users and methods, as small tiles that an entry carries."""

import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pvtg_bench import Submission, Video
from pvtg_bench.errors import BenchError
from pvtg_bench.files import digest, write_atomic
from pvtg_bench.images import Picture, load_image, with_long_side
from pvtg_leaderboard.entries.extras import Extras, Liked, Pick

VIDEOS, USERS, SIDE = 3, 4, 320
FOLDER = "gallery"
MAX_TILE_BYTES = 128 << 10
_ENCODERS_DIFFER = 4
"""By less than this many levels of 255, on average."""
Pair = tuple[str, str]


@dataclass(frozen=True)
class Tile:
    webp: bytes
    note: str

    @classmethod
    def of(cls, picture: Picture, note: str) -> Tile:
        content = io.BytesIO()
        with_long_side(picture.canonical(), SIDE).save(content, "WEBP", quality=70)
        return cls(content.getvalue(), note)

    @classmethod
    def of_shot(cls, video: Video, shot: int, note: str) -> Tile:
        return cls.of(Picture.of(video.keyframes[shot]), note)

    @property
    def name(self) -> str:
        return digest(self.webp)[:16]

    def looks_like(self, other: Tile | None) -> bool:
        if other is None or other.note != self.note:
            return False
        own, theirs = (np.asarray(load_image(tile.webp), float) for tile in (self, other))
        return own.shape == theirs.shape and bool(abs(own - theirs).mean() < _ENCODERS_DIFFER)


@dataclass(frozen=True)
class Gallery:
    extras: Extras
    files: dict[str, bytes]
    """The tiles' pictures, by name."""

    @classmethod
    def of(cls, submission: Submission) -> Gallery:
        """For the videos that most users share, whatever the dataset's terms."""
        dataset, files = submission.dataset, {}
        catalog, queries = dataset.catalog(), dataset.labels().queries.filter("generation")
        shared = queries.sort(pl.len().over("video_id"), descending=True, maintain_order=True)
        thumbnails = {(t.user_id, t.video_id): t for t in submission.thumbnails or ()}
        extras = Extras(terms=dataset.card.terms)

        def kept(tile: Tile) -> str:
            files[tile.name] = tile.webp
            return tile.name

        for video in map(catalog.video, shared["video_id"].unique(maintain_order=True)[:VIDEOS]):
            extras.titles[video.id] = video.title
            users = queries.filter(video_id=video.id).head(USERS)
            for user, shots in users.select("user_id", "highlights").iter_rows():
                made = thumbnails[user, video.id]
                picture = made.image or Picture.of(video.keyframes[made.base_shot])
                tile = kept(Tile.of(picture, ""))
                extras.picks.append(Pick(user, video.id, made.base_shot, bool(made.image), tile))
                if shots:
                    tile = kept(Tile.of_shot(video, shots[0], ""))
                    extras.liked.append(Liked(user, video.id, shots, tile))
        return cls(extras, files)

    @classmethod
    def publishable(cls, submission: Submission) -> Gallery:
        card = submission.dataset.card
        if not submission.thumbnails:
            return cls(Extras(), {})
        if not card.pictures_may_be_published:
            return cls(Extras(terms=card.terms), {})
        return cls.of(submission)

    @classmethod
    def load(cls, folder: Path, extras: Extras) -> Gallery:
        shown: list[Pick | Liked] = [*extras.picks, *extras.liked]
        paths = {each.tile: folder / FOLDER / f"{each.tile}.webp" for each in shown if each.tile}
        if len(shown) > 2 * VIDEOS * USERS or not all(
            path.is_file() and path.stat().st_size <= MAX_TILE_BYTES for path in paths.values()
        ):
            raise BenchError(f"{folder}: its gallery is damaged. Add the entry again.")
        return cls(extras, {name: path.read_bytes() for name, path in paths.items()})

    def save_tiles(self, folder: Path) -> None:
        for name, content in self.files.items():
            write_atomic(folder / FOLDER / f"{name}.webp", content, durable=False)

    @property
    def videos(self) -> dict[str, list[Pair]]:
        pairs = defaultdict(list)
        for pick in self.extras.picks:
            pairs[pick.video_id].append((pick.user_id, pick.video_id))
        return dict(pairs)

    @property
    def thumbnails(self) -> dict[Pair, Tile]:
        return {
            (pick.user_id, pick.video_id): Tile(
                self.files[pick.tile], "new image" if pick.edited else f"shot {pick.base_shot}"
            )
            for pick in self.extras.picks
            if pick.tile
        }

    @property
    def liked(self) -> dict[Pair, Tile]:
        return {
            (liked.user_id, liked.video_id): Tile(self.files[liked.tile], _in_words(liked.shots))
            for liked in self.extras.liked
        }


def _in_words(shots: list[int]) -> str:
    listed = ", ".join(map(str, shots[:6])) + ("…" if len(shots) > 6 else "")
    return f"shots {listed}" if len(shots) > 1 else f"shot {listed}"
