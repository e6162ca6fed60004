import numpy as np
import polars as pl
import pytest

import pvtg_bench
from pvtg_bench.datasets.timeline import count_below, offsets_of
from pvtg_bench.metrics import standing
from pvtg_bench.submissions import scores as scores_file
from tests.planted import awkward_dataset


@pytest.mark.parametrize("levels", [2, 30, 10**9])
def test_padded_blocks_on_threads_equal_a_count_shot_by_shot(levels, monkeypatch):
    monkeypatch.setattr(standing, "_BLOCK", 256)
    random = np.random.default_rng(levels)
    counts = random.lognormal(3, 1.2, 400).astype(int)
    offsets = offsets_of(counts)
    scores = random.integers(levels, size=offsets[-1]).astype(float)
    scores[scores == 0] = -np.inf
    lengths = random.integers(1, 10**7, offsets[-1])
    query = random.choice(np.flatnonzero(counts), 900)
    shot = random.integers(counts[query])
    found = standing.Standing.of(scores, offsets, counts, query, shot, (lengths, offsets))
    for number, (first, end) in enumerate(zip(offsets[query], offsets[query + 1], strict=True)):
        row, own = scores[first:end], scores[first + shot[number]]
        expected = (row > own).sum(), (row == own).sum(), lengths[first:end][row >= own].sum()
        assert (found.above[number], found.size[number], found.elapsed[number]) == expected


@pytest.mark.parametrize("side", ["left", "right"])
def test_many_searches_equal_numpys_one_by_one(side):
    random = np.random.default_rng(0)
    runs = [np.sort(random.integers(50, size=int(n))) for n in random.lognormal(1, 2, 300)]
    counts, limits = np.array([*map(len, runs)]), random.integers(-1, 52, len(runs))
    first = offsets_of(counts)[:-1]
    found = count_below(np.concatenate(runs), first, counts, limits, equal=side == "right")
    assert list(found) == [run.searchsorted(x, side) for run, x in zip(runs, limits, strict=True)]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_rows_in_any_order_reach_their_places_a_few_at_a_time(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(scores_file, "_ROWS_AT_ONCE", 100)
    dataset = awkward_dataset(tmp_path)
    scores = np.random.default_rng(0).random(dataset.labels().offsets[-1])
    rows, path = scores_file.scores_table(dataset.labels(), scores), tmp_path / f"x.{suffix}"
    for table in (rows, rows.reverse(), rows.sample(fraction=1, shuffle=True, seed=0)):
        getattr(pl.DataFrame, f"write_{suffix}")(table, path)
        with pvtg_bench.open_submission(path, dataset) as read:
            assert (read.scores == scores).all()
