"""Which of a model's layouts are valid, and which numbers can still lead to a valid one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvtg_reference.layouts.svg import Canvas, Numbers

BORDER, GAP = 1, 1
"""In the canvas's units."""


class Validity:
    """Each element lies inside the canvas and clear of the others, in a size that examples have."""

    def __init__(self, canvas: Canvas, examples: Sequence[Numbers]) -> None:
        self._canvas = canvas
        sizes = np.array(examples)[..., 2:]
        measures = np.dstack([sizes, sizes.prod(axis=2)])
        self._least, self._most = measures.min(axis=0), measures.max(axis=0)
        self._places = lru_cache(maxsize=16)(self._all_places)

    @property
    def identity(self) -> str:
        return f"{self._canvas} {self._least.tolist()} {self._most.tolist()} {BORDER} {GAP}"

    def holds(self, numbers: Numbers) -> bool:
        return all(self._fits(numbers[:row], *numbers[row]) for row in range(len(numbers)))

    def choices(self, written: Sequence[int]) -> list[int]:
        """The next numbers that let the current rectangle end well, if there is room for it."""
        start = len(written) - len(written) % 4
        axes, places = self._places(tuple(written[:start]))
        for axis, number in zip(axes, written[start:], strict=False):
            places = places[number - axis[0]]
        possible = places.reshape(len(places), -1).any(axis=1)
        return list(axes[len(written) - start][possible].tolist())

    def _all_places(self, earlier: tuple[int, ...]) -> tuple[list[Numbers], NDArray[np.bool_]]:
        rows = np.array(earlier, np.int64).reshape(-1, 4)
        least, most = self._least[len(rows)], self._most[len(rows)]
        axes = [
            np.arange(self._canvas.width - least[0]),
            np.arange(self._canvas.height - least[1]),
            np.arange(least[0], most[0] + 1),
            np.arange(least[1], most[1] + 1),
        ]
        return axes, self._fits(rows, *np.ix_(*axes))

    def _fits(self, earlier: Numbers, x: Any, y: Any, width: Any, height: Any) -> Any:
        """For numbers, or for arrays of them that broadcast."""
        sized = True
        limits = self._least[len(earlier)], self._most[len(earlier)]
        for measure, least, most in zip((width, height, width * height), *limits, strict=True):
            sized = sized & (least <= measure) & (measure <= most)
        across = (x >= BORDER) & (x + width + BORDER <= self._canvas.width)
        down = (y >= BORDER) & (y + height + BORDER <= self._canvas.height)
        fits = sized & across & down
        for left, top, wide, high in earlier:
            beside = (x + width + GAP <= left) | (left + wide + GAP <= x)
            fits = fits & (beside | ((y + height + GAP <= top) | (top + high + GAP <= y)))
        return fits
