"""ClickOrNot as a method: one thumbnail a video, the same for every user."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from numpy.typing import ArrayLike
from PIL.Image import Image

from pvtg_bench import About, BenchError, Failure, Method, Query, Thumbnail, Video
from pvtg_bench.cache import Cache
from pvtg_bench.files import digest, file_digest
from pvtg_bench.parallel import cores, parallel_map
from pvtg_bench.progress import log
from pvtg_bench.video import KEYFRAME_SIDE, BrokenVideo, frames_at

if TYPE_CHECKING:
    from pvtg_reference.clickornot.choice import Choice

VERSION = 4
KEYFRAMES_ONLY = (
    "Videos with no file were judged on their key frames alone: no transition filter, no "
    "sub-shots, and sharpness in place of stillness."
)


@dataclass
class ClickOrNot(Method):
    about = About(
        "The stillest clear frame of the video's commonest scene (Song et al. 2016).",
        adapted="The unsupervised variant, since the learned aesthetic scorer was never "
        "released. Dark, dim and uniform frames are dropped without the original's 15% cap, "
        "and so are fading and unfocused ones.",
        needs_pixels=True,
    )

    clusters: int = 5
    """How many groups the candidate frames fall into."""

    def __post_init__(self) -> None:
        if self.clusters < 1:
            raise BenchError(f"clusters is {self.clusters}. Set it to 1 or more.")

    def score(self, queries: Sequence[Query]) -> Iterator[ArrayLike]:
        for choice in self._choices(queries):
            if isinstance(choice, BrokenVideo):
                raise choice
            yield choice.scores

    def generate(self, queries: Sequence[Query]) -> Iterator[Thumbnail | Failure]:
        picture = lru_cache(maxsize=32)(_picture)
        for query, choice in zip(queries, self._choices(queries), strict=True):
            if isinstance(choice, BrokenVideo):
                yield Failure(str(choice))
            elif choice.time is None:
                yield Thumbnail(choice.shot, trace={"read": "key frames"})
            else:
                image = picture(query.video.path, choice.time)
                yield Thumbnail(choice.shot, image, trace={"read": "video", "time": choice.time})

    def _choices(self, queries: Sequence[Query]) -> Iterator[Choice | BrokenVideo]:
        videos = {query.video.id: query.video for query in queries}
        # In the order of first use, so the next one is always the one that is needed.
        coming = parallel_map(self._choose, videos.values(), ahead=8 * cores())
        known = {}
        for query in queries:
            if query.video.id not in known:
                known[query.video.id] = next(coming)
            yield known[query.video.id]

    def _choose(self, video: Video) -> Choice | BrokenVideo:
        from pvtg_reference.clickornot import choice as chooser

        settings = video.starts, video.ends, self.clusters, self.context.seed
        if not (video.path and video.path.is_file()):
            if video.path:
                log.warning("%s is missing, so clickornot has only its key frames.", video.path)
            self.context.notes["clickornot"] = KEYFRAMES_ONLY
            return chooser.choose_from_keyframes(video.keyframes, *settings)
        cache = Cache("clickornot", VERSION, self.clusters, self.context.seed)
        key = digest(file_digest(video.path), video.starts.tobytes(), video.ends.tobytes())
        if stored := cache.get(key):
            return msgspec.json.decode(stored, type=chooser.Choice)
        try:
            choice = chooser.choose_from_video(video.path, *settings)
        except BrokenVideo as error:
            return error
        cache.put(key, msgspec.json.encode(choice))
        return choice


def _picture(path: Path, time: float) -> Image:
    return frames_at(path, [time], KEYFRAME_SIDE)[0]
