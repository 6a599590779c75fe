"""Each aspect of each parameter, in both directions, against the stored fits of the same data."""

import math

import numpy as np

from ....stats import design, paired
from ....stats.rules import FAIL, BettingRule
from ....stats.support import Support
from ....values import Array, CalibError
from ...result import CheckResult, RuledOut
from ...settings import Settings
from ..baseline import how_to_accept
from ..gate import Gate, Question
from ..plan import Needs


class ChangeGate(Gate):
    rule = "change"
    rank = 40
    against = ("baseline",)
    share = 1.0

    @classmethod
    def fewest_for(cls, settings: Settings) -> int:
        rule = BettingRule([paired.side(paired.jump_margin(settings.tol))], 0, -math.log(settings.beta), paired.STAKES)
        return rule.runs_to_settle(design.LARGEST_CAP) if settings.runs else 0

    def ask(self) -> list[Question]:
        if not (self.baseline and self.judged):
            return []
        stored = self.baseline.positions
        if not (shared := {p: column.name for p, column in self.judged.items() if column.name in stored}):
            now, accept = ", ".join(self.table.layout.names), how_to_accept(self.settings.spelling)
            raise CalibError(f"The baseline has {', '.join(stored)}, but the check now records {now}. {accept}")
        self._positions, names = list(shared), shared.values()
        self._stored = self.baseline.fits.take((slice(None), [stored[name] for name in names]))
        self._margins = {
            aspect: margin
            for aspect, margin in enumerate(paired.margins(self.settings.tol, self.settings.tol))
            if margin
        }
        return 2 * [Question(name, paired.ASPECTS[aspect]) for aspect in self._margins for name in names]

    def begin(self, alarm: float) -> None:
        self._usual = paired.Usual.of(self._stored)
        own = [paired.margins(self.settings.tol, self.settings.tol_of(self.judged[p])) for p in self._positions]
        sides = 2 * [paired.side(margins[aspect] or 0) for aspect in self._margins for margins in own]
        to_fail = math.log(2 * len(paired.ASPECTS) / alarm)
        self._rule = BettingRule(sides, to_fail, -math.log(self.settings.beta), paired.STAKES)

    def needs(self, runs: int) -> Needs:
        return Needs(end=len(self._stored.error))

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        status = self._rule.advance(self._events(rows))
        if rows.stop == last:
            # A short baseline ends before a bet can win. What is past twice its limit here could never have passed.
            changes = 2 * self._events(slice(last)) - 1
            status[-1, paired.is_plain(changes, self._rule.excess, self.settings.beta)] = FAIL
        return status

    def supports(self, runs: int, failing: Array) -> list[Support]:
        return self._rule.supports(self._events(slice(runs)), failing)

    def _events(self, rows: slice) -> Array:
        changes = paired.differences(self._stored.take(rows), self.table.fits(rows, self._positions), self._usual)
        changes = changes[:, list(self._margins)].reshape(len(changes), -1)
        return np.asarray(np.hstack([1 + changes, 1 - changes]) / 2)

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        return [RuledOut(self.rule, high=2 * paired.jump_margin(result.tol))]
