"""Gates connect the table's columns to the statistical rules."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..stats import bias, paired
from ..stats.rules import FAIL, OK, OPEN, BettingRule, CountRule, Rule, thresholds
from ..stats.sides import FAILED_FITS, Band
from ..values import Array, Bias, CalibError
from . import plan
from .settings import Settings
from .table import Table


class Question(NamedTuple):
    """`aspect` is "low", "high", "bias" or "failed fits", or one of `paired.ASPECTS`."""

    name: str
    aspect: str


class Gate:
    questions: list[Question]

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        """The status of each question after each of the next rows; `last` is the most runs there will be."""
        raise NotImplementedError

    def recheck(self, runs: int, status: Array) -> Array:
        """Before a verdict: reopen what settled earlier but is outside its limit now."""
        return status


class FailureGate(Gate):
    """The share of failed fits, for each estimator and band."""

    def __init__(self, table: Table, settings: Settings, judged: Sequence[int]) -> None:
        columns = table.layout.columns
        # A failed fit fails all its columns, so one stands for them; a band's first column is the whole.
        first = {columns[position].fit: position for position in reversed(judged)}
        self._table, self._positions = table, sorted(first.values())
        self.questions = [Question(columns[p].name, "failed fits") for p in self._positions] or [
            Question("", "failed fits")
        ]
        self._rule = CountRule(
            [FAILED_FITS] * len(self.questions), *thresholds(plan.failure_alarm(settings), settings.beta)
        )

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        if not self._positions:
            return self._rule.advance(np.ones((rows.stop - rows.start, 1)), cap)
        return self._rule.advance(self._table["failed"][rows, self._positions] == 1, cap)


class CoverageGate(Gate):
    """A failed fit is a miss against the lower edge and a hit against the upper, so it never helps."""

    def __init__(self, table: Table, bands: dict[int, Band], alarm: float, miss: float, *, averaged: bool) -> None:
        edges = [(position, edge, side) for position, band in bands.items() for edge, side in band.sides.items()]
        self.questions = [Question(table.layout.columns[position].name, edge) for position, edge, _ in edges]
        self._table = table
        self._positions = np.array([position for position, _, _ in edges])
        self._lower = np.array([edge == "low" for _, edge, _ in edges])
        sides, evidence = [side for _, _, side in edges], thresholds(alarm, miss)
        self._rule: Rule = BettingRule(sides, *evidence, plan.BAND_STAKES) if averaged else CountRule(sides, *evidence)

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        covered, failed = (self._table["covered"][rows, self._positions], self._table["failed"][rows, self._positions])
        return self._rule.advance(np.where(self._lower, 1.0 - covered, np.minimum(covered + failed, 1)), cap)


def fitted_errors(table: Table, position: int, runs: int) -> bias.Errors:
    error = table.fits(slice(runs), position).error
    return bias.clip_errors(error[~np.isnan(error)])


def limit_in_sds(table: Table, position: int, runs: int, limit: float | Bias, sd: float) -> float:
    if not isinstance(limit, Bias):
        return limit
    if limit.abs is not None:
        return bias.in_sds(limit.abs, sd)
    truths = table["truth"][:runs, position]
    size = float(np.abs(truths[~np.isnan(truths)]).mean())
    if size == 0:
        raise CalibError(
            f"{limit!r} allows no bias in {table.layout.columns[position].name}, whose truth is 0. Use Bias(abs=...)."
        )
    return bias.in_sds((limit.rel or 0) * size, sd)


class BiasGate(Gate):
    def __init__(self, table: Table, limits: dict[int, float | Bias], alarm: float, miss: float) -> None:
        self.questions = [Question(table.layout.columns[position].name, "bias") for position in limits]
        self._table, self._limits, self._risks = table, limits, (alarm, miss)
        self._settled = np.zeros(len(limits), dtype=bool)

    def measure(self, runs: int) -> list[tuple[bias.Errors, float]]:
        """Each parameter's errors, and its limit in their standard deviations."""
        measured = []
        for position, limit in self._limits.items():
            errors = fitted_errors(self._table, position, runs)
            usable = errors.size > 1
            measured.append(
                (errors, limit_in_sds(self._table, position, runs, limit, errors.sd) if usable else math.inf)
            )
        return measured

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        status = np.empty((rows.stop - rows.start, len(self._settled)), dtype=int)
        status[:] = self._settled * OK
        for runs in sorted({*bias.LOOKS, last}):
            if rows.start < runs <= rows.stop:
                found = np.array([bias.look(*one, *self._risks, last=runs == last) for one in self.measure(runs)])
                self._settled |= found == OK
                status[runs - rows.start - 1 :] = self._settled * OK
                status[runs - rows.start - 1, found == FAIL] = FAIL
        return status

    def recheck(self, runs: int, status: Array) -> Array:
        inside = np.array([abs(errors.bias) <= limit for errors, limit in self.measure(runs)])
        return np.where((status == OK) & ~inside, OPEN, status)


class PairedGate(Gate):
    """Each aspect of each parameter, in both directions, against the stored fits of the same data."""

    def __init__(self, table: Table, settings: Settings, positions: list[int], stored: paired.Fits) -> None:
        self._table, self._positions, self._stored = table, positions, stored
        self._sd = np.array([paired.spread(stored.take((slice(None), k))) for k in range(len(positions))])
        # Without a tolerance, coverage is not judged, and failed fits only by their own gate.
        margins = [settings.tol, settings.tol, *[paired.SIGN_MARGIN] * 3]
        self._aspects = [aspect for aspect, margin in enumerate(margins) if margin]
        names = [table.layout.columns[position].name for position in positions]
        self.questions = 2 * [Question(name, paired.ASPECTS[aspect]) for aspect in self._aspects for name in names]
        sides = 2 * [paired.side(margin) for margin in margins if margin for _ in names]
        to_fail = math.log(2 * len(paired.ASPECTS) * len(names) / settings.alpha)
        self._rule = BettingRule(sides, to_fail, -math.log(settings.beta), paired.STAKES)

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        changes = paired.differences(self._stored.take(rows), self._table.fits(rows, self._positions), self._sd)
        changes = changes[:, self._aspects].reshape(len(changes), -1)
        return self._rule.advance(np.hstack([1 + changes, 1 - changes]) / 2)
