"""Images so alike that a choice between them would be a coin toss."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_TOLERANCE = 0.01
_VISIBLE_LEVELS = 10


@dataclass(frozen=True)
class Look:
    """An image at about the size that a page shows, and in patches of 8 x 8 pixels."""

    shown: NDArray[np.int16]
    patches: NDArray[np.int16]

    @classmethod
    def of(cls, image: Image.Image) -> Look:
        return cls(*(np.asarray(image.reduce(factor), np.int16) for factor in (2, 8)))

    def resembles(self, other: Look) -> bool:
        """Under 1% of the patches differ visibly, and the mean difference is under 1%.

        The mean alone would miss a small caption, and the patches alone a blur or a tint.
        """
        changed = np.abs(self.patches - other.patches).max(axis=-1) > _VISIBLE_LEVELS
        return bool(
            changed.mean() < _TOLERANCE
            and np.abs(self.shown - other.shown).mean() < _TOLERANCE * 255
        )
