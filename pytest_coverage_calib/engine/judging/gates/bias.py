"""The mean error within its limit, at a few looks.

A limit in units is taken over the measured spread, so its cap is set at the first look, and raised if the spread
outgrows it. Once there is a far value an earlier settlement no longer counts: the test must hold at the verdict.
"""

import math

import numpy as np

from ....stats import bias, design, support
from ....stats.rules import FAIL, OK, OPEN
from ....values import Array, Bias
from ...result import CheckResult, ParameterResult, RuledOut
from ...settings import Settings
from ..gate import Gate, Question
from ..plan import Needs, is_affordable

# The spread of the first 50 estimates is this much too small about once in a hundred checks.
_SPREAD_ALLOWANCE = 0.78
# In standard deviations. The promises on bias are for roughly normal estimates.
_FARTHEST_MOVE = 10


class BiasGate(Gate):
    rule = "bias"
    rank = 30
    share = 0.5

    @classmethod
    def fewest_for(cls, settings: Settings) -> int | None:
        if not isinstance(settings.bias, float):
            return None if settings.bias is None else 0
        _is_affordable(settings, settings.bias, cls.share * settings.alpha)
        return bias.least_bias_runs(settings.bias, settings.beta)

    def ask(self) -> list[Question]:
        self._limits = {p: limit for p, column in self.judged.items() if (limit := self.settings.bias_limit(column))}
        self._in_sds = {limit for limit in self._limits.values() if not isinstance(limit, Bias)}
        self._in_units = {position: limit for position, limit in self._limits.items() if isinstance(limit, Bias)}
        self._settled = np.zeros(len(self._limits), dtype=bool)
        self._planned = math.inf
        self.checkpoints = bias.LOOKS if self._in_units else ()
        return [Question(self.judged[position].name, "bias") for position in self._limits]

    def needs(self, runs: int) -> Needs:
        settings, cap = self.settings, 0
        for limit in self._in_sds | ({self._plan_units(runs)} if runs and self._in_units else set()):
            # With a fixed count, the last look keeps both risks by itself.
            if _is_affordable(settings, limit, self.alarm) and not settings.runs:
                cap = max(cap, bias.bias_cap(limit, self.alarm, settings.beta))
        return Needs(cap=cap)

    def _plan_units(self, runs: int) -> float:
        """Turn the limits in units into one in sds: set at the first look, and lowered if the spread outgrows it."""
        measured, is_late = self._least_in_sds(runs, clip=False), runs > bias.LOOKS[0]
        if not is_late or measured < self._planned:
            smallest = _SPREAD_ALLOWANCE * measured
            # A few far values must not turn a failure into a refusal: the late looks usually find it long before.
            if is_late or self._least_in_sds(runs, clip=True) > measured:
                least = math.sqrt(bias.rough_bias_cap(1, self.alarm, self.settings.beta) / design.LARGEST_CAP)
                smallest = max(smallest, 1.11 * least)
            # Down to a step of 10%, so that checks with about the same spread share one computed design.
            self._planned = 1.1 ** math.floor(math.log(min(max(smallest, 1e-300), 1.0), 1.1))
        return self._planned

    def _least_in_sds(self, runs: int, *, clip: bool) -> float:
        least = math.inf
        for position, limit in self._in_units.items():
            if (sd := self.table.errors(position, runs, None if clip else limit).sd) > 0:
                least = min(least, self.table.in_units(position, runs, limit) / sd)
        return least

    def fewest(self) -> int:
        return max((bias.least_bias_runs(limit, self.settings.beta) for limit in self._in_sds), default=0)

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
        _, upheld = self._look(runs, last=False)
        return np.where((status == OK) & ~upheld, OPEN, status)

    def close(self, runs: int, status: Array) -> Array:
        found, _ = self._look(runs, last=True)
        return np.where(found == OPEN, status, found)

    def supports(self, runs: int, failing: Array) -> list[support.Support]:
        found = []
        for (position, limit), fails in zip(self._limits.items(), failing, strict=True):
            errors, farthest = self.table.errors(position, runs, limit), math.inf
            if isinstance(limit, Bias):
                in_units = self.table.in_units(position, runs, limit) if errors.size > 1 else math.inf
                limit, farthest = bias.in_sds(in_units, errors.sd), _FARTHEST_MOVE
            if fails and errors.far.any():  # Mending those few may be all that has changed.
                far = np.isin(np.arange(runs), np.flatnonzero(self.table.usable(position, runs)[0])[errors.far])
                found.append(support.Support(far, 0.1))
            else:
                found.append(
                    support.of_bias(runs, abs(errors.bias) if fails else 2 * limit - abs(errors.bias), farthest)
                )
        return found

    def _look(self, runs: int, *, last: bool) -> tuple[Array, Array]:
        """Find each parameter's status, and whether an earlier settlement still stands."""
        found, upheld = [], []
        for position, limit in self._limits.items():
            errors, in_units = self.table.errors(position, runs, limit), isinstance(limit, Bias)
            if isinstance(limit, Bias):
                limit = self.table.in_units(position, runs, limit) if errors.size > 1 else math.inf
            found.append(bias.look(errors, limit, self.alarm, self.settings.beta, last=last, in_units=in_units))
            inside = abs(errors.mean if in_units else errors.bias) <= limit and not errors.stuck
            # A far value shows that the spread on which the mean settled was too small.
            upheld.append(found[-1] == OK if in_units and errors.far.any() else inside)
        return np.array(found), np.array(upheld)

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        return [RuledOut(self.rule, high=2 * max(one.bias_limit or 0 for one in result.parameters))]

    def is_close(self, one: ParameterResult, result: CheckResult) -> bool:
        return bool(one.bias_limit and not one.failing and one.bias_limit - abs(one.bias) < result.runs**-0.5)


def _is_affordable(settings: Settings, limit: float, alarm: float) -> bool:
    needed = bias.rough_bias_cap(limit, alarm, settings.beta)
    return is_affordable(settings, needed, f"a bias of {limit:.2g} standard deviations", "Allow more with bias=")
