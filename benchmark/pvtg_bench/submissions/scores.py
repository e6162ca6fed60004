"""The scores table: one row for every shot of every test query, in any order."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pvtg_bench.datasets.labels import Labels
from pvtg_bench.datasets.timeline import Integers, offsets_of, ranges
from pvtg_bench.errors import SHOWN_PER_KIND, quoted
from pvtg_bench.parallel import parallel_map
from pvtg_bench.submissions.query_rows import (
    PAIR_COLUMNS,
    match_queries,
    report_missing,
    report_repeated,
)
from pvtg_bench.tables import PAIR, Column, Table

COLUMNS = (
    *PAIR_COLUMNS,
    Column("shot", "integer"),
    Column("score", "number", allows_minus_infinity=True),
)

_ROWS_AT_ONCE = 1 << 17
_TOP_K_MEND = "Add it. If only the best shots are listed, add --top-k (in a card, `top_k: true`)."


def row_limit(labels: Labels) -> int:
    """Far more rows than the dataset has shots is another dataset's file, or no table at all."""
    return 2 * int(labels.offsets[-1]) + 1_000_000


def score_vector(
    table: Table, labels: Labels, split: str = "test", *, top_k: bool = False
) -> NDArray[np.float64]:
    """The scores in the order of `labels`. It is whole only if no fault was reported.

    With `top_k`, the shots that a query does not list get -inf, and so tie for last.
    """
    runs = match_queries(table, labels.queries, split)
    scores = np.full(labels.offsets[-1], np.nan)

    def fill(some: slice) -> bool:
        query, lengths = runs.query[some], runs.lengths[some]
        rows = table.rows.slice(runs.starts[some][0], int(lengths.sum()))
        shot = rows["shot"].fill_null(-1).to_numpy()
        last = np.maximum.reduceat(shot, offsets_of(lengths)[:-1])
        if min(query.min(), shot.min()) < 0 or (last >= labels.counts[query]).any():
            return False
        # Adding turns -0.0 into 0.0, so that equal scores have equal bytes.
        scores[np.repeat(labels.offsets[query], lengths) + shot] = rows["score"].to_numpy() + 0.0
        return True

    edges = np.searchsorted(runs.starts, np.arange(0, table.rows.height, _ROWS_AT_ONCE))
    blocks = [slice(a, b) for a, b in pairwise([*edges, len(runs.starts)]) if a < b]
    # With as many rows as places and no place left empty, none is repeated either.
    fits = table.rows.height == len(scores) and all([*parallel_map(fill, blocks)])
    if not fits or np.isnan(scores.min()):
        shot = table.rows["shot"].fill_null(-1).to_numpy()
        places = _checked_places(table, labels, runs.for_each_row(runs.query), shot, top_k)
        if top_k:
            scores.fill(-np.inf)
            scores[places[places >= 0]] = table.rows["score"].to_numpy()[places >= 0] + 0.0
    return scores


def scores_table(labels: Labels, scores: NDArray[np.float64]) -> pl.DataFrame:
    query = np.repeat(np.arange(len(labels.counts)), labels.counts)
    shot = ranges(np.zeros_like(labels.counts), labels.counts)
    return labels.queries.select(PAIR)[query].with_columns(shot=shot, score=scores)


def _checked_places(
    table: Table, labels: Labels, query: Integers, shot: Integers, top_k: bool
) -> Integers:
    """Each row's place in the vector, or -1. Stray, repeated and missing rows are reported."""
    known, counts = query >= 0, labels.counts[query]
    if known.any() and shot[known].min() == 1 and (known & (shot == counts)).any():
        table.report(
            table.rows.filter(known & (shot == counts)).head(1),
            lambda _: "shots seem to count from 1. They count from 0: subtract 1 from every shot.",
        )
        shot = shot - 1
    valid = known & (shot >= 0) & (shot < counts)
    table.report(
        table.rows.with_columns(last=counts - 1).filter(known & ~valid).drop_nulls("shot"),
        lambda row: (
            f"shot is {row['shot']}, but {quoted(row['video_id'])} has shots 0 to {row['last']}. "
            "Remove the row or correct it."
        ),
    )
    places = np.where(valid, labels.offsets[query] + shot, -1)
    claims = np.bincount(places[valid], minlength=labels.offsets[-1])
    if claims.max() > 1:
        report_repeated(table, places, "user, video and shot")
    unlisted = np.setdiff1d(np.arange(len(labels.counts)), query[known])
    if top_k:
        report_missing(table, labels.queries.select(PAIR)[unlisted], len(unlisted))
        return places
    missing = np.flatnonzero(claims == 0)
    first = missing[:SHOWN_PER_KIND]
    owner = np.searchsorted(labels.offsets, first, side="right") - 1
    shown = labels.queries.select(PAIR)[owner].with_columns(shot=first - labels.offsets[owner])
    is_short_list = len(missing) >= len(labels.counts) and not len(unlisted)
    report_missing(table, shown, len(missing), _TOP_K_MEND if is_short_list else None)
    return places
