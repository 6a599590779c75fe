"""A likely cause of a failure, named only where it explains that failure."""

from collections.abc import Callable
from typing import NamedTuple

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..text import listed
from .twins import truth_noun

_OFTEN = 0.05
_AUTOCORRELATED = 0.3
# A chain of fewer autocorrelation times may not have forgotten its start.
_MIXED = 8
# A cause must account for this share of the distance between the coverage and the target.
_EXPLAINED = 0.6
# Less will do for odd fits: only the plainest are counted, and milder ones of their kind stay among the rest.
_EXPLAINED_BY_ODD_FITS = 1 / 3


class Cause(NamedTuple):
    text: str
    example: int | None


def likely_cause(result: CheckResult) -> Cause | None:
    failing = [one for one in result.parameters if one.kind == "parameter" and set(one.failing) - {"failed fits"}]
    if any(one.change and one.change.direction == "better" for one in failing):
        return None
    of_views = [one for one in result.parameters if one.level and one.failing]
    if cause := next(filter(None, (_short_chain(one, result) for one in failing + of_views)), None):
        return cause
    return next((cause for find in _CAUSES for one in failing if (cause := find(one, result))), None)


def _covers_too_little(one: ParameterResult, result: CheckResult) -> bool:
    """Tell whether low coverage is why a row fails. Against a baseline it is not, if it was as low before."""
    if one.change:
        return one.coverage < min(result.target - 0.1, one.change.coverage_before - _OFTEN)
    return "low" in one.failing


def _mends(coverage: float | None, one: ParameterResult, result: CheckResult, share: float = _EXPLAINED) -> bool:
    """Tell whether `coverage` is `share` of the way from that of the usable fits to where it should be."""
    now = one.measures.get("coverage", {}).get("value", one.coverage)
    goal = one.change.coverage_before if one.change else result.target
    if one.allowed and not one.allowed[0] < goal < one.allowed[1]:
        goal = sum(one.allowed) / 2
    # If the fits that did not fail are in range, the failed ones are the cause.
    inside = one.allowed and one.allowed[0] <= now <= one.allowed[1]
    return coverage is not None and not inside and goal != now and (coverage - now) / (goal - now) > share


def _is_better_without(kind: str, one: ParameterResult, result: CheckResult) -> bool:
    return _mends(one.what_if.get(f"coverage_without_{kind}"), one, result, _EXPLAINED_BY_ODD_FITS)


def _is_often(kind: str, one: ParameterResult, result: CheckResult, share: float) -> bool:
    return one.counts.get(kind, 0) >= max(2, share * result.runs)


def _in_runs(kind: str, one: ParameterResult, result: CheckResult) -> str:
    return f"in {one.counts[kind]} of {result.runs} runs"


def _short_chain(one: ParameterResult, result: CheckResult) -> Cause | None:
    if not one.chain or (one.change and not _covers_too_little(one, result)):
        return None
    steps, walkers, memory = (one.chain[key] for key in ("steps", "walkers", "memory"))
    worth = steps * walkers / memory
    # The quantiles of n independent draws hold a new one less often, by 2 / (n + 1) of their level.
    loss = 2 * (one.level or result.target) / (worth + 1)
    explains = "low" in one.failing and loss > _EXPLAINED_BY_ODD_FITS * ((one.level or result.target) - one.coverage)
    has_not_mixed = steps < _MIXED * memory and memory > 2 and not abs(one.bias) > 1
    if not (explains or has_not_mixed):
        return None
    if memory <= 2:
        return Cause(
            f"{steps * walkers:.0f} draws are too few for the quantiles of {one.name}; take 400 or more.", None
        )
    return Cause(
        f"the chains of {one.name} are too short for their quantiles: {steps:.0f} steps after the burn-in are worth "
        f"about {worth:.0f} independent draws. Run them {max(400 / worth, _MIXED * memory / steps):.0f} times as long "
        "or more, with a longer burn-in.",
        None,
    )


def _bound(one: ParameterResult, result: CheckResult) -> Cause | None:
    if one.change and not _covers_too_little(one, result):
        return None
    # A parameter on its bound drags the others of its fit along, so it need not be the first to fail.
    label = one.name.rpartition("/")[0]
    beside = [p for p in result.parameters if p.verdict != NOT_JUDGED and p.name.rpartition("/")[0] == label]
    # A twin of an optimum on a bound ends there half the time, which says nothing about the other parameters.
    beside = [p for p in beside if p is one or not p.well.on_bound]
    worst = max(beside, key=lambda parameter: parameter.counts.get("at_bound", 0))
    if not _is_often("at_bound", worst, result, 0.5):
        worst = one
        # With under half of the estimates on it, a bound moves their mean by less than a standard deviation.
        pushed = "bias" in one.failing and abs(one.bias) < 1
        explains = pushed or _is_better_without("at_bound", one, result)
        if not (explains and _is_often("at_bound", one, result, 2 * _OFTEN)):
            return None
    return Cause(
        f"{worst.name} ends on a bound {_in_runs('at_bound', worst, result)}, where standard errors do not hold; check "
        f"{'pmin and pmax' if worst.source == 'pastas' else 'its bounds'}.",
        worst.examples["at_bound"][0],
    )


