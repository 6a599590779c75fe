"""The geometry of a well's plot. The page draws it, because Matplotlib is too slow and bulky for hundreds of wells."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.ticker import MaxNLocator

from ..values import Array

# Whole numbers on a grid this fine are short, and within a pixel.
GRID = 1000
_MARGIN = 0.04

Point = tuple[float, float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class WellPlot:
    """SVG paths on the grid. The ticks and the split are in per cent from the left or the top."""

    heads: str
    fit: str
    band: str
    split: float | None
    years: list[Tick]
    levels: list[Tick]
    marks: list[tuple[str, float, float, float]]
    """Level lines: each has its name, its left and right end, and its height."""


@dataclass(frozen=True)
class Axis:
    start: float
    end: float

    @classmethod
    def around(cls, values: list[float], margin: float) -> Axis:
        low, high = min(values), max(values)
        room = margin * (high - low) or 0.5
        return cls(low - room, high + room)

    def place[Values: (float, Array)](self, value: Values) -> Values:
        return (value - self.start) / (self.end - self.start)

    def percent(self, value: float) -> float:
        return round(100 * self.place(value), 1)

    def ticks(self, most: int = 6) -> list[Tick]:
        found = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(*sorted((self.start, self.end)))
        digits = max(0, math.ceil(-math.log10(found[1] - found[0]) - 1e-6))
        places = [(self.place(float(value)), f"{value:z.{digits}f}") for value in found]
        return [(round(100 * place, 1), text) for place, text in places if 0 <= place <= 1]


def _points(curve: Mapping[str, Any] | None, key: str) -> list[Point]:
    pairs = zip(curve["years"], curve[key], strict=True) if curve else ()
    return [(year, value) for year, value in pairs if value is not None and math.isfinite(value)]


def well_plot(well: Mapping[str, Any] | None, marks: Iterable[tuple[str, float, float, float]] = ()) -> WellPlot | None:
    if not well or not (heads := _points(well["heads"], "values")):
        return None
    fit = _points(well["fit"], "values")
    band = _points(well["band"], "low") + _points(well["band"], "high")[::-1]
    across = Axis.around([year for year, _ in heads + fit + band], _MARGIN / 4)
    upward = Axis.around([value for _, value in heads + fit + band], _MARGIN)
    down = Axis(upward.end, upward.start)

    def placed(points: Iterable[Point]) -> list[str]:
        return [f"{GRID * across.place(year):.0f} {GRID * down.place(value):.0f}" for year, value in points]

    return WellPlot(
        heads="".join(f"M{point}h.1" for point in placed(heads)),
        fit="M" + " ".join(placed(fit)) if fit else "",
        band="M" + " ".join(placed(band)) + "z" if band else "",
        split=across.percent(well["split"]) if band and well["split"] is not None else None,
        years=across.ticks(),
        levels=down.ticks(),
        marks=[
            (name, across.percent(first), across.percent(last), down.percent(head))
            for name, first, last, head in marks
            if 0 <= down.place(head) <= 1
        ],
    )
