"""Asking one fold's methods for their answers, here or on a cluster's workers."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, NoReturn

import msgspec
import numpy as np
from numpy.typing import NDArray

from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import stable_seed
from pvtg_bench.methods.controls import Original
from pvtg_bench.methods.interface import Context, Trainable, learns
from pvtg_bench.methods.queries import Query, Training
from pvtg_bench.parallel import Compute, packed, parallel_map
from pvtg_bench.protocols.protocol import get_protocol
from pvtg_bench.runs.checkpoints import method_folder
from pvtg_bench.runs.recipe import Pipeline, pipeline_of
from pvtg_bench.submissions.card import Recipe

Scores = NDArray[np.float64]
Task = Literal["score", "generate"]
_SCORED_PER_WORKER_CALL = 256
_GENERATED_PER_WORKER_CALL = 16
"""Unless the generator has a `batch`."""


class _Queries(tuple[Query, ...]):
    """Answers are matched to queries by their place, so a method must not move them."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise BenchError(
            "A method cannot change its `queries`, because it must answer in their order. "
            "Work on a copy, and put the answers back into that order."
        )

    sort = reverse = pop = remove = clear = append = extend = insert = _refuse
    __setitem__ = __delitem__ = _refuse


class Fold:
    """A run's methods, and the queries of one fold."""

    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        number: int,
        compute: Compute,
        pipeline: Pipeline,
    ) -> None:
        self.dataset, self.recipe, self.number, self.compute = dataset, recipe, number, compute
        self.pipeline = pipeline
        self.context = Context(get_protocol(recipe.protocol), recipe.seed, compute.device)
        pipeline.set_context(self.context)
        sees_covers = type(self.pipeline.generator) is Original and recipe.retriever is None
        self.catalog = dataset.catalog(
            recipe.protocol, compute, with_test_covers=sees_covers, split=recipe.split
        )
        self.queries = dataset.queries(recipe.split, fold=number, catalog=self.catalog)
        if recipe.swap_history:
            donors = self.queries
            if not _can_swap(donors):  # Histories hold no answers, so other folds' may serve.
                donors = dataset.queries(recipe.split, catalog=self.catalog)
            self.queries = swap_histories(self.queries, donors, recipe.seed)
        self.checkpoint: Path | None = None

    def check_ready(self) -> None:
        if self.compute.cluster:  # The machine that answers is not this one.
            list(parallel_map(_check_on_worker, [self._for_worker()], cluster=self.compute.cluster))
            return
        for stage in self.pipeline.stages.values():
            if hasattr(stage, "check_ready"):
                stage.check_ready(_Queries(self.queries))

    def training(self) -> Training:
        """What `fit` is handed. It never holds the answer to one of this fold's queries.

        In a validation run, a tenth of the training users stand in for the validation split.
        """
        training = self.dataset.training(self.number, self.catalog)
        if self.recipe.split == "test":
            return training
        users = {example.query.user_id for example in training.train}
        ordered = sorted(users, key=lambda user: (stable_seed("stand-in", user), user))
        held = set(ordered[: max(1, len(users) // 10)]) if len(users) > 1 else set()
        return dataclasses.replace(
            training,
            train=[example for example in training.train if example.query.user_id not in held],
            validation=[example for example in training.train if example.query.user_id in held],
        )

    def load(self, checkpoint: Path, names: Iterable[str]) -> None:
        for name in names:
            if not isinstance(stage := self.pipeline.stages[name], Trainable):
                raise BenchError(f"{name} needs both `fit` and `load` to use a checkpoint.")
            stage.load(method_folder(checkpoint, name))
        self.checkpoint = checkpoint

    def answer(
        self, task: Task, numbers: Sequence[int], scores: Sequence[Scores | None]
    ) -> Iterator[tuple[int, Any]]:
        """Each numbered query's answer. `scores` are the retriever's, for each of the numbers."""
        if not self.compute.cluster:
            yield from zip(numbers, self._answer_here(task, numbers, scores), strict=True)
            return
        job, size = self._for_worker(), _SCORED_PER_WORKER_CALL
        if task == "generate":
            size = getattr(self.pipeline.generator, "batch", _GENERATED_PER_WORKER_CALL)
        score_of = dict(zip(numbers, scores, strict=True))
        groups = list(self._whole_videos(numbers, size))
        calls = ((group, [score_of[number] for number in group]) for group in groups)
        replies = parallel_map(
            partial(_answer_on_worker, job, task), calls, cluster=self.compute.cluster
        )
        for group, (answers, notes) in zip(groups, replies, strict=True):
            self.context.notes.update(notes)
            yield from zip(group, answers, strict=True)

    def _for_worker(self) -> _Job:
        recipe = msgspec.json.encode(self.recipe)
        return _Job(self.dataset.folder, recipe, self.number, self.compute.device, self.checkpoint)

    def _answer_here(
        self, task: Task, numbers: Sequence[int], scores: Sequence[Scores | None]
    ) -> Iterator[Any]:
        queries = [self.queries[number] for number in numbers]
        if task == "generate":
            queries = [
                dataclasses.replace(
                    q, scores=None if s is None else s.copy(), seed=self.recipe.seed
                )
                for q, s in zip(queries, scores, strict=True)
            ]
        method = self.pipeline.retriever if task == "score" else self.pipeline.generator
        miscounted = BenchError(
            f"{type(method).__name__}.{task} must give exactly one answer for each of its "
            f"{len(queries):,} queries, in their order."
        )
        given = getattr(method, task)(_Queries(queries)) if queries else ()
        if not isinstance(given, Iterable):
            raise miscounted
        answers, end = iter(given), object()
        for query in queries:
            if (answer := next(answers, end)) is end:
                raise miscounted
            yield _checked_scores(answer, query) if task == "score" else answer
        if next(answers, end) is not end:
            raise miscounted

    def _whole_videos(self, numbers: Sequence[int], size: int) -> Iterator[list[int]]:
        """The users of a video stay together, because they share most of the work."""
        by_video = defaultdict(list)
        for number in numbers:
            by_video[self.queries[number].video.id].append(number)
        return packed(by_video.values(), size)


def _can_swap(queries: Sequence[Query]) -> bool:
    return len({query.user_id for query in queries}) > 1 and any(q.history for q in queries)


def swap_histories(queries: Sequence[Query], donors: Sequence[Query], seed: int) -> list[Query]:
    """Give each user the history of the next one in a shuffled ring, so that none keeps theirs."""
    histories = {query.user_id: query.history for query in donors}
    if not _can_swap(donors):
        raise BenchError("--swap-history needs at least two test users, and some history.")
    ring = sorted(histories, key=lambda user: (stable_seed(seed, user), user))
    donor = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    # The other user may have seen this very video, which no real history includes.
    return [
        Query(
            q.user_id,
            q.video,
            tuple(v for v in histories[donor[q.user_id]] if v.video is not q.video),
        )
        for q in queries
    ]


def _checked_scores(answer: Any, query: Query) -> Scores:
    where = f"for user {quoted(query.user_id)} and video {quoted(query.video.id)}"
    try:
        scores = np.array(answer.tolist() if hasattr(answer, "detach") else answer, np.float64)
    except TypeError, ValueError:
        raise BenchError(f"The method's scores {where} are not numbers.") from None
    if scores.shape != (len(query.video),):
        raise BenchError(
            f"The method's scores {where} have the shape {scores.shape}. "
            f"Give one score for each of the {len(query.video)} shots."
        )
    if not (scores < np.inf).all():
        raise BenchError(
            f"The method's scores {where} hold NaN or infinity. Only -inf may rule a shot out."
        )
    return scores


@dataclass(frozen=True)
class _Job:
    dataset: Path
    recipe: bytes
    fold: int
    device: str | None
    checkpoint: Path | None


@lru_cache(maxsize=1)
def _fold_on_worker(job: _Job) -> Fold:
    fold = _fresh_fold(job)
    if job.checkpoint:
        fold.load(job.checkpoint, [name for name, m in fold.pipeline.stages.items() if learns(m)])
    return fold


def _fresh_fold(job: _Job) -> Fold:
    recipe = msgspec.json.decode(job.recipe, type=Recipe)
    pipeline = pipeline_of(recipe, {})
    return Fold(Dataset(job.dataset), recipe, job.fold, Compute(job.device), pipeline)


def _check_on_worker(job: _Job) -> None:
    _fresh_fold(job).check_ready()


def _answer_on_worker(
    job: _Job, task: Task, call: tuple[list[int], list[Scores | None]]
) -> tuple[list[Any], dict[str, str]]:
    fold = _fold_on_worker(job)
    return [answer for _, answer in fold.answer(task, *call)], fold.context.notes
