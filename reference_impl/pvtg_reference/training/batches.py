"""Batches of items of like length, so that little of a batch is padding."""

from collections.abc import Sequence

import numpy as np

_JITTER = 0.1


def length_batches(
    lengths: Sequence[int], budget: float, random: np.random.Generator | None = None
) -> list[list[int]]:
    """Every item's number once, in batches whose padded size stays within `budget`.

    An item longer than that is a batch by itself. With `random`, the batches are shuffled and
    lengths are blurred a little, so that an item meets other neighbours in each epoch.
    """
    blur = random.uniform(1 - _JITTER, 1 + _JITTER, len(lengths)) if random else 1.0
    batches: list[list[int]] = []
    longest = 0
    for number in np.argsort(np.asarray(lengths) * blur, kind="stable").tolist():
        longest = max(longest, lengths[number])
        if not batches or longest * (len(batches[-1]) + 1) > budget:
            batches.append([])
            longest = lengths[number]
        batches[-1].append(number)
    return [batches[i] for i in random.permutation(len(batches))] if random else batches
