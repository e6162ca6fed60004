"""Layout trees in SVG: writing them for the prompt, and reading what the model writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvtg_bench.video.boxes import Array, sizes_of

# Models spell numbers digit by digit, so two digits make for a much shorter prompt than three.
LONG_SIDE = 96
Numbers = NDArray[np.int64]
"""A row for each rectangle: x, y, width and height, in the canvas's units."""


@dataclass(frozen=True)
class Canvas:
    width: int
    height: int
    elements: Sequence[str]
    """Each one's id."""

    @classmethod
    def of(cls, aspect: float, elements: Sequence[str]) -> Canvas:
        """No narrower than 3:1, which would leave too few units. Boxes are shares, so they fit."""
        aspect = min(max(aspect, 1 / 3), 3)
        return cls(round(LONG_SIDE * min(aspect, 1)), round(LONG_SIDE / max(aspect, 1)), elements)

    def numbers(self, boxes: Array) -> Numbers:
        return self._units(np.hstack([boxes[:, :2], sizes_of(boxes)]))

    def boxes(self, numbers: Numbers) -> Array:
        corners = np.hstack([numbers[:, :2], numbers[:, :2] + numbers[:, 2:]])
        return np.asarray(corners / ((self.width, self.height) * 2))

    def opening(self, regions: Array) -> str:
        """The root, and a polygon for each region where elements belong."""
        polygon = '<polygon points="{0:02},{1:02} {2:02},{1:02} {2:02},{3:02} {0:02},{3:02}"/>\n'
        polygons = "".join(polygon.format(*corners) for corners in self._units(regions))
        return f'<svg width="{self.width}" height="{self.height}">\n{polygons}'

    @property
    def template(self) -> str:
        """The rest of the tree, with {} for each number."""
        rectangle = '<rect id="%s" x="{}" y="{}" width="{}" height="{}"/>\n'
        return "".join(rectangle % name for name in self.elements) + "</svg>"

    @property
    def pattern(self) -> str:
        return self.template.replace("{}", "([0-9]{2})").replace("\n", r"\n")

    def closing(self, numbers: ArrayLike) -> str:
        return self.template.format(*(f"{number:02}" for number in np.ravel(numbers)))

    def read(self, closing: str) -> Numbers | None:
        match = re.fullmatch(self.pattern, closing)
        return np.array(match.groups(), np.int64).reshape(-1, 4) if match else None

    def _units(self, shares: Array) -> Numbers:
        return np.asarray(np.rint(shares * ((self.width, self.height) * 2)), np.int64)
