"""Each aspect of each parameter, in both directions, against the stored fits of the same data."""

import math

import numpy as np

from ....stats import design, paired
from ....stats.rules import BettingRule
from ....stats.support import Support
from ....text import percent
from ....values import Array, CalibError, Change
from ...result import CheckResult, ParameterResult
from ...settings import Settings
from ..baseline import how_to_accept
from ..gate import Gate, Question
from ..plan import Needs


class ChangeGate(Gate):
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
        return self._rule.advance(self._events(rows))

    def supports(self, runs: int, failing: Array) -> list[Support]:
        return self._rule.supports(self._events(slice(runs)), failing)

    def _events(self, rows: slice) -> Array:
        changes = paired.differences(self._stored.take(rows), self.table.fits(rows, self._positions), self._usual)
        changes = changes[:, list(self._margins)].reshape(len(changes), -1)
        return np.asarray(np.hstack([1 + changes, 1 - changes]) / 2)

    def finding(self, one: ParameterResult, aspects: set[str], result: CheckResult) -> str:
        return _what_moved(one, result)

    def rules_out(self, result: CheckResult) -> list[str]:
        coverage = f"a change in coverage of {200 * result.tol:.3g} points, " if result.tol else ""
        return [
            f"{coverage}widths that double or halve or estimates that move by 3 sd in "
            f"{200 * paired.jump_margin(result.tol):.3g}% of the runs, and widths that change by 5% or estimates that "
            "move by 0.1 sd, one way, in 30%"
        ]


def _what_moved(one: ParameterResult, result: CheckResult) -> str:
    change = one.change
    assert change
    parts = []
    if "failures" in one.failing:
        parts.append(f"the failed fits of {one.name} went from {change.failed_before} to {one.counts['failed']}")
    if "width" in one.failing:
        ratio = change.width_ratio
        if max(change.wider, change.narrower) < 0.5:
            more, share = ("wider", change.wider) if change.wider > change.narrower else ("narrower", change.narrower)
            parts.append(f"the intervals of {one.name} are {more} in {share:.0%} of the runs")
        elif 0.5 < ratio < 2:
            parts.append(f"the intervals of {one.name} are {abs(ratio - 1):.0%} {'wider' if ratio > 1 else 'narrower'}")
        elif ratio == 0 or math.isinf(ratio):
            parts.append(f"the intervals of {one.name} {'have' if ratio == 0 else 'had'} no width")
        else:
            times = max(ratio, 1 / ratio)
            parts.append(
                f"the intervals of {one.name} are {float(f'{times:.2g}'):g} times "
                f"{'wider' if ratio > 1 else 'narrower'}"
            )
    scattered = "width scatter" in one.failing and "width" not in one.failing
    jumped = "width jumps" in one.failing or (scattered and change.much_wider + change.much_narrower > 0.05)
    if jumped and not ("width" in one.failing and _is_one_way(change)):
        shares = _shares(
            {"about twice as wide or more": change.much_wider, "about half as wide or less": change.much_narrower}
        )
        parts.append(f"the intervals of {one.name} are {shares}")
    elif scattered:
        parts.append(f"the intervals of {one.name} are {_shares({'wider': change.wider, 'narrower': change.narrower})}")
    if "estimate jumps" in one.failing:
        parts.append(
            f"the estimates of {one.name} moved by over {paired.MOVE_JUMP:g} standard deviations in "
            f"{change.jumped:.0%} of the runs"
        )
    if "estimate" in one.failing:
        parts.append(f"the estimates of {one.name} moved by {change.shift:+.2f} standard deviations")
    if "distance" in one.failing and not math.isnan(change.error_ratio):
        parts.append(f"the errors of {one.name} are {change.error_ratio:.2f} times as large")
    text = "; ".join(parts) or f"{one.name} changed"
    if not math.isnan(one.coverage):
        text += f"; coverage {percent(change.coverage_before, 0)} -> {percent(one.coverage, 0)} on the same data"
    if result.baseline and result.runs < result.baseline.runs and not math.isnan(change.projected_coverage):
        text += f" (about {percent(change.projected_coverage, 0)} over all {result.baseline.runs} stored runs)"
    return text[0].upper() + text[1:] + "." if parts else text + "."


def _is_one_way(change: Change) -> bool:
    """Whether the median ratio of the widths tells it all."""
    return max(change.much_wider, change.much_narrower) > 0.5 and min(change.much_wider, change.much_narrower) < 0.05


def _shares(shares: dict[str, float]) -> str:
    return " and ".join(f"{how} in {share:.0%}" for how, share in shares.items() if share) + " of the runs"
