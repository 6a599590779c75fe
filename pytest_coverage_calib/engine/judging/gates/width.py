"""The median half-width within its limit, as a count of the intervals that are wider. A failed fit is one of those."""

import numpy as np

from ....stats.rules import CountRule, thresholds
from ....stats.sides import Side
from ....stats.support import Support
from ....values import Array, CalibError
from ...result import CheckResult, ParameterResult, RuledOut
from ...settings import Settings
from ..gate import Gate, Question
from ..plan import Needs, fewest_counted

_TOO_WIDE = Side.between(0.4, 0.5)
_ROUNDING = 1 + 1e-9


class WidthGate(Gate):
    rule = "width"
    rank = 35
    against = ("target", "baseline")
    share = 0.25

    @classmethod
    def fewest_for(cls, settings: Settings) -> int | None:
        return fewest_counted(settings, [_TOO_WIDE]) if settings.width else None

    def ask(self) -> list[Question]:
        self._limits = {p: limit for p, column in self.judged.items() if (limit := self.settings.width_limit(column))}
        return [Question(self.judged[position].name, "precision") for position in self._limits]

    def begin(self, alarm: float) -> None:
        self.alarm = alarm
        self._rule = CountRule([_TOO_WIDE] * len(self._limits), *thresholds(alarm, self.settings.beta))

    def needs(self, runs: int) -> Needs:
        return Needs(frozenset({((_TOO_WIDE,), self.alarm)}))

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        return self._rule.advance(self._events(rows), cap)

    def supports(self, runs: int, failing: Array) -> list[Support]:
        return self._rule.supports(self._events(slice(runs)), failing)

    def _events(self, rows: slice) -> Array:
        return np.column_stack([self._too_wide(rows, position) for position in self._limits])

    def _too_wide(self, rows: slice, position: int) -> Array:
        limit, records = self._limits[position], self.table.records
        truth, failed = records.truth[rows, position], records.failed[rows, position] >= 1
        if limit.rel and not (np.abs(truth) > 0)[~failed].all():
            raise CalibError(
                f"{limit!r} cannot be used for {self.judged[position].name}, whose truth is 0 or unknown. Use "
                "Width(abs=...) for it, as in width={'name': ...}."
            )
        with np.errstate(invalid="ignore"):
            half = (records.high[rows, position] - records.low[rows, position]) / 2
        return np.asarray(failed | ~(half <= _ROUNDING * (limit.abs or (limit.rel or 0) * np.abs(truth))))

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        return [RuledOut(self.rule, high=_TOO_WIDE.excess)]

    def is_close(self, one: ParameterResult, result: CheckResult) -> bool:
        limit = one.width_limit or {}
        found = one.relative_half_width if "rel" in limit else one.half_width
        return any(0.97 < found / allowed < 1.03 for allowed in limit.values())
