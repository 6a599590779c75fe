"""Coverage within its range. A failed fit is a miss against the lower edge and a hit against the upper."""

import numpy as np

from ....stats import design
from ....stats.rules import BettingRule, CountRule, Rule, failing_line, settling_line, thresholds
from ....stats.sides import Allowed
from ....stats.support import Support
from ....values import Array
from ...result import CheckResult, ParameterResult, RuledOut
from ...settings import Settings
from ..gate import Gate, Question
from ..plan import Needs, fewest_counted, is_affordable

_BAND_STAKES = (0.01, 0.05, 0.2, 0.5, 0.95)


class CoverageGate(Gate):
    """Judges each column's coverage.

    A parameter's hits are counted. A band's are shares with no known distribution, and are bet on.
    """

    rule = "coverage"
    rank = 20
    share = 0.5

    @classmethod
    def fewest_for(cls, settings: Settings) -> int | None:
        expected = [Allowed.expected(*ends, settings.target) for ends in settings.expect.values()]
        ranges = [allowed for allowed in (*expected, settings.default_allowed) if allowed and allowed.sides]
        for allowed in ranges:
            _is_affordable(settings, allowed, cls.share * settings.alpha)
        return min((fewest_counted(settings, allowed.sides.values()) for allowed in ranges), default=None)

    def ask(self) -> list[Question]:
        self._allowed = {p: allowed for p, column in self.judged.items() if (allowed := self.settings.allowed(column))}
        in_order = sorted(self._allowed, key=lambda position: self.judged[position].kind == "band")
        edges = [(position, *edge) for position in in_order for edge in self._allowed[position].sides.items()]
        self._positions = np.array([position for position, _, _ in edges])
        self._lower = np.array([edge == "low" for _, edge, _ in edges])
        self._counted = [side for position, _, side in edges if self.judged[position].kind != "band"]
        self._averaged = [side for position, _, side in edges if self.judged[position].kind == "band"]
        return [Question(self.judged[position].name, edge) for position, edge, _ in edges]

    def begin(self, alarm: float) -> None:
        self.alarm, self._evidence = alarm, thresholds(alarm, self.settings.beta)
        self._rules: list[tuple[Rule, slice]] = []
        if self._counted:
            self._rules.append((CountRule(self._counted, *self._evidence), slice(len(self._counted))))
        if self._averaged:
            rule = BettingRule(self._averaged, *self._evidence, _BAND_STAKES)
            self._rules.append((rule, slice(len(self._counted), None)))

    def needs(self, runs: int) -> Needs:
        counted, cap = set(), 0
        for allowed, is_band in self._distinct():
            sides = tuple(allowed.sides.values())
            if _is_affordable(self.settings, allowed, self.alarm) and not is_band:
                counted.add((sides, self.alarm))
            else:
                cap = max(cap, design.bounded_cap(sides, self.alarm, self.settings.beta))
        return Needs(frozenset(counted), cap)

    def fewest(self) -> int:
        return max(
            BettingRule(list(allowed.sides.values()), *self._evidence, _BAND_STAKES).runs_to_settle(design.LARGEST_CAP)
            if is_band
            else fewest_counted(self.settings, allowed.sides.values())
            for allowed, is_band in self._distinct()
        )

    def _distinct(self) -> set[tuple[Allowed, bool]]:
        return {(allowed, self.judged[position].kind == "band") for position, allowed in self._allowed.items()}

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        events = self._events(rows)
        return np.hstack([rule.advance(events[:, own], cap) for rule, own in self._rules])

    def supports(self, runs: int, failing: Array) -> list[Support]:
        events = self._events(slice(runs))
        return [one for rule, own in self._rules for one in rule.supports(events[:, own], failing[own])]

    def _events(self, rows: slice) -> Array:
        records = self.table.records
        covered, failed = records.covered[rows, self._positions], records.failed[rows, self._positions]
        return np.where(self._lower, 1.0 - covered, np.minimum(covered + failed, 1))

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        groups: dict[tuple[float | None, float | None], list[str]] = {}
        for position, allowed in self._allowed.items():
            groups.setdefault(allowed.ruled_out, []).append(self.judged[position].name)
        return [RuledOut(self.rule, *ends, tuple(names) if len(groups) > 1 else ()) for ends, names in groups.items()]

    def is_close(self, one: ParameterResult, result: CheckResult) -> bool:
        error = one.measures.get("coverage", {}).get("mc_error", 0) * (2 if one.failing else 1)
        return any(0 < edge < 1 and abs(one.coverage - edge) < error for edge in one.allowed or ())

    def lines(self, name: str, runs: Array, cap: int) -> dict[str, list[list[float]]]:
        found: dict[str, list[list[float]]] = {}
        to_fail, to_settle = self._evidence
        for question, side in zip(self.questions, self._counted, strict=False):
            if question.name == name:
                lines = failing_line(side, to_fail), settling_line(side, to_settle)
                failing, settling = (intercept / runs + slope for intercept, slope in lines)
                failing = np.where(runs >= cap, side.edge, np.maximum(failing, side.edge))
                for kind, rate in (("fails", failing), ("settles", np.minimum(settling, side.edge))):
                    found.setdefault(kind, []).append((1 - rate if question.aspect == "low" else rate).tolist())
        return found


def _is_affordable(settings: Settings, allowed: Allowed, alarm: float) -> bool:
    needed = design.rough_cap(allowed.sides.values(), alarm, settings.beta)
    what = f"coverage within {allowed.low:g} to {allowed.high:g}"
    return is_affordable(settings, needed, what, "Widen tol= or the expect= range")
