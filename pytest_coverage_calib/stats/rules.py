"""Sequential rules: after every replicate, each side is open, settled or failed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..values import Array
from .sides import Side
from .support import Support, of_mean

OPEN, OK, FAIL = 0, 1, 2
ROUNDING = 1e-9

# The lines spend these shares of the two risks; the decision at the cap gets the rest.
ALARM_SHARE_OF_LINE = 0.25
MISS_SHARE_OF_LINE = 0.8


def thresholds(alarm: float, miss: float) -> tuple[float, float]:
    """The log evidence needed to fail one side, and to settle it."""
    return -math.log(ALARM_SHARE_OF_LINE * alarm), -math.log(MISS_SHARE_OF_LINE * miss)


def failing_line(side: Side, to_fail: float) -> tuple[float, float]:
    """The intercept and slope, in the runs, of the count at which the excess is far likelier than the rate."""
    return _line(side.rate, side.excess, to_fail)


def settling_line(side: Side, to_settle: float) -> tuple[float, float]:
    """The intercept and slope, in the runs, of the count at which the excess is far less likely than the aim."""
    return _line(side.aim, side.excess, -to_settle)


def _line(rate: float, excess: float, log_ratio: float) -> tuple[float, float]:
    per_run = math.log((1 - rate) / (1 - excess))
    per_event = math.log(excess / rate) + per_run
    return log_ratio / per_event, per_run / per_event


class Rule(ABC):
    """Judges several sides at once. How the replicates are cut into calls changes nothing."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self.rate, self.edge, self.excess, _ = np.array(sides, dtype=float).reshape(-1, 4).T
        self._runs = 0
        self._counts = np.zeros(len(sides))
        self._settled = np.zeros(len(sides), dtype=bool)

    def advance(self, events: Array, cap: float = math.inf) -> Array:
        """The status after each further replicate: rows are replicates, columns are sides.

        From `cap` replicates on, the edge alone decides.
        """
        runs = np.arange(self._runs + 1, self._runs + len(events) + 1)[:, None]
        counts = _running_sum(self._counts, events)
        inside = counts <= runs * self.edge + ROUNDING
        alarming, clearing = self._evidence(events, counts, runs, inside)
        settled = np.logical_or.accumulate(clearing) | self._settled
        self._runs, self._counts, self._settled = self._runs + len(events), counts[-1], settled[-1]
        capped = runs >= cap
        return np.where(inside, (settled | capped) * OK, (alarming | capped) * FAIL)

    def supports(self, events: Array, failing: Array) -> list[Support]:
        """Find what each side's answer rests on: a pass until the excess is reached, a failure until the rate is."""
        return [
            of_mean(own, own.mean() - rate) if fails else of_mean(1 - own, excess - own.mean())
            for own, rate, excess, fails in zip(events.T.astype(float), self.rate, self.excess, failing, strict=True)
        ]

    @abstractmethod
    def _evidence(self, events: Array, counts: Array, runs: Array, inside: Array) -> tuple[Array, Array]:
        """Where the healthy rate is rejected, and where the excess is."""


class CountRule(Rule):
    """Two sequential probability ratio tests, one to fail and one to settle, for events that are 0 or 1."""

    def __init__(self, sides: Sequence[Side], to_fail: float, to_settle: float) -> None:
        super().__init__(sides)
        self._failing = np.reshape([failing_line(side, to_fail) for side in sides], (-1, 2)).T
        self._settling = np.reshape([settling_line(side, to_settle) for side in sides], (-1, 2)).T

    def _evidence(self, events: Array, counts: Array, runs: Array, inside: Array) -> tuple[Array, Array]:
        failing, settling = (intercept + runs * slope for intercept, slope in (self._failing, self._settling))
        return counts >= failing, (counts <= settling) & inside


class BettingRule(Rule):
    """Judges events anywhere in [0, 1] by the wealth from betting against a mean, averaged over a few stakes.

    While the mean holds the wealth is a supermartingale, so by Ville's inequality it ever reaches 1/p
    with probability at most p, whatever the distribution.
    """

    def __init__(self, sides: Sequence[Side], to_fail: float, to_settle: float, stakes: Sequence[float]) -> None:
        super().__init__(sides)
        self.to_fail, self.to_settle = to_fail, to_settle
        self._stakes = np.array(stakes)[:, None, None]
        self._log_wealth = np.zeros((len(stakes), 2, len(sides)))

    def _evidence(self, events: Array, counts: Array, runs: Array, inside: Array) -> tuple[Array, Array]:
        gains = np.stack([events / self.rate - 1, (self.excess - events) / (1 - self.excess)], axis=1)
        log_wealth = _running_sum(self._log_wealth, np.log1p(self._stakes * gains[:, None]))
        self._log_wealth = log_wealth[-1]
        wealth = np.exp(np.clip(log_wealth, -200, 200)).mean(axis=1)
        return wealth[:, 0] >= math.exp(self.to_fail), wealth[:, 1] >= math.exp(self.to_settle)

    def runs_to_settle(self, most: int) -> int:
        """How many replicates settle every side when each is exactly at the healthy rate."""
        runs = np.arange(1, most + 1)[:, None]
        slowest = ((self.excess - self.rate) / (1 - self.excess)).min()
        wealth = np.exp(np.minimum(runs * np.log1p(self._stakes.ravel() * slowest), 200)).mean(axis=1)
        return int(np.searchsorted(wealth, math.exp(self.to_settle))) + 1


def _running_sum(start: Array, steps: Array) -> Array:
    # The carry goes in first, so that rounding is the same for any cut into calls.
    return np.cumsum(np.concatenate([start[None], steps]), axis=0)[1:]
