"""From shortlists to finished thumbnails: rank small copies, and edit the winners at full size."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
from PIL import Image

from pvtg_bench.errors import BenchError
from pvtg_bench.files import write_atomic
from pvtg_bench.images import encode_image, load_image, with_long_side
from pvtg_bench.methods.interface import Failure, Thumbnail
from pvtg_bench.methods.queries import Training
from pvtg_bench.progress import progress
from pvtg_bench.runs import checkpoints
from pvtg_bench.runs.fold import Fold, Scores
from pvtg_bench.runs.job import Job
from pvtg_bench.runs.shortlist_dataset import Target
from pvtg_bench.runs.workspace import as_plain
from pvtg_bench.video import KEYFRAME_SIDE, seek_frames
from pvtg_bench.video.shortlist import UNLIKE, Candidate, bars_removed, differences
from pvtg_bench.video.still import Still

Size = tuple[int, int]
# They edit nothing, and would pick a frame from outside the shortlist. Their ranking is used.
FRAME_PICKERS = ("clickornot", "multimodal")
_SHOWN_FRAMES = 3


@dataclass(frozen=True)
class SingleThumbnail:
    image: Image.Image
    """With its caption, if the method draws one."""
    shot: int
    start: float
    end: float
    level: str | None
    trace: dict[str, Any]
    frames: dict[int, Image.Image]
    """The key frames that it was made from, by shot, best first."""
    time: float
    """Of its frame, in seconds."""
    video: Path
    history: Path | None = None
    file: Path | None = None
    sheet: Path | None = None
    """Where they were written."""


@dataclass(frozen=True)
class Order:
    """One thumbnail that is to be made."""

    query: int
    scores: Scores | None
    """For each candidate. The highest is the one to make it from."""
    best: list[int] = field(default_factory=list)
    """The candidates in order. With no retriever it is empty, and any may be taken."""


class ThumbnailMaker:
    def __init__(self, job: Job, targets: dict[str, Target], size: Size | None, work: Path) -> None:
        self._job, self._targets, self._size, self._work = job, targets, size, work
        self._fold = self._ready(job)
        self._enlarged: set[Path] = set()
        self.queries = self._fold.queries

    def orders(self, query: int, count: int) -> list[Order]:
        """Up to `count`, from the best frames that are unlike each other."""
        retriever, asked = self._fold.pipeline.retriever, self.queries[query]
        if retriever is None:
            return [Order(query, None)]
        # From this query alone, so that the answer is the same in a call with others.
        videos = [asked.video, *(view.video for view in asked.history)]
        for name, stage in self._job.learners.items():
            if stage is retriever:
                self._fit(name, stage, Training([], [], {asked.user_id: asked.history}, videos))
        ((_, scores),) = self._fold.answer("score", [query], [None])
        ranked = replace(asked, scores=scores, seed=self._job.recipe.seed).top_shots(len(scores))
        orders = []
        for shot in _unlike(ranked, self._target(query).candidates, count):
            raised = np.where(np.arange(len(scores)) == shot, scores.max() + 1, scores)
            orders.append(Order(query, raised, list(dict.fromkeys([shot, *ranked]))))
        return orders

    def make(self, orders: Sequence[Order], job: Job | None = None) -> list[SingleThumbnail]:
        """`job` is the same work under other settings."""
        fold = self._ready(job) if job else self._fold
        self._enlarge(
            (order.query, shot)
            for order in orders
            for shot in order.best[:1] or range(len(self.queries[order.query].video))
        )
        made = self._generate(fold, orders)
        # A generator may take another frame than the best, of which it had only the small copy.
        if self._enlarge((o.query, m.base_shot) for o, m in zip(orders, made, strict=True)):
            made = self._generate(fold, orders)
        return list(map(self._finished, orders, made, strict=True))

    def _ready(self, job: Job) -> Fold:
        (fold,) = job.folds()
        fold.check_ready()
        if job.checkpoint and job.manifest:
            fold.load(job.checkpoint, job.manifest.methods)
        for name, stage in job.learners.items():
            if stage is not fold.pipeline.retriever:
                self._fit(name, stage, fold.training())
        return fold

    def _fit(self, name: str, stage: Any, training: Training) -> None:
        folder = checkpoints.method_folder(Path(mkdtemp(dir=self._work)), name)
        folder.mkdir()
        stage.fit(training, folder)

    def _generate(self, fold: Fold, orders: Sequence[Order]) -> list[Thumbnail]:
        if self._job.recipe.method in FRAME_PICKERS:
            return [Thumbnail(order.best[0]) for order in orders]
        answers = fold.answer("generate", [o.query for o in orders], [o.scores for o in orders])
        made = []
        for query, answer in progress(answers, "Making thumbnails", len(orders)):
            target = self._target(query)
            if isinstance(answer, Failure):
                raise BenchError(f"No thumbnail of {target.path}: {answer.reason}")
            if not isinstance(answer, Thumbnail) or answer.base_shot not in range(
                len(target.candidates)
            ):
                raise BenchError(f"`generate` must give a Thumbnail of a shot of {target.path}.")
            made.append(answer)
        return made

    def _enlarge(self, shots: Iterable[tuple[int, int]]) -> bool:
        """Put full-resolution frames in place of the small key frames. False if all were there."""
        missing: dict[Path, dict[float, Path]] = defaultdict(dict)
        for query, shot in shots:
            target, file = self._target(query), self.queries[query].video.keyframes[shot]
            if file not in self._enlarged:
                missing[target.path][target.candidates[shot].time] = file
                self._enlarged.add(file)
        for path, files in missing.items():
            for time, frame in zip(sorted(files), seek_frames(path, sorted(files)), strict=True):
                picture = self._fitted(bars_removed(frame.image()))
                write_atomic(files[time], encode_image(picture, ".bmp"), durable=False)
        return bool(missing)

    def _fitted(self, image: Image.Image) -> Image.Image:
        if self._size is None:
            return with_long_side(image, min(KEYFRAME_SIDE, max(image.size)))
        return image if image.size == self._size else Still.of(image).fitted(self._size).image

    def _finished(self, order: Order, made: Thumbnail) -> SingleThumbnail:
        target, files = self._target(order.query), self.queries[order.query].video.keyframes
        trace = json.loads(json.dumps(made.trace or {}, default=as_plain))
        base = target.candidates[made.base_shot]
        frames: dict[int, Image.Image] = {}
        for number in made.base_shot, *trace.get("frames", order.best[:_SHOWN_FRAMES]):
            frames.setdefault(target.candidates[number].shot, load_image(files[number]))
        if "frames" in trace:
            trace["frames"] = [target.candidates[number].shot for number in trace["frames"]]
        picture = made.display_image or made.image or files[made.base_shot]
        image = self._fitted(
            picture if isinstance(picture, Image.Image) else load_image(Path(picture))
        )
        place = base.shot, base.start, base.end
        return SingleThumbnail(image, *place, made.level, trace, frames, base.time, target.path)

    def _target(self, query: int) -> Target:
        return self._targets[self.queries[query].video.id]


def _unlike(ranked: list[int], candidates: list[Candidate], count: int) -> list[int]:
    """The best of each scene, and then the others, each as far from the chosen as can be."""
    shots = np.array([candidate.shot for candidate in candidates])
    apart = differences(candidates).clip(max=UNLIKE) / np.where(shots[:, None] == shots, 2, 1)
    chosen, rest = ranked[:1], ranked[1:]
    while rest and len(chosen) < count:
        gaps = apart[np.ix_(rest, chosen)].min(axis=1)
        chosen.append(rest.pop(int(gaps.argmax())))
    return chosen
