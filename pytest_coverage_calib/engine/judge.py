"""Reads the table in index order and stops at the first replicate that decides the check."""

import math
from collections.abc import Callable

import numpy as np

from ..stats import bias, design
from ..stats.rules import FAIL, OK, OPEN
from ..values import Array, Bias, CalibError, Verdict
from . import plan
from .baseline import Baseline
from .gates import BiasGate, CoverageGate, FailureGate, Gate, PairedGate, Question
from .settings import Settings
from .table import Table

_CELLS_PER_STEP = 50_000
# The spread of the first 50 estimates is this much too small about once in a hundred checks.
_SPREAD_ALLOWANCE = 0.78


class Judge:
    """`limit` is the most runs there will be; from `cap` on, the allowed ranges alone decide."""

    def __init__(self, table: Table, gates: list[Gate], cap: int, limit: int, *, stops_early: bool) -> None:
        self.cap, self.limit = cap, limit
        self.runs = 0
        self.verdict: Verdict | None = None
        self.replan: Callable[[int], int] | None = None
        self._table, self._gates, self._stops_early = table, gates, stops_early
        self._questions = [question for gate in gates for question in gate.questions]
        self.asked = {question.name for question in self._questions if question.aspect != "failed fits"}
        self._status: Array = np.full(len(self._questions), OPEN)

    def advance(self) -> None:
        # Without an early stop nothing is decided before the end, where one pass is cheaper than many.
        if not self._stops_early and self._table.size < self.limit:
            return
        while self.verdict is None and self.runs < self._table.size:
            stop = min(self._table.size, self.limit, self.runs + 1 + _CELLS_PER_STEP // len(self._questions))
            look = next((runs for runs in bias.LOOKS if self.runs < runs <= stop and runs < self.limit), None)
            if self.replan and look:
                self._step(look)
                if self.verdict is None and (cap := self.replan(look)) != self.limit:
                    self.cap = self.limit = cap
                    self._table.reserve(max(self.limit, self._table.size))
            else:
                self._step(stop)

    def questions(self, status: int) -> list[Question]:
        asked = [(gate, question) for gate in self._gates for question in gate.questions]
        found = (gate.blame(q) for (gate, q), now in zip(asked, self._status, strict=True) if now == status)
        return list(dict.fromkeys(found))

    def _step(self, stop: int) -> None:
        rows = slice(self.runs, stop)
        parts = [gate.advance(rows, self.cap, self.limit) for gate in self._gates]
        status = np.hstack(parts)
        # The first replicates of a sweep are no sample of it.
        may_pass = np.arange(rows.start, stop) < self._table.first_to_read_index
        deciding = ((status.max(axis=1) == FAIL) | ((status.min(axis=1) == OK) & may_pass)) & self._stops_early
        deciding[-1] |= stop == self.limit
        for row in np.flatnonzero(deciding).tolist():
            self.runs = rows.start + row + 1
            now = [(gate, gate.recheck(self.runs, part[row])) for gate, part in zip(self._gates, parts, strict=True)]
            self._status = np.hstack([found for _, found in now])
            if (self._status == FAIL).any():
                self.verdict = "fail"
                self._status = np.hstack([gate.close(self.runs, found) for gate, found in now])
            elif (self._status == OK).all():
                self.verdict = "pass"
            elif self.runs == self.limit:
                self.verdict = "undecided"
            if self.verdict:
                return
        self.runs = stop


def _judged(table: Table, settings: Settings) -> list[int]:
    return [position for position, column in enumerate(table.layout.columns) if settings.judges(column)]


def _nothing_to_judge(table: Table) -> CalibError:
    return CalibError(
        f"Nothing is left to judge among {', '.join(column.name for column in table.layout.columns)}: each is "
        "nuisance or ignored, or has neither a coverage nor a bias limit. Select one with params=, or set a limit."
    )


def failures_only(table: Table, settings: Settings, runs: int | None) -> Judge:
    """For saving a baseline, and while every replicate so far has been a failed fit."""
    judged = _judged(table, settings)
    if table.layout.columns and not judged:
        raise _nothing_to_judge(table)
    cap = plan.cap(settings, settings.alpha)
    return Judge(table, [FailureGate(table, settings, judged)], cap, runs or cap, stops_early=runs is None)


def against_target(table: Table, settings: Settings, *, refuse: bool = True) -> Judge:
    columns, judged = table.layout.columns, _judged(table, settings)
    bands = {position: band for position in judged if (band := settings.band(columns[position]))}
    limits = {position: limit for position in judged if (limit := settings.bias_limit(columns[position]))}
    if not bands and not limits:
        raise _nothing_to_judge(table)
    counted = {position: band for position, band in bands.items() if not columns[position].is_band}
    averaged = {position: band for position, band in bands.items() if columns[position].is_band}
    in_sds = [limit for limit in limits.values() if not isinstance(limit, Bias)]
    alarm = plan.alarm_for_each(settings, len({*bands, *limits}))
    cap = plan.cap(settings, alarm, counted.values(), averaged.values(), in_sds)
    if refuse and settings.runs and settings.runs < cap:
        needed = [plan.least_for_counts(settings, list(band.sides.values())) for band in set(counted.values())]
        needed += [plan.least_for_bands(settings, list(band.sides.values())) for band in set(averaged.values())]
        needed += [bias.least_bias_runs(limit, settings.beta) for limit in in_sds]
        plan.refuse_too_few(settings, settings.runs, needed)

    bias_gate = BiasGate(table, limits, alarm, settings.beta)
    gates = [
        FailureGate(table, settings, judged),
        CoverageGate(table, counted, alarm, settings.beta, averaged=False),
        CoverageGate(table, averaged, alarm, settings.beta, averaged=True),
        bias_gate,
    ]
    judge = Judge(
        table, [gate for gate in gates if gate.questions], cap, settings.runs or cap, stops_early=not settings.runs
    )

    planned = math.inf

    def cap_for_measured_spread(runs: int) -> int:
        """Set at the first look, and raised at a later one if the spread has outgrown it."""
        nonlocal planned
        measured = bias_gate.least_limit_in_sds(runs, clip=False)
        if runs > bias.LOOKS[0] and measured >= planned:
            return judge.cap
        smallest = _SPREAD_ALLOWANCE * measured
        # A few far values must not turn a failure into a refusal: the late looks usually find it long before the cap.
        affordable = 1.11 * math.sqrt(bias.rough_bias_cap(1, alarm, settings.beta) / design.LARGEST_CAP)
        if runs > bias.LOOKS[0] or bias_gate.least_limit_in_sds(runs, clip=True) > measured:
            smallest = max(smallest, affordable)
        # Down to a step of 10%, so that checks with about the same spread share one computed design.
        planned = 1.1 ** math.floor(math.log(min(max(smallest, 1e-300), 1.0), 1.1))
        return max(judge.cap, plan.cap(settings, alarm, counted.values(), averaged.values(), [*in_sds, planned]))

    if len(in_sds) < len(limits) and not settings.runs:
        judge.replan = cap_for_measured_spread
    return judge


def against_baseline(table: Table, settings: Settings, baseline: Baseline) -> Judge:
    judged = _judged(table, settings)
    if not judged:
        raise _nothing_to_judge(table)
    shared = [position for position in judged if table.layout.columns[position].name in baseline.positions]
    if not shared:
        raise CalibError(
            f"The baseline has {', '.join(baseline.positions)}, but the check now records "
            f"{', '.join(table.layout.names)}. If that is meant, accept it with --calib-save."
        )
    stored = baseline.fits.take((slice(None), [baseline.positions[table.layout.columns[p].name] for p in shared]))
    gates = [FailureGate(table, settings, judged), PairedGate(table, settings, shared, stored)]
    limit = settings.runs or baseline.runs
    cap = max(plan.cap(settings, settings.alpha), limit)
    return Judge(table, gates, cap, limit, stops_early=not settings.runs)
