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

    def close(self, runs: int, status: Array) -> Array:
        """After an early failure: the status if these had been all the runs, as for a table of them."""
        return status

    def blame(self, question: Question) -> Question:
        return question


class FailureGate(Gate):
    """For each label and band, the share of replicates in which any of its judged columns failed."""

    def __init__(self, table: Table, settings: Settings, judged: Sequence[int]) -> None:
        columns = table.layout.columns
        groups: dict[str, list[int]] = {}
        for position in judged:
            groups.setdefault(columns[position].fit, []).append(position)
        self._table, self._groups = table, {columns[group[0]].name: group for group in groups.values()}
        self.questions = [Question(name, "failed fits") for name in self._groups or [""]]
        self._rule = CountRule(
            [FAILED_FITS] * len(self.questions), *thresholds(plan.failure_alarm(settings), settings.beta)
        )

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        if not self._groups:
            return self._rule.advance(np.ones((rows.stop - rows.start, 1)), cap)
        failed = self._table["failed"][rows] == 1
        return self._rule.advance(
            np.column_stack([failed[:, group].any(axis=1) for group in self._groups.values()]), cap
        )

    def blame(self, question: Question) -> Question:
        """The column that failed most."""
        if not (group := self._groups.get(question.name)):
            return question
        worst = group[int((self._table["failed"][:, group] == 1).sum(axis=0).argmax())]
        return question._replace(name=self._table.layout.columns[worst].name)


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


def fitted_errors(table: Table, position: int, runs: int, limit: float | Bias | None) -> bias.Errors:
    """A limit in the parameter's units is about the real mean error, so nothing is clipped for it."""
    usable = (table["failed"][:runs, position] < 1) & ~np.isnan(table["truth"][:runs, position])
    estimate, truth, stderr, at_bound = (
        table[field][:runs, position][usable] for field in ("estimate", "truth", "stderr", "at_bound")
    )
    return bias.measure_errors(estimate - truth, stderr, at_bound, clip=not isinstance(limit, Bias))


def limit_in_units(table: Table, position: int, runs: int, limit: Bias) -> float:
    if limit.abs is not None:
        return limit.abs
    truths = table["truth"][:runs, position]
    size = float(np.nanmean(np.abs(truths)))
    if size == 0 or np.nanmin(truths) < 0 < np.nanmax(truths):
        raise CalibError(
            f"{limit!r} cannot be used for {table.layout.columns[position].name}, whose truth "
            f"{'takes both signs, so that relative errors would cancel' if size else 'is 0'}. Use Bias(abs=...)."
        )
    return (limit.rel or 0) * size


class BiasGate(Gate):
    def __init__(self, table: Table, limits: dict[int, float | Bias], alarm: float, miss: float) -> None:
        self.questions = [Question(table.layout.columns[position].name, "bias") for position in limits]
        self._table, self._limits, self._risks = table, limits, (alarm, miss)
        self._settled = np.zeros(len(limits), dtype=bool)

    def least_limit_in_sds(self, runs: int, *, clip: bool) -> float:
        """Of the limits in units, in the spread measured so far."""
        least = math.inf
        for position, limit in self._limits.items():
            errors = fitted_errors(self._table, position, runs, None if clip else limit)
            if isinstance(limit, Bias) and errors.sd > 0:
                least = min(least, limit_in_units(self._table, position, runs, limit) / errors.sd)
        return least

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        status = np.empty((rows.stop - rows.start, len(self._settled)), dtype=int)
        status[:] = self._settled * OK
        for runs in sorted({*bias.LOOKS, *bias.LATE_LOOKS, last}):
            if rows.start < runs <= rows.stop:
                found, upheld = self._look(runs, last=runs == last)
                if runs in bias.LATE_LOOKS:  # Or `recheck` would measure again after every further replicate.
                    self._settled &= upheld
                if runs in bias.LOOKS or runs == last:
                    self._settled |= found == OK
                status[runs - rows.start - 1 :] = self._settled * OK
                status[runs - rows.start - 1, found == FAIL] = FAIL
        return status

    def recheck(self, runs: int, status: Array) -> Array:
        return np.where((status == OK) & ~self._look(runs, last=False)[1], OPEN, status)

    def close(self, runs: int, status: Array) -> Array:
        found = self._look(runs, last=True)[0]
        return np.where(found == OPEN, status, found)

    def _look(self, runs: int, *, last: bool) -> tuple[Array, Array]:
        """Each parameter's status, and whether an earlier settlement still stands."""
        found, upheld = [], []
        for position, limit in self._limits.items():
            errors, in_units = fitted_errors(self._table, position, runs, limit), isinstance(limit, Bias)
            if isinstance(limit, Bias):
                limit = limit_in_units(self._table, position, runs, limit) if errors.size > 1 else math.inf
            found.append(bias.look(errors, limit, *self._risks, last=last, in_units=in_units))
            inside = abs(errors.mean if in_units else errors.bias) <= limit and not errors.stuck
            # A far value shows that the spread on which the mean settled was too small.
            upheld.append(found[-1] == OK if in_units and errors.far.any() else inside)
        return np.array(found), np.array(upheld)


class PairedGate(Gate):
    """Each aspect of each parameter, in both directions, against the stored fits of the same data."""

    def __init__(self, table: Table, settings: Settings, positions: list[int], stored: paired.Fits) -> None:
        self._table, self._positions, self._stored = table, positions, stored
        self._usual = paired.Usual.of(stored)
        margins = paired.margins(settings.tol)
        self._aspects = [aspect for aspect, margin in enumerate(margins) if margin]
        names = [table.layout.columns[position].name for position in positions]
        self.questions = 2 * [Question(name, paired.ASPECTS[aspect]) for aspect in self._aspects for name in names]
        sides = 2 * [paired.side(margin) for margin in margins if margin for _ in names]
        to_fail = math.log(2 * len(paired.ASPECTS) * len(names) / settings.alpha)
        self._rule = BettingRule(sides, to_fail, -math.log(settings.beta), paired.STAKES)

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        changes = paired.differences(self._stored.take(rows), self._table.fits(rows, self._positions), self._usual)
        changes = changes[:, self._aspects].reshape(len(changes), -1)
        return self._rule.advance(np.hstack([1 + changes, 1 - changes]) / 2)
