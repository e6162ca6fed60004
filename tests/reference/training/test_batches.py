import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pvtg_reference.training import length_batches


@given(st.lists(st.integers(1, 900)), st.integers(1, 2000), st.none() | st.integers(0, 9))
def test_each_item_comes_once_in_a_batch_within_the_budget(lengths, budget, seed):
    batches = length_batches(lengths, budget, None if seed is None else np.random.default_rng(seed))
    assert sorted(number for batch in batches for number in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(lengths[number] for number in batch) <= budget


def test_long_tailed_lengths_need_little_padding_and_epochs_differ():
    lengths = np.ceil(np.random.default_rng(0).lognormal(3.5, 1, 2000)).astype(int)
    first, second = (length_batches(lengths, 928, np.random.default_rng(seed)) for seed in (1, 2))
    assert sum(len(batch) * lengths[batch].max() for batch in first) < 1.15 * lengths.sum()
    assert len(set(map(frozenset, first)) & set(map(frozenset, second))) < len(first) / 4
