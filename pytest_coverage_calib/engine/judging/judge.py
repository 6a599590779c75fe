"""Reads the table in index order, and stops at the first replicate at which the gates have a ruling."""

from itertools import accumulate

import numpy as np

from ...stats.rules import FAIL, OK, OPEN
from ...stats.support import Support
from ...values import Array, CalibError, Verdict
from ..settings import Settings
from . import plan
from .baseline import Baseline
from .gate import Gate, Question
from .gates import GATES
from .table import Table

_CELLS_PER_STEP = 50_000


def _kinds_for(settings: Settings) -> list[type[Gate]]:
    return [kind for kind in GATES if ("baseline" if settings.baseline else "target") in kind.against]


def refuse_before_first_fit(settings: Settings) -> None:
    fewest = {kind: least for kind in _kinds_for(settings) if (least := kind.fewest_for(settings)) is not None}
    if not any(kind.share for kind in fewest):
        raise CalibError("Nothing is left to judge: tol=None and bias=None. Give one of them a value.")
    plan.refuse_too_few(settings, max(fewest.values()))


class Judge:
    """Advances all gates together until they have a ruling.

    `limit` is the most runs there will be; from `cap` on, the allowed ranges alone decide.
    """

    def __init__(self, table: Table, settings: Settings, baseline: Baseline | None) -> None:
        self._table, self.settings = table, settings
        made = [kind(table, settings, baseline) for kind in _kinds_for(settings)]
        self.gates = [gate for gate in made if gate.questions]
        self.asked = {question.name for gate in self.gates if gate.share for question in gate.questions}
        has_work = any(gate.judged for gate in made) if settings.baseline else self.asked
        if table.layout.columns and not has_work:
            raise CalibError(
                f"Nothing is left to judge among {', '.join(column.name for column in table.layout.columns)}: each is "
                "nuisance or ignored, or has neither a coverage nor a bias limit. Select one with params=, or set a "
                "limit."
            )
        shares = max(1, sum(gate.share for gate in self.gates))
        for gate in self.gates:
            gate.begin(settings.alpha * gate.share / shares / max(len(self.asked), 1))
        self.runs = self.cap = 0
        self.ruling: Verdict | None = None
        self._status: Array = np.full(sum(len(gate.questions) for gate in self.gates), OPEN)
        self._latest: list[Array] = []
        self._has_failed: Array = np.zeros(len(self._status), dtype=bool)
        concerned = [gate.concerns(question) for gate in self.gates for question in gate.questions]
        # What each verdict waits for: that of the whole check, or of each column.
        names = sorted({name for names in concerned for name in names}) if settings.decide == "all" else [None]
        self._waits_for = np.array([[name is None or name in own for name in names] for own in concerned])
        self._checkpoints = [] if settings.runs else sorted({runs for gate in self.gates for runs in gate.checkpoints})
        self._plan()

    def refuse_too_few(self) -> None:
        if (self.settings.runs or self.cap) < self.cap:
            plan.refuse_too_few(self.settings, max(gate.fewest() for gate in self.gates))

    def advance(self) -> None:
        # With a fixed count nothing is decided before the end, where one pass is cheaper than many.
        if self.settings.runs and self._table.size < self.limit:
            return
        while self.ruling is None and self.runs < self._table.size:
            stop = min(self._table.size, self.limit, self.runs + 1 + _CELLS_PER_STEP // len(self._status))
            checkpoint = next((runs for runs in self._checkpoints if self.runs < runs <= stop), None)
            self._step(checkpoint or stop)
            if checkpoint and self.ruling is None:
                self._plan()

    def look_back(self) -> None:
        """Settle what can be settled in a check that is cut short: with decide="all", some columns have a verdict."""
        if self.ruling is None and self._latest and self.settings.decide == "all":
            status, _ = self._confirmed(self._latest, self._has_failed)
            is_sweep = self._table.first_to_read_index < self.runs
            self._status = np.where((status == OK) & is_sweep, OPEN, status)

    def pass_unchanged(self, runs: int) -> None:
        """Pass without the gates, since these runs are those of the baseline."""
        self.runs, self.ruling, self._status = runs, "pass", np.full(len(self._status), OK)

    def withhold(self) -> None:
        """Take back every answer, since the stored runs that gave them were not confirmed."""
        self.ruling, self._status, self._latest = None, np.full(len(self._status), OPEN), []

    def supports(self) -> list[tuple[Support, bool]]:
        """Find what each answer of the ruling rests on, and whether it is a failure."""
        ends = list(accumulate(len(gate.questions) for gate in self.gates))
        return [
            (support, status == FAIL)
            for gate, own in zip(self.gates, np.split(self._status, ends[:-1]), strict=True)
            for support, status in zip(gate.supports(self.runs, own == FAIL), own, strict=True)
            if status != OPEN
        ]

    def questions(self, status: int) -> list[tuple[Gate, Question]]:
        asked = zip(((gate, question) for gate in self.gates for question in gate.questions), self._status, strict=True)
        return list(dict.fromkeys((gate, gate.blame(question)) for (gate, question), now in asked if now == status))

    def _plan(self) -> None:
        needs = [gate.needs(self.runs) for gate in self.gates]
        end = min((self.settings.runs or one.end for one in needs if one.end), default=None)
        self.cap = max(self.cap, plan.cap_for(self.settings, needs), end or 0)
        self.limit = end or self.settings.runs or self.cap
        self._table.reserve(self.limit)

    def _step(self, stop: int) -> None:
        rows = slice(self.runs, stop)
        parts = [gate.advance(rows, self.cap, self.limit) for gate in self.gates]
        status = np.hstack(parts)
        has_failed = np.logical_or.accumulate(status == FAIL) | self._has_failed
        # The first replicates of a sweep are no sample of it.
        may_pass = np.arange(rows.start, stop) < self._table.first_to_read_index
        deciding = self._is_decided(has_failed, (status == OK) & may_pass[:, None]) & (not self.settings.runs)
        deciding[-1] |= stop == self.limit
        for row in np.flatnonzero(deciding).tolist():
            self.runs = rows.start + row + 1
            self._status, closed = self._confirmed([part[row] for part in parts], has_failed[row])
            failing = self._status == FAIL
            if failing.any() and (self.runs == self.limit or self._is_decided(failing, self._status == OK)):
                self.ruling, self._status = "fail", closed
                return
            if (self._status == OK).all() and (may_pass[row] or self.runs == self.limit):
                self.ruling = "pass"
            elif self.runs == self.limit:
                self.ruling = "undecided"
            if self.ruling:
                return
        self.runs, self._has_failed = stop, has_failed[-1]
        self._latest = [part[-1] for part in parts]

    def _confirmed(self, parts: list[Array], has_failed: Array) -> tuple[Array, Array]:
        """Give the status that agrees with the figures as they are now, and the status if these runs were all."""
        now = [gate.recheck(self.runs, part) for gate, part in zip(self.gates, parts, strict=True)]
        if not has_failed.any():
            return np.hstack(now), np.hstack(now)
        closed = np.hstack([gate.close(self.runs, found) for gate, found in zip(self.gates, now, strict=True)])
        return np.where(has_failed & (closed == FAIL), FAIL, np.hstack(now)), closed

    def _is_decided(self, failing: Array, settled: Array) -> Array:
        return np.asarray(((failing @ self._waits_for) | ~(~settled @ self._waits_for)).all(axis=-1))
