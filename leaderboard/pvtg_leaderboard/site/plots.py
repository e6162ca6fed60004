"""Where things go in a plot. The templates draw them as SVG, so plots need no script."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pvtg_bench import Metric
from pvtg_bench.statistics import Estimate
from pvtg_bench.study.summary import StudySummary
from pvtg_leaderboard.site.boards import Board, Row

_SCATTER_SIZES = {"wide": (720, 380), "narrow": (280, 360)}
_QUALITY = ("appeal", "nima", "siglip_iqa")
_LETTER_WIDTH, _LINE_HEIGHT, _LABEL_LETTERS = 6.8, 14, 36
_LABELS = 30
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def over(
        cls, estimates: Iterable[Estimate], steps: int = 5, also: Iterable[float] = ()
    ) -> Axis:
        """Just wide enough for the intervals, with at most `steps` round numbers on it."""
        ends = [end for e in estimates if e.value is not None for end in e.ci95 or (e.value,)]
        ends += also
        low, high = min(ends, default=0), max(ends, default=1)
        padding = max((high - low) / 25, 0.001)
        return cls.between(low - padding, high + padding, steps)

    @classmethod
    def between(cls, low: float, high: float, steps: int = 5) -> Axis:
        rough = (high - low) / steps
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        counts = range(math.ceil(low / step), math.floor(high / step) + 1)
        return cls(low, high, [round(step * count, 6) for count in counts])

    def place(self, value: float) -> float:
        """From 0 to 100."""
        return round(100 * (value - self.low) / (self.high - self.low), 1)

    def span(self, estimate: Estimate) -> list[float]:
        """The places of an interval's low end, its mean and its high end. Empty for no value."""
        if estimate.value is None:
            return []
        low, high = estimate.ci95 or (estimate.value, estimate.value)
        return [self.place(figure) for figure in (low, estimate.value, high)]


@dataclass
class Point:
    row: Row
    across: list[float]
    down: list[float]
    """Both are spans in pixels."""
    label: str = ""
    label_at: tuple[float, float] = (0, 0)
    """Where the line from the point meets its label."""
    label_is_left: bool = False


@dataclass(frozen=True)
class Scatter:
    size: tuple[int, int]
    fidelity: Metric
    quality: Metric
    across: Axis
    up: Axis
    points: list[Point]


def board_axis(board: Board, metric: Metric) -> Axis:
    return Axis.over(row.estimate(metric) for row in board.rows)


def study_axis(study: StudySummary) -> Axis:
    lines = [line for method in study.methods for line in (method, *method.levels)]
    shares = [share for line in lines for share in line.click_share[:1]]
    return Axis.over(shares, also=[line.chance for line in lines])


def scatters(board: Board) -> dict[str, Scatter]:
    """Quality against fidelity, for a generation board, on a wide screen and on a narrow one."""
    held = {metric.key: metric for metric in board.metrics}
    quality = next((held[key] for key in _QUALITY if key in held), board.leading)
    rows = [row for row in board.rows if {quality.key, board.leading.key} <= row.ranks.keys()]
    if quality is board.leading or not rows:
        return {}
    return {
        screen: _scatter(rows, board.leading, quality, size)
        for screen, size in _SCATTER_SIZES.items()
    }


def _scatter(rows: list[Row], fidelity: Metric, quality: Metric, size: tuple[int, int]) -> Scatter:
    width, height = size
    across = Axis.over([row.estimate(fidelity) for row in rows], min(9, width // 50))
    up = Axis.over([row.estimate(quality) for row in rows], 9)
    points = [
        Point(
            row,
            [round(width * place / 100, 1) for place in across.span(row.estimate(fidelity))],
            [round(height * (1 - place / 100), 1) for place in up.span(row.estimate(quality))],
        )
        for row in rows
    ]
    _label(points, size)
    return Scatter(size, fidelity, quality, across, up, points)


def timeline(
    starts: NDArray[np.float64], ends: NDArray[np.float64], scores: NDArray[np.float64]
) -> str:
    """The path of a step line in a square of side 100, with the highest score on top."""
    lowest = scores[np.isfinite(scores)].min(initial=np.finfo(float).max)
    halves = scores.clip(lowest) / 2  # So that the spread of two huge scores stays finite.
    spread = np.ptp(halves)
    heights = (halves - halves.min()) / spread if spread else np.full(len(scores), 0.5)
    steps = zip(100 * starts / ends[-1], 100 * ends / ends[-1], 94 - 88 * heights, strict=True)
    return "M" + "L".join(f"{start:.2f} {y:.1f}H{end:.2f}" for start, end, y in steps)


def _label(points: list[Point], size: tuple[int, int]) -> None:
    """Name the best points, each as near itself as covers nothing. The rest have a tooltip."""
    taken = [(p.across[1] - 5, p.down[1] - 5, p.across[1] + 5, p.down[1] + 5) for p in points]
    rises = [sign * (9 + _LINE_HEIGHT * line) for line in range(7) for sign in (-1, 1)]
    for point in points[:_LABELS]:
        name = point.row.name
        name = name if len(name) <= _LABEL_LETTERS else name[: _LABEL_LETTERS - 1] + "…"
        for rise, side in product(rises, (1, -1)):
            x, y = point.across[1] + side * (6 + abs(rise) // 4), point.down[1] + rise
            left, right = sorted((x, x + side * _LETTER_WIDTH * len(name)))
            box = (left, y - _LINE_HEIGHT / 2, right, y + _LINE_HEIGHT / 2)
            if _is_free(box, taken, size):
                point.label, point.label_at, point.label_is_left = name, (x, y), side < 0
                taken.append(box)
                break


def _is_free(box: Box, taken: list[Box], size: tuple[int, int]) -> bool:
    (left, top, right, bottom), (width, height) = box, size
    return (min(left, top) >= 0 and right <= width + 12 and bottom <= height) and not any(
        left < other[2] and other[0] < right and top < other[3] - 0.1 and other[1] < bottom - 0.1
        for other in taken
    )
