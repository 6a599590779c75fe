"""One-sided questions about a rate, which every sequential rule is made of."""

from dataclasses import dataclass
from typing import NamedTuple

from ..values import MOST_FAILED_FITS


class Side(NamedTuple):
    """Does an event come too often?

    `rate` is healthy and is failed only at the false-alarm risk, `edge` is the most that is allowed,
    and `excess` is what a pass rules out. A count settles soonest at the rate `aim`; any aim keeps both risks.
    """

    rate: float
    edge: float
    excess: float
    aim: float

    @classmethod
    def between(cls, rate: float, edge: float) -> Side:
        """Make the side for a healthy rate and its edge.

        The excess lies as far beyond the edge as the edge beyond the rate, but at most halfway to 1.

        The aim is a third of the way to the edge: a check waits for its slowest side, which has run above its rate.
        """
        return cls(rate, edge, min(2 * edge - rate, (edge + 1) / 2), aim=rate + (edge - rate) / 3)


FAILED_FITS = Side(0.01, MOST_FAILED_FITS, 2 * MOST_FAILED_FITS, aim=0.01)


@dataclass(frozen=True)
class Allowed:
    """The allowed coverage. An end at 0 or 1 is open."""

    low: float
    high: float
    centre: float

    @classmethod
    def around(cls, target: float, tol: float) -> Allowed:
        # A wide tolerance must not let intervals that always cover through.
        return cls(round(target - tol, 12), round(min(target + tol, 1 - 0.4 * (1 - target)), 12), target)

    @classmethod
    def expected(cls, low: float, high: float, target: float) -> Allowed:
        return cls(low, high, target if low < target < high else (low + high) / 2)

    @property
    def sides(self) -> dict[str, Side]:
        """A side for each edge that is not open: the lower counts misses, the upper counts hits."""
        sides = {}
        if self.low > 0:
            sides["low"] = Side.between(1 - self.centre, 1 - self.low)
        if self.high < 1:
            sides["high"] = Side.between(self.centre, self.high)
        return sides

    @property
    def ruled_out(self) -> tuple[float | None, float | None]:
        """The coverage that a pass rules out: at or below the first, and at or above the second."""
        low, high = self.sides.get("low"), self.sides.get("high")
        return (round(1 - low.excess, 12) if low else None, round(high.excess, 12) if high else None)
