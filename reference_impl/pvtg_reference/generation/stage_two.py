"""Stage 2 as a benchmark method: queries in, thumbnails and their traces out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np
from msgspec import Meta

from pvtg_bench import BenchError, Failure, Method, Query, Thumbnail, get_protocol
from pvtg_bench.files import digest, file_digest
from pvtg_bench.images import Picture
from pvtg_bench.models import Encoder, Weights
from pvtg_reference.generation import algorithm
from pvtg_reference.generation.algorithm import Inputs, Outcome, Rules
from pvtg_reference.generation.captions import chosen_font
from pvtg_reference.generation.directors.director import Director
from pvtg_reference.generation.editors.editor import Editor
from pvtg_reference.generation.intensity import (
    Prototypes,
    Vectors,
    find_prototypes,
    style_axes,
    usual_file,
)
from pvtg_reference.generation.language import LanguageModel
from pvtg_reference.generation.large_models import check_disk, is_own, revision
from pvtg_reference.generation.model_session import ModelSession
from pvtg_reference.generation.phases import in_phases
from pvtg_reference.generation.pictures import opened
from pvtg_reference.generation.plan import LEVELS, MOST_FRAMES, Level


@dataclass
class StageTwo(Method):
    top_k: Annotated[int, Meta(ge=1, le=MOST_FRAMES)] = 3
    levels: Annotated[int, Meta(ge=1, le=len(LEVELS))] = 4
    """How many intensities, from the lowest up, the predictor chooses among."""
    level: Literal["predicted", Level] = "predicted"
    retries: Annotated[int, Meta(ge=0, le=9)] = 1
    accepted_grade: Annotated[int, Meta(ge=0, le=4)] = 3
    variants: Annotated[int, Meta(ge=1, le=3)] = 2
    """Tries at cleaning a frame, and at lettering a caption."""
    caption: bool = True
    prototypes: Path | None = None

    name: ClassVar[str]
    editor_class: ClassVar[type[Editor]]
    director_class: ClassVar[type[Director]]
    style_protocol: ClassVar[str]
    """The protocol whose encoder measures style, whichever protocol scores the run."""
    batch: ClassVar[int]
    """Queries that go through the phases together. All their images are in memory at once."""

    def choose_language(self) -> LanguageModel | None:
        return None

    @property
    def rules(self) -> Rules:
        caption: Literal["font", "none"] = "font" if self.caption else "none"
        return Rules(
            self.retries, self.accepted_grade, self.variants, caption, keeps_rejected=False
        )

    @cached_property
    def language(self) -> LanguageModel | None:
        return self.choose_language()

    @cached_property
    def editor(self) -> Editor:
        return self.editor_class(self.context.device)

    @property
    def encoder(self) -> Encoder:
        return get_protocol(self.style_protocol).encoder

    @property
    def large_weights(self) -> list[Weights]:
        return [*(self.language.weights if self.language else ()), *self.editor.weights]

    def depends_on(self) -> dict[str, str]:
        found = {}
        if self._may_predict and (self.prototypes or usual_file(self.name)):
            found["prototypes"] = digest(self._prototypes().centroids)[:16]
        if self.caption and (font := chosen_font()):
            found["font"] = file_digest(font)[:16]
        # Those of the Hub stay at the commit that was first fetched, which the notes record.
        found |= {w.repository: w.identity[:16] for w in self.large_weights if is_own(w)}
        return found

    def check_ready(self, queries: Sequence[Query]) -> None:
        self.editor.check_ready()
        if self._predicts(queries):
            self._prototypes()
        if self.language:
            self.language.check_ready()
        check_disk(self.large_weights)

    def generate(self, queries: Sequence[Query]) -> Iterator[Thumbnail | Failure]:
        self.context.notes["editor"] = self.editor.name
        if self.language:
            self.context.notes["language_model"] = self.language.description
        if self.large_weights:
            self.context.notes["revisions"] = "; ".join(map(revision, self.large_weights))
        levels = self._intensities(queries)
        for start in range(0, len(queries), self.batch):
            some = queries[start : start + self.batch]
            batch = list(map(self._inputs, some, levels[start : start + self.batch], strict=True))
            made = iter(self.make([inputs for inputs in batch if isinstance(inputs, Inputs)]))
            for query, inputs in zip(some, batch, strict=True):
                outcome = next(made) if isinstance(inputs, Inputs) else inputs
                yield outcome if isinstance(outcome, Failure) else self._submitted(query, outcome)

    def make(self, batch: Sequence[Inputs]) -> list[Outcome | Failure]:
        """Algorithm 1 for each set of inputs, phase by phase."""
        sessions = (ModelSession(self.language, self.editor, self.context.seed) for _ in batch)
        return in_phases(
            algorithm.thumbnail(inputs, self.rules, session, self.director_class(session))
            for inputs, session in zip(batch, sessions, strict=True)
        )

    @property
    def _may_predict(self) -> bool:
        return self.level == "predicted" and self.levels > 1

    def _predicts(self, queries: Sequence[Query]) -> bool:
        return self._may_predict and any(query.history for query in queries)

    def _prototypes(self) -> Prototypes:
        return find_prototypes(self.name, self.prototypes, self.editor.name, self.encoder)

    def _intensities(self, queries: Sequence[Query]) -> list[Level | Failure]:
        """Lines 12 and 13, for every user before a large model takes the encoder's memory."""
        if not self._predicts(queries):
            return [LEVELS[0] if self.level == "predicted" else self.level] * len(queries)
        prototypes = self._prototypes()
        self.context.notes["style_prototypes"] = f"from {prototypes.training_data}"
        axes = style_axes(self.encoder, self.context.device)

        def predicted(query: Query) -> Level | Failure:
            if not any(view.highlights for view in query.history):
                return LEVELS[0]
            try:
                profile = axes @ self._clicked(query).mean(axis=0)
            except BenchError as error:
                return Failure(str(error))
            return prototypes.nearest(profile, LEVELS[: self.levels])

        return list(map(predicted, queries))

    def _clicked(self, query: Query) -> Vectors:
        if self.context.protocol.encoder == self.encoder:
            return np.array(query.clicked_features)
        return self.encoder.images(query.clicked_thumbnails, self.context.device)

    def _inputs(self, query: Query, level: Level | Failure) -> Inputs | Failure:
        if isinstance(level, Failure):
            return level
        shots, video = query.top_shots(self.top_k), query.video
        try:
            files = video.keyframes
            frames = [Picture.of(files[shot]) for shot in shots]
            for frame in frames:
                frame.canonical()  # A damaged file fails its own query here, and no other later.
        except BenchError as error:
            return Failure(str(error))
        return Inputs(frames, video.title, video.tags, level)

    def _submitted(self, query: Query, outcome: Outcome) -> Thumbnail:
        shots, level = query.top_shots(self.top_k), outcome.inputs.level
        grades = [verdict.grade for verdict in outcome.verdicts]
        trace = {
            "level": level,
            "frames": shots,
            "cleaned": outcome.cleaned,
            "plan": outcome.plan.in_full(len(shots)),
            "attempts": len(grades),
            "grades": grades,
            "kept_attempt": outcome.kept,
            "accepted": max(grades) >= self.accepted_grade,
            "verdicts": msgspec.to_builtins(outcome.verdicts),
            "captioned": outcome.captioned is not None,
            "calls": len(outcome.seconds),
            "seconds": round(sum(outcome.seconds), 2),
        }
        display = opened(outcome.captioned) if outcome.captioned else None
        return Thumbnail(shots[0], opened(outcome.image), display, level, trace)
