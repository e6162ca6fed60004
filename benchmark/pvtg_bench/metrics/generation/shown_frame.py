"""Which key frame a thumbnail shows, judged from its pixels. `base_shot` plays no part.

nearness     = the mean of two cosines: the encoder's and the structure model's
faithfulness = the nearness of the nearest key frame of the thumbnail's own video
hit          = that frame is a highlight, is near enough, and no picture of the history is nearer

The stored features shortlist a few pictures, so the cost of the structure model does not depend
on how long videos and histories are.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pvtg_bench.errors import BenchError
from pvtg_bench.images import Picture
from pvtg_bench.methods.queries import Vectors
from pvtg_bench.metrics.metric import Metric, Values
from pvtg_bench.metrics.thumbnails import Case, Thumbnails
from pvtg_bench.protocols.protocol import Protocol

SHORTLIST = 3
MARGIN = 0.05
"""A picture is looked at if its encoder's cosine is within this of the best own frame's."""
TOO_CLOSE_TO_TELL = 0.01
"""A crop moves a frame this far towards its near twin, so a smaller lead of the history is none."""
_HOPELESS = 0.15  # So far below near enough, no second-best frame would reach it.


@dataclass(frozen=True)
class _Candidate:
    cosine: float
    file: Path | None
    """None where a release has a history's features, and its video could not be had."""
    shots: tuple[int, ...] = ()
    """Those of the own video that have this very picture."""


def _faithfulness(protocol: Protocol, batch: Thumbnails) -> Values:
    return np.array([nearness for nearness, _ in _nearest_own(protocol, batch)])


def _hit_rate(protocol: Protocol, near_enough: float, batch: Thumbnails) -> Values:
    own = _nearest_own(protocol, batch)
    rows = batch.of_thumbnails(protocol.encoder.image_tower)
    hits, rivals = np.zeros(len(own)), []
    for number, (case, (nearness, frame)) in enumerate(zip(batch.cases, own, strict=True)):
        if not case.liked_shots:
            hits[number] = np.nan
        elif nearness >= near_enough:
            hits[number] = np.isin(frame.shots, case.liked_shots).mean()
        least = frame.cosine - MARGIN
        seen = _from_history(batch, case, rows[number], least) if hits[number] > 0 else []
        if any(not c.file and c.cosine > frame.cosine + TOO_CLOSE_TO_TELL for c in seen):
            hits[number] = 0
        rivals.append([candidate for candidate in seen if candidate.file])
    for number, found in enumerate(_nearness(protocol, batch, rivals)):
        rival, nearness = max(found, default=-1), own[number][0]
        if rival > nearness + TOO_CLOSE_TO_TELL or rival == 1 > nearness:
            hits[number] = 0
    return hits


def _nearest_own(protocol: Protocol, batch: Thumbnails) -> list[tuple[float, _Candidate]]:
    if (key := f"nearest own frames, {protocol.name}") not in batch.shared:
        rows = batch.of_thumbnails(protocol.encoder.image_tower)
        lists = [_from_own(batch, case, row) for case, row in zip(batch.cases, rows, strict=True)]
        firsts = _nearness(protocol, batch, [own[:1] for own in lists])
        least = (protocol.near_enough or 0) - _HOPELESS
        lists = [own if f[0] >= least else own[:1] for own, f in zip(lists, firsts, strict=True)]
        batch.shared[key] = [
            max(zip(found, own, strict=True), key=lambda pair: pair[0])
            for found, own in zip(_nearness(protocol, batch, lists), lists, strict=True)
        ]
    nearest: list[tuple[float, _Candidate]] = batch.shared[key]
    return nearest


def _from_own(batch: Thumbnails, case: Case, row: Vectors) -> list[_Candidate]:
    video = batch.video(case.video_id)
    features, files = video.features, video.keyframes
    cosines = features @ row
    close = np.flatnonzero(cosines >= cosines.max() - MARGIN)
    # A dataset names each picture by its content, so shots that share one share its file.
    shots_of: dict[Path, list[int]] = {}
    for shot in close[np.argsort(-cosines[close], kind="stable")].tolist():
        shots_of.setdefault(files[shot], []).append(shot)
    found = [_Candidate(cosines[shots[0]], file, tuple(shots)) for file, shots in shots_of.items()]
    return found[:SHORTLIST]


def _from_history(batch: Thumbnails, case: Case, row: Vectors, least: float) -> list[_Candidate]:
    """Every key frame and cover of the history counts, liked or not."""
    found = []
    for video in map(batch.video, case.history):
        if video.feature_source is None:
            continue
        cosines = video.features @ row
        if len(close := np.flatnonzero(cosines >= least)):
            try:
                files = video.keyframes
                found += [_Candidate(cosines[shot], files[shot]) for shot in close]
            except BenchError:
                found.append(_Candidate(float(cosines.max()), None))
        if video.cover and (cover := video.cover_features) is not None and cover @ row >= least:
            found.append(_Candidate(float(cover @ row), video.cover))
    distinct = {candidate.file or candidate.cosine: candidate for candidate in found}
    return sorted(distinct.values(), key=lambda candidate: -candidate.cosine)[:SHORTLIST]


def _nearness(
    protocol: Protocol, batch: Thumbnails, candidates: list[list[_Candidate]]
) -> list[list[float]]:
    """Of each thumbnail to each of its candidates."""
    files = sorted({c.file for own in candidates for c in own if c.file})
    pictures: dict[Path | None, Picture] = {file: Picture.of(file) for file in files}
    wanted = [case.thumbnail for case in batch.cases] + list(pictures.values())
    rows = dict(zip(wanted, batch.embeddings(protocol.structure, wanted), strict=True))

    def nearness(thumbnail: Picture, candidate: _Candidate) -> float:
        if (picture := pictures[candidate.file]) == thumbnail:
            return 1.0
        # Stored features are rounded, which must not lift a likeness to the picture itself.
        return min(float(candidate.cosine + rows[picture] @ rows[thumbnail]) / 2, 1 - 1e-6)

    return [
        [nearness(case.thumbnail, candidate) for candidate in own]
        for case, own in zip(batch.cases, candidates, strict=True)
    ]


def declare(protocol: Protocol) -> list[Metric]:
    faithfulness = Metric(
        key="faithfulness",
        task="generation",
        title="Faithfulness",
        meaning="The cosine from the thumbnail to the nearest key frame of its own video.",
        column=2,
        measure=partial(_faithfulness, protocol),
        bounds=(-1, 1),
    )
    if protocol.near_enough is None:
        return [faithfulness]
    hit_rate = Metric(
        key="hit_rate",
        task="generation",
        title="Hit rate",
        meaning="The share of thumbnails that show one of this user's highlights.",
        column=1,
        measure=partial(_hit_rate, protocol, protocol.near_enough),
    )
    return [hit_rate, faithfulness]
