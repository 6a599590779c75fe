"""Results as rows of raw values, for data frames and spreadsheets. A figure that is missing is NaN."""

import math
from collections.abc import Iterable
from typing import Any

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from .corrected import ASSUMPTION, is_corrected
from .findings import findings_of
from .held_out import in_brief
from .reasons import reason_for

Row = dict[str, Any]

_PARAMETER_COLUMNS = (
    "model",
    "parameter",
    "estimate",
    "stated_low",
    "stated_high",
    "coverage",
    "runs",
    "verdict",
    "reason",
    "coverage_low",
    "coverage_high",
    "bias",
    "widen",
    "on_bound",
    "half_width",
    "scatter",
)
MODEL_COLUMNS = (
    "model",
    "verdict",
    "runs",
    "worst",
    "coverage",
    "widen",
    "reason",
    "held_out",
    "held_out_coverage",
    "held_out_rules_out",
    "held_out_reason",
    "explained",
)
WORST_FIRST = ("error", "fail", "undecided", "pass", NOT_JUDGED)


def parameter_columns(results: Iterable[CheckResult]) -> list[str]:
    """Name the table's columns.

    Corrected intervals go beside the stated ones, and bring what they assume and the test of that.
    """
    if not any(map(is_corrected, results)):
        return list(_PARAMETER_COLUMNS)
    stated, rest = _PARAMETER_COLUMNS[:5], _PARAMETER_COLUMNS[5:]
    return [*stated, "low", "high", *rest, "measured", "note", "assumes", "held_out"]


def name_of(result: CheckResult) -> str:
    return result.model or result.id


def verdict_of(result: CheckResult) -> str:
    return "error" if result.error is not None else result.verdict


def worst_parameter(result: CheckResult) -> ParameterResult | None:
    """Find the parameter that best explains the check's verdict, among those with figures to show."""

    def rank(one: ParameterResult) -> tuple[bool, bool, bool, float]:
        holds, aside, inside = one.severity(result.target)
        return holds, aside, one.verdict != "undecided", inside

    measured = [one for one in result.parameters if not math.isnan(one.coverage) and result.shows_figures_of(one)]
    return min(measured, key=rank, default=None) if result.error is None else None


def reason_of(result: CheckResult, worst: ParameterResult | None = None) -> str:
    """Say in one line why a check has its verdict: as its worst parameter does, if that has the same one."""
    if worst and worst.verdict == result.verdict:
        return reason_for(worst, result)
    if result.error is not None:
        # A command has no place in a table.
        where = "" if result.error_in is None or result.command else result.whereabouts(result.error_in)
        return " ".join(f"{result.error} {where}".split())
    if result.unfinished:
        return f"Unfinished: {result.unfinished}."
    return next(iter(findings_of(result)), "")


def _widen(one: ParameterResult, result: CheckResult) -> float:
    """Give the factor to widen by, where that helps: it mends too little coverage, not bias or failed fits."""
    if one.change:
        is_remedy = one.verdict != NOT_JUDGED and one.coverage < (one.level or result.target) - (result.tol or 0)
    elif one.failing:
        is_remedy = "low" in one.failing
    else:
        is_remedy = bool(one.allowed and one.coverage < one.allowed[0])
    return one.widen if is_remedy and one.widen > 1 else math.nan


def parameter_row(result: CheckResult, one: ParameterResult | None) -> Row:
    """Give the values of one parameter or, without one, of the whole check."""
    reason = reason_for(one, result) if one else reason_of(result)
    one = one or ParameterResult("", "parameter", verdict=verdict_of(result))
    low, high = one.coverage_interval or (math.nan, math.nan)
    figures = {
        "coverage": one.coverage,
        "coverage_low": low,
        "coverage_high": high,
        "bias": one.bias,
        "widen": _widen(one, result),
        "half_width": one.half_width,
        "relative_half_width": one.relative_half_width,
    }
    return {
        "model": name_of(result),
        "parameter": one.name,
        "estimate": one.well.estimate,
        "stated_low": one.well.stated_low,
        "stated_high": one.well.stated_high,
        "low": one.well.low,
        "high": one.well.high,
        "scatter": one.well.scatter,
        "measured": one.well.measured,
        "note": one.well.note or "",
        "assumes": "" if one.well.note is None else ASSUMPTION,
        "held_out": in_brief(result.held_out) if result.held_out else "",
        "runs": result.runs,
        "verdict": one.verdict,
        "reason": reason,
        "on_bound": one.well.on_bound or "",
    } | (figures if result.shows_figures_of(one) else dict.fromkeys(figures, math.nan))


def parameter_rows(results: list[CheckResult]) -> list[Row]:
    columns, rows = (
        parameter_columns(results),
        (
            parameter_row(result, one)
            for result in results
            for one in (result.rows if result.parameters and result.error is None else [None])
        ),
    )
    return [{name: row[name] for name in columns} for row in rows]


def model_rows(results: Iterable[CheckResult]) -> list[Row]:
    return [_model_row(result) for result in results]


def _model_row(result: CheckResult) -> Row:
    one = worst_parameter(result)
    worst = parameter_row(result, one)
    held_out = result.held_out
    return {
        "model": name_of(result),
        "verdict": verdict_of(result),
        "runs": result.runs,
        "worst": worst["parameter"],
        "coverage": worst["coverage"],
        "widen": worst["widen"],
        "reason": reason_of(result, one),
        "held_out": held_out.verdict if held_out else "",
        "held_out_coverage": held_out.coverage if held_out else math.nan,
        "held_out_rules_out": held_out.rules_out if held_out and held_out.verdict == "pass" else math.nan,
        "held_out_reason": held_out.message if held_out else "",
        "explained": held_out.explained if held_out else math.nan,
    }
