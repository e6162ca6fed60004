"""`evaluate`: a submission in, a result out."""

import os
import platform
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from pvtg_bench.datasets.lookup import DatasetLike, load_dataset
from pvtg_bench.errors import BenchError, Faults, explaining_missing_extras
from pvtg_bench.evaluation.click_log import ClickLog
from pvtg_bench.files import PathLike
from pvtg_bench.metrics.metric import Metric, Task
from pvtg_bench.metrics.ranking import Ranking
from pvtg_bench.metrics.registry import find_metrics, metrics_of
from pvtg_bench.parallel import Compute, meanwhile
from pvtg_bench.progress import log
from pvtg_bench.results import (
    DatasetRecord,
    Provenance,
    Result,
    combine_seeds,
    result_folder,
    seed_folders,
)
from pvtg_bench.statistics import IMPRESSIONS, aggregate
from pvtg_bench.submissions.card import Split, card_for
from pvtg_bench.submissions.publishing import public_card
from pvtg_bench.submissions.scores import COLUMNS, score_vector
from pvtg_bench.submissions.submission import Submission, open_submission, read_card
from pvtg_bench.tables import PAIR, table_from_frame
from pvtg_bench.version import PROTOCOL_VERSION, VERSION

Asked = Iterable[str | Metric] | None
_MODEL_LIBRARIES = ("torch", "transformers", "lpips", "pillow", "open-clip-torch", "pyiqa")


@explaining_missing_extras()
def evaluate(
    submission: PathLike | Any,
    data: DatasetLike | None = None,
    *,
    protocol: str | None = None,
    metrics: Asked = None,
    out: PathLike | None = None,
    save: bool = True,
    split: Split | None = None,
    top_k: bool = False,
    log: PathLike | Any = None,
    uniform: bool = False,
    device: str | None = None,
    cluster: str | None = None,
) -> Result:
    """Score a submission, a folder of seeds, or a pandas or Polars frame of scores.

    `metrics` holds keys, `Metric`s or both, in place of the standard ones.
    The result is saved under `out`, else beside the submission. A frame's is saved only to `out`.
    `split` is for a frame or a bare table, which do not say what they answer.
    With a click `log`, a file or a frame, it is judged by that and not by the dataset's labels.
    """
    compute, clicks = Compute(device, cluster), click_log(log, uniform, metrics)
    metrics = list(metrics) if isinstance(metrics, Iterator) else metrics
    if protocol:
        from pvtg_bench.protocols.protocol import get_protocol

        protocol = get_protocol(protocol).name
    if isinstance(submission, str | os.PathLike):
        seeds = seed_folders(Path(submission))
        _check_one_method(seeds)
        results = []
        for seed, path in seeds.items() or [(None, Path(submission))]:
            with open_submission(path, data, split=split, top_k=top_k) as checked:
                results.append(score_submission(checked, protocol, metrics, compute, clicks))
            results[-1].provenance.seed = seed
        result = combine_seeds(results)
        if len(seeds) == 1:
            result = replace(result, seeds=(result,))
        out = out or result_folder(Path(submission))
    else:
        result = score_submission(
            _from_frame(submission, data, split or "test", top_k),
            protocol,
            metrics,
            compute,
            clicks,
        )
    if save and out:
        result.save(out)
    return result


def click_log(log: Any, uniform: bool, metrics: Asked) -> ClickLog | None:
    if log is None and uniform:
        raise BenchError("--uniform describes a click log. Name that with --log.")
    if log is not None and metrics is not None:
        raise BenchError("A click log has metrics of its own. Leave out --metrics, or --log.")
    return log if log is None or isinstance(log, ClickLog) else ClickLog(log, uniform)


def _check_one_method(seeds: dict[int, Path]) -> None:
    recipes = {path: recipe for path in seeds.values() if (recipe := read_card(path).recipe)}
    for (path, recipe), (other, next_recipe) in pairwise(recipes.items()):
        if msgspec.structs.replace(recipe, seed=next_recipe.seed) != next_recipe:
            raise BenchError(f"{path} and {other} differ in more than their seed. Run both again.")
    if len({recipe.seed for recipe in recipes.values()}) < len(recipes):
        raise BenchError(f"Two runs in {next(iter(recipes)).parent} have one seed. Remove one.")


