"""One short sentence for each row, for a reader who sees nothing else of the check."""

import math
from dataclasses import replace

from ..engine.result import FEWEST_TO_SHOW, NOT_JUDGED, CheckResult, ParameterResult
from ..limits import QUICK_REPLAYS
from ..text import allowed_range, percent, percent_beside
from .causes import Cause, likely_cause
from .rules import SENTENCES, FailedRow
from .twins import is_twin

QUICK = (
    f"A quick pass: {QUICK_REPLAYS} stored runs came out the same again. That can miss a change to fewer than about "
    "half of the fits."
)


def reason_for(one: ParameterResult, result: CheckResult) -> str:
    if one.verdict != "fail":
        return one.well.why_lacking or _without_failure(one, result)
    if one.well.stated_high - one.well.stated_low <= 1e-9 * abs(one.well.estimate):
        return (
            "The heads do not determine it, and its stated interval has no width. Fix it, or leave it out of the model."
        )
    faults = [fault for fault in result.grounds.faults if one.name in fault.concerns]
    sentences = [SENTENCES[fault.rule].reason(FailedRow(fault, one, result)) for fault in faults]
    return " ".join(sentences + ([f"It is on its {one.well.on_bound} bound."] if one.well.on_bound else []))


def suspected_cause(rows: list[ParameterResult], result: CheckResult) -> Cause | None:
    """Find the likely cause of those rows that are undecided, but already plainly under the target."""
    low = {
        one.name
        for one in rows
        if "low" in one.unsettled and one.allowed and one.coverage < one.allowed[0]
        if one.coverage_interval[1] < result.target
    }
    if not low or result.verdict != "undecided":
        return None
    as_failed = [replace(one, failing=["low"] if one.name in low else []) for one in result.parameters]
    return likely_cause(replace(result, parameters=as_failed))


def far_end_so_far(one: ParameterResult, result: CheckResult) -> str:
    """Name the ends that keep a row undecided. Without a ruling, the gates may not have looked at them yet."""
    ends = [aspect for aspect in one.unsettled if aspect.endswith(" end")]
    if not ends or result.ruling != "undecided" or result.runs < FEWEST_TO_SHOW:
        return ""
    return f"So far, every interval has its {' and '.join(ends)} far beyond the scatter of the estimates."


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
        text = f"Too few runs to tell: {why}. {far_end_so_far(one, result)}".strip()
        if cause := suspected_cause([one], result):
            text += f" So far it misses too often. Likely cause: {cause.text}"
    elif one.change:
        text = "It is as in the baseline." + _far_off(one, result)
    elif one.allowed:
        share = percent_beside(one.coverage, one.allowed)
        opening = "On simulated records, the" if is_twin(result) else "The"
        text = f"{opening} interval holds {share} of the time; {allowed_range(*one.allowed)} is allowed."
    else:
        text = "It is within its limits; its coverage is not judged." + _far_off(one, result)
    text += f" {one.well.caveat}" if one.well.caveat and one.well.note is None else ""
    text += f" {QUICK}" if result.quick else ""
    if one.well.only_misses_count:
        text += f" It is on its {one.well.on_bound} bound, where any estimate is biased, so only misses count."
    return text


def _far_off(one: ParameterResult, result: CheckResult) -> str:
    """Warn of low coverage in a row that is not held to the target, which must not read as one that meets it."""
    is_low = one.coverage_interval and one.coverage_interval[1] < (one.level or result.target) - (result.tol or 0.03)
    return f" NOT CALIBRATED: the interval holds {percent(one.coverage)} of the time." if is_low else ""
