"""One short sentence for each row, for a reader who sees nothing else of the check."""

import math

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..limits import QUICK_REPLAYS
from ..text import allowed_range, percent, percent_beside
from .rules import SENTENCES, FailedRow

QUICK = (
    f"A quick pass: {QUICK_REPLAYS} stored runs came out the same again. That can miss a change to fewer than about "
    "half of the fits."
)


def reason_for(one: ParameterResult, result: CheckResult) -> str:
    if one.verdict != "fail":
        return one.well.why_lacking or _without_failure(one, result)
    faults = [fault for fault in result.grounds.faults if one.name in fault.concerns]
    sentences = [SENTENCES[fault.rule].reason(FailedRow(fault, one, result)) for fault in faults]
    return " ".join(sentences + ([f"It is on its {one.well.on_bound} bound."] if one.well.on_bound else []))


def _without_failure(one: ParameterResult, result: CheckResult) -> str:
    if one.verdict == NOT_JUDGED and one.nuisance:
        if math.isnan(one.truth) and "noise" not in one.name and not result.model:
            return "It has no true value, and is not judged."
        return "It describes the noise, and is not judged."
    if one.verdict == NOT_JUDGED:
        return ("It is saved, not judged." if result.mode == "save" else "It is not judged.") + _far_off(one, result)
    if one.verdict == "undecided":
        has_failed = result.verdict == "fail" and result.error is None
        why = result.unfinished or ("another row failed first" if has_failed else "the runs ran out")
        text = f"Too few runs to tell: {why}."
    elif one.change:
        text = "It is as in the baseline." + _far_off(one, result)
    elif one.allowed:
        share = percent_beside(one.coverage, one.allowed)
        text = f"The interval holds {share} of the time; {allowed_range(*one.allowed)} is allowed."
    else:
        text = "It is within its limits; its coverage is not judged." + _far_off(one, result)
    text += f" {QUICK}" if result.quick else ""
    if one.well.only_misses_count:
        text += f" It is on its {one.well.on_bound} bound, where any estimate is biased, so only misses count."
    return text


def _far_off(one: ParameterResult, result: CheckResult) -> str:
    """Warn of low coverage in a row that is not held to the target, which must not read as one that meets it."""
    is_low = one.coverage_interval and one.coverage_interval[1] < (one.level or result.target) - (result.tol or 0.03)
    return f" NOT CALIBRATED: the interval holds {percent(one.coverage)} of the time." if is_low else ""