def score_submission(
    submission: Submission,
    protocol: str | None,
    asked: Asked,
    compute: Compute,
    log: ClickLog | None = None,
) -> Result:
    dataset, card, split = submission.dataset, submission.dataset.card, submission.card.split
    protocol, labels = protocol or card.protocol, dataset.labels(split)
    histories = dataset.views.filter(role="history").group_by("user_id").len("history_length")
    per_query = (
        labels.queries.select(*PAIR, "duration")
        .join(histories, on="user_id", how="left", maintain_order="left")
        .with_columns(pl.col("history_length").cast(pl.Int64).fill_null(0))
    )
    metrics = [] if log else _metrics_for(submission, protocol, asked)
    of_scores = [metric for metric in metrics if metric.task == "retrieval"]
    of_thumbnails = [metric for metric in metrics if metric.task == "generation"]
    if of_scores and submission.scores is not None:
        with meanwhile(lambda: submission.fingerprint):
            values = Ranking(submission.scores, labels).measure(of_scores)
        per_query = per_query.with_columns(**values)
    provenance = Provenance(
        versions={"pvtg-bench": VERSION, "python": platform.python_version()}
        | {library.__name__: library.__version__ for library in (np, pl)},
        protocol_version=PROTOCOL_VERSION,
        weights={},
        device="cpu",
        dataset_fingerprint=card.fingerprint,
        submission_fingerprint=submission.fingerprint,
    )
    if of_thumbnails and submission.thumbnails is not None:
        from pvtg_bench.evaluation.generation import measure_thumbnails

        rows, provenance.device = measure_thumbnails(
            dataset, submission.thumbnails, of_thumbnails, compute, protocol=protocol, split=split
        )
        _record_models(provenance, protocol)
        per_query = per_query.join(rows, on=PAIR, how="left", maintain_order="left")
    record = DatasetRecord(
        name=card.name,
        fingerprint=card.fingerprint,
        title=card.title,
        synthetic=card.synthetic,
        split=split,
        generation_fingerprint=card.generation_fingerprint if of_thumbnails else None,
        training_fingerprint=card.training_fingerprint,
        content_fingerprint=card.content_fingerprint,
        own_features=card.own_features,
        full_fingerprint=card.full_fingerprint,
    )
    held, clicks = [metric.definition() for metric in metrics if metric.key in per_query], None
    if metrics and not held:
        raise BenchError(f"{card.label} lacks what {metrics[0].key} needs. Ask for another metric.")
    if log:
        from pvtg_bench.evaluation.off_policy import measure_choices

        if submission.scores is None:
            raise BenchError(f"A click log judges scores, and {submission.card.name} has none.")
        impressions = log.impressions(labels, card.fingerprint, split)
        rows, held, clicks = measure_choices(submission.scores, labels, impressions)
        per_query = per_query.hstack(rows).filter(pl.col(IMPRESSIONS) > 0)
    estimates, per_query = aggregate(per_query, held), per_query.fill_nan(None)
    stored = held if log or asked is not None else []
    name = public_card(submission.card).name
    return Result(name, protocol, record, estimates, provenance, per_query, stored, clicks)


def _metrics_for(submission: Submission, protocol: str, asked: Asked) -> list[Metric]:
    answers: dict[Task, object] = {
        "retrieval": submission.scores,
        "generation": submission.thumbnails,
    }
    tasks = [task for task, answer in answers.items() if answer is not None]
    if asked is None:
        return [metric for task in tasks for metric in metrics_of(task, protocol)]
    metrics = find_metrics(asked, protocol)
    answered = [metric for metric in metrics if metric.task in tasks]
    if unanswered := [metric for metric in metrics if metric.task not in tasks]:
        needed = "scores" if unanswered[0].task == "retrieval" else "thumbnails"
        lack = f"{unanswered[0].key} needs {needed}, and {submission.card.name} has none."
        if not answered:
            raise BenchError(f"{lack} Leave that metric out.")
        log.warning("%s", lack)
    return answered


def _from_frame(frame: Any, data: DatasetLike | None, split: Split, top_k: bool) -> Submission:
    # By name, so that neither pandas nor datasets need be installed.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(frame).__mro__}
    if not kinds & {("pandas", "DataFrame"), ("polars", "DataFrame"), ("datasets", "Dataset")}:
        raise BenchError(
            f"Cannot evaluate a {type(frame).__name__}. Pass a path, a pandas or Polars "
            "DataFrame, or a datasets.Dataset."
        )
    if data is None:
        raise BenchError("A frame of scores does not say what it answers. Pass `data` too.")
    dataset, faults = load_dataset(data), Faults("The frame of scores")
    scores = score_vector(
        table_from_frame(frame, COLUMNS, faults, "scores"),
        dataset.labels(split),
        split,
        top_k=top_k,
    )
    faults.raise_any()
    return Submission(card_for(dataset.card, "scores", split), dataset, scores, None)


def _record_models(provenance: Provenance, protocol: str) -> None:
    from contextlib import suppress
    from importlib.metadata import PackageNotFoundError, version

    from pvtg_bench.protocols.protocol import get_protocol

    provenance.weights = get_protocol(protocol).weight_hashes()
    for library in _MODEL_LIBRARIES:
        with suppress(PackageNotFoundError):
            provenance.versions[library] = version(library)
