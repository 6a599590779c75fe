"""The misses on each side of the truth, each within half of the tolerance. A failed fit helps on neither."""

import numpy as np

from ....stats import design, paired
from ....stats.rules import BettingRule, CountRule, thresholds
from ....stats.sides import Allowed
from ....stats.support import Support
from ....values import Array, CalibError
from ...result import CheckResult, Fault, ParameterResult, RuledOut
from ...settings import Settings
from ..gate import Gate, Question
from ..plan import Needs, fewest_counted, is_affordable

_TAILS = ("below", "above")


def _allowed(settings: Settings) -> Allowed:
    """Give the allowed share of the runs that do not miss on one side."""
    return Allowed.around((1 + settings.target) / 2, (settings.tol or 0) / 2)


def _parameters(gate: Gate) -> list[int]:
    if not gate.settings.tails:
        return []
    found = [p for p, column in gate.judged.items() if column.kind == "parameter"]
    if gate.judged and not found:
        raise CalibError("tails=True judges parameters, but only bands were recorded. Leave it out.")
    return found


class TailsGate(Gate):
    rule = "tails"
    rank = 25
    share = 0.5

    @classmethod
    def fewest_for(cls, settings: Settings) -> int | None:
        return fewest_counted(settings, _allowed(settings).sides.values()) if settings.tails else None

    def ask(self) -> list[Question]:
        self._sides = _allowed(self.settings).sides if self.settings.tails else {}
        # Where the intervals may always cover, a tail may be empty too.
        limited = {p: allowed.sides for p in _parameters(self) if (allowed := self.settings.allowed(self.judged[p]))}
        self._asked = [
            (p, tail, edge) for p in limited for tail in _TAILS for edge in self._sides if edge in limited[p]
        ]
        return [Question(self.judged[p].name, _aspect(tail, edge)) for p, tail, edge in self._asked]

    def begin(self, alarm: float) -> None:
        self.alarm = alarm / len(_TAILS)
        sides = [self._sides[edge] for _, _, edge in self._asked]
        self._rule = CountRule(sides, *thresholds(self.alarm, self.settings.beta))

    def needs(self, runs: int) -> Needs:
        sides, beta = tuple(self._sides.values()), self.settings.beta
        if is_affordable(self.settings, design.rough_cap(sides, self.alarm, beta), "the tails", "Widen tol="):
            return Needs(frozenset({(sides, self.alarm)}))
        return Needs(cap=design.bounded_cap(sides, self.alarm, beta))

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        return self._rule.advance(self._events(rows), cap)

    def supports(self, runs: int, failing: Array) -> list[Support]:
        return self._rule.supports(self._events(slice(runs)), failing)

    def _events(self, rows: slice) -> Array:
        records, positions = self.table.records, [position for position, _, _ in self._asked]
        low, truth, high = (values[rows, positions] for values in (records.low, records.truth, records.high))
        misses = np.where([tail == "below" for _, tail, _ in self._asked], high < truth, low > truth)
        events = np.where([edge == "low" for _, _, edge in self._asked], misses, ~misses)
        return np.asarray(events | (records.failed[rows, positions] == 1))

    def fault(self, name: str, aspects: list[str]) -> Fault:
        allowed = _allowed(self.settings)
        return super().fault(name, aspects)._replace(allowed=(1 - allowed.high, 1 - allowed.low))

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        low, high = _allowed(self.settings).ruled_out
        return [RuledOut(self.rule, 1 - (high or 1), 1 - (low or 0))]

    def is_close(self, one: ParameterResult, result: CheckResult) -> bool:
        allowed, is_asked = _allowed(self.settings), any(asked.name == one.name for asked in self.questions)
        shares = [1 - one.counts.get(tail, 0) / result.runs for tail in _TAILS if is_asked]
        error = (allowed.centre * (1 - allowed.centre) / result.runs) ** 0.5
        return any(abs(share - edge) < error / 2 for share in shares for edge in (allowed.low, allowed.high))


class TailChangesGate(Gate):
    """Compares the misses on each side with a baseline, which knows a miss's side by the sign of its error."""

    rule = "change in tails"
    rank = 45
    against = ("baseline",)
    share = 0.25

    @classmethod
    def fewest_for(cls, settings: Settings) -> int | None:
        return 0 if settings.tails else None

    def ask(self) -> list[Question]:
        stored = self.baseline.positions if self.baseline else {}
        self._positions = [position for position in _parameters(self) if self.judged[position].name in stored]
        names = [self.judged[position].name for position in self._positions]
        if self.baseline:
            self._stored = self.baseline.fits.take((slice(None), [stored[name] for name in names]))
        return 2 * [Question(name, f"misses {tail}") for tail in _TAILS for name in names]

    def begin(self, alarm: float) -> None:
        sides = [paired.side((self.settings.tol or 0) / 2)] * len(self.questions)
        self._rule = BettingRule(sides, np.log(4 / alarm), -np.log(self.settings.beta), paired.STAKES)

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        return self._rule.advance(self._events(rows))

    def supports(self, runs: int, failing: Array) -> list[Support]:
        return self._rule.supports(self._events(slice(runs)), failing)

    def _events(self, rows: slice) -> Array:
        changes = _misses(self.table.fits(rows, self._positions)) - _misses(self._stored.take(rows))
        return np.asarray(np.hstack([1 + changes, 1 - changes]) / 2)

    def fault(self, name: str, aspects: list[str]) -> Fault:
        place = [self.judged[position].name for position in self._positions].index(name)
        rows = slice(self.table.size)
        then, now = self._stored.take((rows, [place])), self.table.fits(rows, [self._positions[place]])
        shares = zip(_misses(then).mean(axis=0).tolist(), _misses(now).mean(axis=0).tolist(), strict=True)
        return super().fault(name, aspects)._replace(misses=dict(zip(_TAILS, shares, strict=True)))

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        return [RuledOut(self.rule, high=result.tol or 0)]


def _misses(fits: paired.Fits) -> Array:
    return np.hstack([(fits.covered == 0) & (fits.error < 0), (fits.covered == 0) & (fits.error > 0)]).astype(float)


def _aspect(tail: str, edge: str) -> str:
    return f"{'often' if edge == 'low' else 'seldom'} {tail}"
