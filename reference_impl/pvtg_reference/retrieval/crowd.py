"""What everyone likes: a shot's log-odds of being a highlight, from its picture and its place.

Only the order within a video matters, so each view has its own base rate p. One Newton step of
logistic regression from there is a ridge regression, on rows less their video's mean, with the
target (label - p) / v and the weight v = p (1 - p).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvtg_bench import BenchError, Video, View
from pvtg_bench.models import unit
from pvtg_bench.progress import progress
from pvtg_reference.retrieval.places import PLACE_COLUMNS, place_columns
from pvtg_reference.retrieval.ridge import Array, ridge_by_evidence

LANDMARKS = 512
VARIANCES = np.array([2.0, 0.25, 0.002])
"""First guesses at the prior variance of a weight: the kernel's, the prompts' and a place's."""
_SHOTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Votes:
    """The views of one video, summed."""

    surplus: Array
    """Of label - p, for each shot."""
    weight: float
    """Of v."""

    @classmethod
    def of(cls, views: Sequence[View]) -> Votes:
        count = len(views[0].video)
        picks = np.bincount([shot for view in views for shot in view.highlights], minlength=count)
        rates = [len(view.highlights) / count for view in views]
        return cls(picks - sum(rates), sum(p * (1 - p) for p in rates))


@dataclass(frozen=True)
class Crowd:
    centre: Array
    """The average shot's features. It is empty where the model has no use for features."""
    landmarks: Array
    """The shots that a kernel compares all others with."""
    prompts: Array
    """No column or one: a direction among the features."""
    weights: Array
    """Of `columns`."""

    def logits(self, video: Video) -> Array:
        return self.columns([video], self.pictures([video])) @ self.weights

    def pictures(self, videos: Sequence[Video]) -> Array:
        """Features less the centre, which makes all of them look alike. Zeros if there are none."""
        blocks: list[Array] = []
        for video in videos:
            if not (self.centre.size and video.feature_source):
                blocks.append(np.zeros((len(video), self.centre.size), np.float32))
            elif (features := video.features).shape[1] == self.centre.size:
                blocks.append(features - self.centre)
            else:
                raise BenchError(
                    f"The checkpoint learned from features of width {self.centre.size}, and this "
                    f"dataset's have width {features.shape[1]}. Train on this dataset's features."
                )
        return np.concatenate(blocks)

    def columns(self, videos: Sequence[Video], pictures: Array) -> Array:
        likeness = _kernel(unit(pictures), self.landmarks)
        return np.hstack([likeness, pictures @ self.prompts, place_columns(videos)])


def votes_by_video(views: Iterable[View]) -> dict[Video, Votes]:
    """Of the videos in which someone passed something over."""
    grouped: dict[Video, list[View]] = {}
    for view in views:
        if 0 < len(view.highlights) < len(view.video):
            grouped.setdefault(view.video, []).append(view)
    return {video: Votes.of(group) for video, group in grouped.items()}


def unfitted(videos: Sequence[Video], direction: Array | None) -> Crowd:
    """With no weight yet, and its centre and landmarks from an even sample of these videos."""
    sample = _some_shots(videos)
    centre = sample.sum(axis=0) / np.float32(max(1, len(sample)))
    prompts = np.empty((len(centre), 0), np.float32)
    if direction is not None and direction.shape == centre.shape:
        prompts = direction[:, None] / max(1e-3, float((sample @ direction).std()))
    landmarks = unit(np.unique(sample, axis=0) - centre) if len(sample) else sample
    width = len(landmarks) + prompts.shape[1] + PLACE_COLUMNS
    return Crowd(centre, landmarks, prompts, np.zeros(width, np.float32))


def fitted(crowd: Crowd, votes: dict[Video, Votes], *, place: bool) -> Crowd:
    width = len(crowd.weights)
    gram, moments = np.zeros((width, width)), np.zeros(width)
    for videos in progress(list(_runs(votes)), "Learning what everyone likes"):
        counts = np.array([len(video) for video in videos])
        rows = _less_each_mean(crowd.columns(videos, crowd.pictures(videos)), counts)
        moments += np.concatenate([votes[v].surplus for v in videos], dtype=np.float32) @ rows
        rows *= np.repeat([votes[v].weight ** 0.5 for v in videos], counts)[:, None]
        gram += rows.T @ rows
    # In this basis, a ridge on the landmarks' columns is kernel ridge regression (Nystrom).
    kernel = len(crowd.landmarks)
    values, vectors = np.linalg.eigh(_kernel(crowd.landmarks, crowd.landmarks).astype(float))
    basis = np.eye(width)
    basis[:kernel, :kernel] = vectors / np.sqrt(values.clip(1e-2))
    if not place:
        basis[:, -PLACE_COLUMNS:] = 0
    groups = np.repeat([0, 1, 2], [kernel, crowd.prompts.shape[1], PLACE_COLUMNS])
    found = ridge_by_evidence(basis.T @ gram @ basis, moments @ basis, groups, VARIANCES)
    return Crowd(crowd.centre, crowd.landmarks, crowd.prompts, (basis @ found).astype(np.float32))


def _less_each_mean(rows: Array, counts: NDArray[np.intp]) -> Array:
    """Rows that come in runs of these lengths, each less the mean of its run."""
    means = np.add.reduceat(rows, counts.cumsum() - counts) / counts[:, None].astype(rows.dtype)
    centred: Array = rows - np.repeat(means, counts, axis=0)
    return centred


def _kernel(rows: Array, others: Array) -> Array:
    """The Gaussian kernel of width 1, for rows of length 1."""
    values: Array = np.exp(rows @ others.T - 1)
    return values


def _some_shots(videos: Sequence[Video]) -> Array:
    """The features of up to `LANDMARKS` shots, evenly spread."""
    seen = [video for video in videos if video.feature_source]
    if not seen:
        return np.empty((0, 0), np.float32)
    ends = np.cumsum([len(video) for video in seen])
    shots = np.linspace(0, ends[-1] - 1, min(ends[-1], LANDMARKS)).round().astype(int)
    owners = np.searchsorted(ends, shots, side="right")
    return np.concatenate(
        [seen[n].shot_features((shots[owners == n] - ends[n]).tolist()) for n in np.unique(owners)]
    )


def _runs(videos: Iterable[Video]) -> Iterator[list[Video]]:
    run: list[Video] = []
    shots = 0
    for video in videos:
        run.append(video)
        if (shots := shots + len(video)) >= _SHOTS_AT_ONCE:
            yield run
            run, shots = [], 0
    if run:
        yield run
