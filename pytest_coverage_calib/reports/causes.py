"""A likely cause of a failure, where the evidence is plain."""

from typing import NamedTuple

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult

_OFTEN = 0.05
_AUTOCORRELATED = 0.3


class Cause(NamedTuple):
    text: str
    example: int | None


def likely_cause(result: CheckResult) -> Cause | None:
    judged = [one for one in result.parameters if one.verdict != NOT_JUDGED and one.kind == "parameter"]
    failing = [one for one in judged if set(one.failing) - {"failed fits"}]
    if not failing or any(one.change and one.change.direction == "better" for one in failing):
        return None
    too_low = [one for one in failing if "low" in one.failing or (one.change and one.coverage < result.target - 0.1)]

    def most(kind: str, among: list[ParameterResult], share: float = _OFTEN) -> tuple[ParameterResult, int, int] | None:
        one = max(among, key=lambda parameter: parameter.counts.get(kind, 0))
        count = one.counts.get(kind, 0)
        return (one, count, one.examples[kind][0]) if count >= max(2, share * result.runs) else None

    # A parameter on its bound drags the others along, so it need not be the first to fail.
    if found := most("at_bound", judged, 0.5) or most("at_bound", failing, 2 * _OFTEN):
        one, count, example = found
        text = (
            f"{one.name} ends on a bound in {count} of {result.runs} runs, where standard errors do not hold; check "
            "pmin and pmax."
        )
        return Cause(text, example)
    if found := most("collapsed", failing):
        one, count, example = found
        if count > result.runs / 2:
            return Cause(
                f"the standard error of {one.name} is 0 in {count} of {result.runs} runs; the data may say nothing "
                "about it.",
                example,
            )
        text = (
            f"the standard error of {one.name} collapses, to under a tenth of its median, in {count} of {result.runs} "
            "runs; check the solver's Jacobian."
        )
        return Cause(text, example)
    for one in too_low:
        if one.autocorrelation > _AUTOCORRELATED:
            text = (
                f"the residuals are autocorrelated ({one.autocorrelation:.2f} from one to the next), but the fit has "
                "no noise model; add one."
            )
            return Cause(text, None)
    if found := most("clipped", failing, 0.02):
        one, count, example = found
        return Cause(
            f"{one.name} ends far from the rest in {count} of {result.runs} runs, most likely at a wrong optimum; try "
            "other start values.",
            example,
        )
    for one in too_low:
        centred = one.measures.get("bias_eliminated_coverage", {}).get("value", 0)
        if abs(one.bias) > 0.5 and centred - one.coverage > 0.6 * (result.target - one.coverage):
            text = (
                f"bias, not narrow intervals: {one.name} is off by {one.bias:+.2g} standard deviations, and would be "
                f"covered in {centred:.0%} of the runs without that."
            )
            return Cause(text, None)
    return None
