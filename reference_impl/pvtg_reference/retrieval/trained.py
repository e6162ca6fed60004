"""What every trained retriever shares: its data, its training, its checkpoint and its scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from torch import Tensor, nn

from pvtg_bench import BenchError, Example, Method, Query, Training, average_precision
from pvtg_bench.models import exact_inference, in_batches, torch_device
from pvtg_bench.progress import progress
from pvtg_reference.retrieval.batch import Batch
from pvtg_reference.retrieval.corpus import Corpus
from pvtg_reference.retrieval.losses import cross_entropy
from pvtg_reference.training import (
    Count,
    Fraction,
    Schedule,
    Task,
    check_settings,
    held_out,
    length_batches,
    load_weights,
    save_settings,
    train,
)

Width = Annotated[int, Meta(ge=2, le=4096)]
Few = Annotated[int, Meta(ge=1, le=64)]

_SHOTS_SCORED_AT_ONCE = {"cpu": 2048, "cuda": 32_768}


class Ranker(nn.Module):
    """A network whose `forward` gives a logit for each shot of a `Batch`."""

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        """One value for each query."""
        return cross_entropy(self(batch), labels, batch.shot_mask)


@dataclass
class TrainedRetriever(Schedule, Method):
    history: Count = 20
    """How many of the user's latest videos it sees."""

    def network(self, corpus: Corpus) -> Ranker:
        raise NotImplementedError

    def examples(self, training: Training) -> Sequence[Example]:
        return training.train

    def fit(self, training: Training, folder: Path) -> None:
        examples, validation = self.examples(training), training.validation
        if not examples:
            raise BenchError("There is nothing to learn from. Give the run a --checkpoint.")
        if not validation:
            examples, validation = _hold_out(examples)
            self.context.notes["validation"] = "There was no validation split, so " + (
                "a tenth of the users stood in." if validation else "training took every epoch."
            )
        queries = [example.query for example in examples]
        self.corpus = Corpus.of(queries, pixels=self.about.needs_pixels)
        self.corpus.save(folder)
        save_settings(self, folder)

        def loss(model: Ranker, numbers: Sequence[int]) -> Tensor:
            batch = self.batch(model, [queries[number] for number in numbers])
            return model.loss(batch, batch.padded([examples[n].answer.labels for n in numbers]))

        task = Task(
            build=lambda: self.network(self.corpus),
            lengths=self._lengths(queries),
            loss=loss,
            validate=(lambda model: self.validate(model, validation)) if validation else None,
        )
        self.model = train(task, self, self.context, folder)

    def load(self, folder: Path) -> None:
        check_settings(self, folder, free={"history"})
        self.corpus = Corpus.load(folder)
        model = load_weights(self.network(self.corpus), folder)
        self.model = model.to(torch_device(self.context.device))

    def score(self, queries: Sequence[Query]) -> list[NDArray[np.float32]]:
        """Logits: they rank as probabilities do, and do not round to ties near 0 and 1."""
        return self.outputs(self.model, queries)

    def validate(self, model: Ranker, examples: Sequence[Example]) -> float:
        return mean_ap(self.outputs(model, [example.query for example in examples]), examples)

    def outputs(self, model: nn.Module, queries: Sequence[Query]) -> list[NDArray[np.float32]]:
        """Each query's rows of the model's output, in the order given."""
        outputs = {}

        def forward(numbers: Sequence[int]) -> None:
            with exact_inference():
                rows = model(self.batch(model, [queries[n] for n in numbers])).cpu().numpy()
            for number, row in zip(numbers, rows, strict=True):
                outputs[number] = row[: len(queries[number].video)].copy()

        budget = _SHOTS_SCORED_AT_ONCE["cuda" if next(model.parameters()).is_cuda else "cpu"]
        for numbers in progress(length_batches(self._lengths(queries), budget), "Scoring"):
            list(in_batches(forward, numbers, len(numbers)))
        return [outputs[number] for number in range(len(queries))]

    def batch(self, model: nn.Module, queries: Sequence[Query]) -> Batch:
        centre = isinstance(self, FeatureRetriever) and self.centre
        return Batch(queries, self.corpus, self.history, centre, next(model.parameters()).device)

    def _lengths(self, queries: Sequence[Query]) -> list[int]:
        # A batch of short videos is mostly history, which takes time and memory too.
        history = min(self.history, max((len(query.history) for query in queries), default=0))
        return [len(query.video) + history for query in queries]


@dataclass
class FeatureRetriever(TrainedRetriever):
    dimensions: Width = 256
    dropout: Fraction = 0.1
    centre: bool = True
    """Take the training set's mean out of the shot features."""


def mean_ap(scores: Sequence[NDArray[np.float32]], examples: Sequence[Example]) -> float:
    return float(average_precision(scores, [example.answer.labels for example in examples]).mean())


def _hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Keep a tenth of the users for validation: the same ones under every seed."""
    users = sorted({example.query.user_id for example in examples})
    held = {users[number] for number in held_out(users)[1]}
    return (
        [example for example in examples if example.query.user_id not in held],
        [example for example in examples if example.query.user_id in held],
    )
