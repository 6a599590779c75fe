"""How many replicates a check can need: the cap that keeps its promises, and the least that could pass."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count

import numpy as np
from scipy import special

from .rules import ALARM_SHARE_OF_LINE, MISS_SHARE_OF_LINE, ROUNDING, failing_line, settling_line, thresholds
from .sides import Side

LARGEST_CAP = 50_000
_STEP = 10
_NEGLIGIBLE = 1e-18

Sides = tuple[Side, ...]


def rough_cap(sides: Iterable[Side], alarm: float, miss: float) -> float:
    """The normal approximation to a test of fixed size: instant, and somewhat under the real cap."""
    return max(
        (
            float(special.ndtri(risk)) ** 2 * rate * (1 - rate) / gap if (gap := (side.edge - rate) ** 2) else math.inf
            for side in sides
            for rate, risk in ((side.rate, alarm), (side.excess, miss))
        ),
        default=0.0,
    )


@lru_cache(maxsize=256)
def count_cap(designs: frozenset[tuple[Sides, float]], miss: float, least: int) -> int:
    """The first multiple of ten, from `least`, at which `CountRule` keeps both risks exactly.

    A design is the sides that share one false-alarm risk, with that risk.
    """
    risks = [(alarm, [risks_by_cap(side, alarm, miss) for side in sides]) for sides, alarm in designs]
    cap = 0
    while True:
        cap += _STEP
        now = [(alarm, [next(side) for side in sides]) for alarm, sides in risks]
        lines_hold = all(
            sum(alarms for alarms, _ in sides) <= alarm and all(misses <= miss for _, misses in sides)
            for alarm, sides in now
        )
        if cap >= least and lines_hold and all(_edges_hold_from(cap, *design, miss) for design in designs):
            return cap


def _edges_hold_from(cap: int, sides: Sides, alarm: float, miss: float) -> bool:
    """Whether fixed counts past the cap keep both risks, which fall in a sawtooth: the cap alone does not show it."""
    runs = np.arange(cap, cap + cap // 4)
    most = [np.floor(runs * side.edge + ROUNDING) for side in sides]
    alarms = sum(special.bdtrc(edge, runs, side.rate) for side, edge in zip(sides, most, strict=True))
    misses = [special.bdtr(edge, runs, side.excess) for side, edge in zip(sides, most, strict=True)]
    return bool(np.max(alarms) <= alarm and np.max(misses) <= miss)


def risks_by_cap(side: Side, alarm: float, miss: float) -> Iterator[tuple[float, float]]:
    """The chance that the healthy rate fails, and that the excess passes, for caps of 10, 20, ..."""
    to_fail, to_settle = thresholds(alarm, miss)
    (fail_from, fail_slope), (settle_from, settle_slope) = failing_line(side, to_fail), settling_line(side, to_settle)
    healthy, excessive = _Walk(side.rate), _Walk(side.excess)
    failed = settled = 0.0
    for runs in count(1):
        most = math.floor(runs * side.edge + ROUNDING)
        healthy.step()
        excessive.step()
        failed += healthy.absorb_from(max(math.ceil(fail_from + runs * fail_slope), most + 1))
        settled += excessive.absorb_below(min(math.floor(settle_from + runs * settle_slope), most) + 1)
        if runs % _STEP == 0:
            healthy.trim()
            excessive.trim()
            yield failed + healthy.split(most + 1)[1], settled + excessive.split(most + 1)[0]


class _Walk:
    """The distribution of a binomial count, over the paths that no line has absorbed."""

    def __init__(self, rate: float) -> None:
        self._kernel = np.array([1 - rate, rate])
        self._mass = np.ones(1)
        self._first = 0

    def step(self) -> None:
        if self._mass.size:
            self._mass = np.convolve(self._mass, self._kernel)

    def split(self, at: int) -> tuple[float, float]:
        cut = max(at - self._first, 0)
        return float(self._mass[:cut].sum()), float(self._mass[cut:].sum())

    def absorb_from(self, at: int) -> float:
        cut = max(at - self._first, 0)
        self._mass, lost = self._mass[:cut], self._mass[cut:]
        return math.fsum(lost)

    def absorb_below(self, at: int) -> float:
        cut = max(at - self._first, 0)
        lost, self._mass = self._mass[:cut], self._mass[cut:]
        self._first += cut
        return math.fsum(lost)

    def trim(self) -> None:
        kept = np.flatnonzero(self._mass > _NEGLIGIBLE)
        if kept.size:
            self._mass = self._mass[kept[0] : kept[-1] + 1]
            self._first += int(kept[0])


def bounded_cap(sides: Iterable[Side], alarm: float, miss: float) -> int:
    """The cap for means of values in [0, 1], by Chernoff's bound, which holds for any distribution."""

    def needed(rate: float, edge: float, risk: float) -> int:
        divergence = special.rel_entr(edge, rate) + special.rel_entr(1 - edge, 1 - rate)
        return math.ceil(-math.log(risk) / float(divergence))

    risks = (0.5 - ALARM_SHARE_OF_LINE) * alarm, (1 - MISS_SHARE_OF_LINE) * miss
    return max(
        (max(needed(side.rate, side.edge, risks[0]), needed(side.excess, side.edge, risks[1])) for side in sides),
        default=0,
    )


@lru_cache(maxsize=256)
def least_runs(sides: Sides, miss: float) -> int:
    """The fewest replicates with which `CountRule` can pass one side, or two whose events are each other's opposite."""
    _, to_settle = thresholds(1.0, miss)

    def shortest(in_turn: Sides) -> int:
        events, runs = [0, 0], 0

        def is_beyond(own: int, intercept: float, slope: float) -> bool:
            return events[own] > min(intercept + runs * slope, runs * in_turn[own].edge + ROUNDING)

        # Only the opposite event helps a side. Settle each in turn, then bring both back inside their edges.
        for own, side in enumerate(in_turn):
            while is_beyond(own, *settling_line(side, to_settle)):
                events[1 - own], runs = events[1 - own] + 1, runs + 1
        while outside := [own for own in range(len(in_turn)) if is_beyond(own, math.inf, 0)]:
            events[1 - outside[0]], runs = events[1 - outside[0]] + 1, runs + 1
        return runs

    return min(shortest(sides), shortest(sides[::-1]))