def _collapsed(one: ParameterResult, result: CheckResult) -> Cause | None:
    narrowed = one.change and one.change.much_narrower >= _OFTEN
    if not (_is_often("collapsed", one, result, _OFTEN) and (narrowed or _covers_too_little(one, result))):
        return None
    runs, example = _in_runs("collapsed", one, result), one.examples["collapsed"][0]
    if one.source == "lmfit-expr":
        return Cause(
            f"the standard error of {one.name} is 0 {runs}, because lmfit did not propagate the error through its "
            "expr; write it as a function for calib.record_derived, which does.",
            example,
        )
    if one.counts["collapsed"] > result.runs / 2:
        return Cause(f"the standard error of {one.name} is 0 {runs}; the data may say nothing about it.", example)
    if not (narrowed or _is_better_without("collapsed", one, result)):
        return None
    remedy = "; check the solver's Jacobian" if one.source not in ("", "polynomial") else ""
    return Cause(
        f"the standard error of {one.name} collapses, to under a tenth of its median, {runs}{remedy}.", example
    )


def _always_tiny(one: ParameterResult, result: CheckResult) -> Cause | None:
    if not (_covers_too_little(one, result) and one.coverage < _OFTEN and one.se_over_sd < 1e-3):
        return None
    return Cause(
        f"the standard error of {one.name} is practically 0 in every run ({one.se_over_sd:.1g} of its spread), as when "
        "parameters differ too much in size for the covariance; rescale the parameters to about 1.",
        None,
    )


def _wrong_optimum(one: ParameterResult, result: CheckResult) -> Cause | None:
    if not _is_often("clipped", one, result, 0.01):
        return None
    limit, rest = one.bias_limit_in_units, one.what_if["mean_error_without_clipped"]
    if not (
        (_covers_too_little(one, result) and _is_better_without("clipped", one, result))
        or ("bias" in one.failing and limit is not None and abs(rest) <= limit)
        or (
            "estimate jumps" in one.failing
            and one.change
            and one.change.jumped < 2 * one.counts["clipped"] / result.runs
        )
    ):
        return None
    return Cause(
        f"{one.name} ends far from the rest {_in_runs('clipped', one, result)}, most likely at a wrong optimum; try "
        "other start values.",
        one.examples["clipped"][0],
    )


def _autocorrelation(one: ParameterResult, result: CheckResult) -> Cause | None:
    # It makes standard errors too small, and causes no bias; a biased fit has such residuals whatever its noise.
    narrow = one.se_over_sd < 0.9 and abs(one.bias) < 2
    is_refuted = "scatter" in one.failing
    if not (one.autocorrelation > _AUTOCORRELATED and (is_refuted or (_covers_too_little(one, result) and narrow))):
        return None
    if one.source == "pastas" or is_refuted:
        remedy = "has no noise model; add one"
    else:
        remedy = "takes them as independent; model their correlation, as generalised least squares does"
    return Cause(
        f"the residuals are autocorrelated ({one.autocorrelation:.2f} from one to the next), but the fit {remedy}.",
        None,
    )


def _bias(one: ParameterResult, result: CheckResult) -> Cause | None:
    if not (_covers_too_little(one, result) and abs(one.bias) > 0.5):
        return None
    fitted = result.runs - one.counts["failed"]
    side = next((side for side in ("above", "below") if one.counts[side] == fitted >= 4), None)
    every = f"every interval of {one.name} lies {side} {truth_noun(result)}" if side else ""
    centred = one.measures["bias_eliminated_coverage"]["value"]
    if one.stuck:
        return Cause(f"{one.name} stays on one value, whatever the data; check that the fit varies it.", None)
    if _mends(centred, one, result):
        worse = [
            p.name for p in result.parameters if "low" in p.failing and p.coverage < one.coverage and abs(p.bias) <= 0.5
        ]
        return Cause(
            f"bias, not narrow intervals: {one.name} is off by {one.bias:+.3g} standard deviations, and would be "
            f"covered in {centred:.0%} of the runs without that{every and '; ' + every}."
            + (f" That does not explain {listed(worse)}." if worse else ""),
            None,
        )
    return Cause(f"{every}, so look for a bias before widening them.", None) if every else None


def _degrees_of_freedom(one: ParameterResult, result: CheckResult) -> Cause | None:
    if not 0.8 < one.se_over_sd < 1.25:
        return None
    student, normal = (one.what_if.get(f"coverage_if_{kind}") for kind in ("student", "normal"))
    if one.source == "pair" and "low" in one.failing and _mends(student, one, result):
        return Cause(
            "a (popt, pcov) pair gets normal intervals, which are too narrow for few points; record each parameter as "
            "Estimate(value, stderr, df=points - parameters).",
            None,
        )
    if one.source == "lmfit-minimizer" and "high" in one.failing and _mends(normal, one, result):
        return Cause(
            "a bare lmfit result gets Student's intervals, which are too wide for few points if it was fitted with "
            "scale_covar=False; then record each parameter as Estimate(value, stderr).",
            None,
        )
    return None


_CAUSES: tuple[Callable[[ParameterResult, CheckResult], Cause | None], ...] = (
    _bound,
    _collapsed,
    _always_tiny,
    _autocorrelation,
    _wrong_optimum,
    _bias,
    _degrees_of_freedom,
)
