"""The cases of a sweep, or of a parametrised check, side by side."""

import math

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..text import listed, number
from . import grids
from .notes import quick_passes
from .rows import Row, parameter_row

COLUMNS = (
    *("parameter", "coverage", "half_width", "relative_half_width", "truth", "mean_error", "bias", "runs", "verdict"),
    *("sufficient", "reason", "coverage_low", "coverage_high"),
)


_FAULTS = {"often below": "tails", "often above": "tails", "seldom below": "tails", "seldom above": "tails"}
_FAULTS |= {"low": "misses", "high": "too safe", "precision": "too wide"}


def families(results: list[CheckResult]) -> dict[str, list[CheckResult]]:
    """Group the results of each test function that ran with several values."""
    found: dict[str, list[CheckResult]] = {}
    for result in results:
        if result.case:
            path, _, name = result.id.partition("::")
            found.setdefault(f"{path}::{name.partition('[')[0]}", []).append(result)
    return {name: cases for name, cases in found.items() if len(cases) > 1}


def shown(value: float | str) -> str:
    return str(value) if isinstance(value, str | int) else number(value, ".12g")


def title(case: dict[str, float | str]) -> str:
    return ", ".join(f"{name}={shown(value)}" for name, value in case.items())


def judged(result: CheckResult) -> list[ParameterResult]:
    return [one for one in result.rows if one.verdict != NOT_JUDGED and result.error is None]


def is_sufficient(result: CheckResult) -> bool:
    return result.verdict == "pass" and result.mode == "target"


def _mean_error(one: ParameterResult) -> float:
    return one.measures.get("bias", {}).get("value", math.nan)


def rows(result: CheckResult) -> list[Row]:
    """Give a row for each judged name, or one for the whole case."""
    found = [
        parameter_row(result, one) | {"truth": one.truth, "mean_error": _mean_error(one)} for one in judged(result)
    ]
    found = found or [parameter_row(result, None) | {"truth": math.nan, "mean_error": math.nan}]
    return [{name: (row | {"sufficient": is_sufficient(result)})[name] for name in COLUMNS} for row in found]


def grid(results: list[CheckResult]) -> grids.Grid:
    names = list(dict.fromkeys(name for result in results for name in result.case))
    cells = []
    for result in results:
        case = [shown(result.case.get(name, "")) for name in names]
        for one in judged(result):
            figures = [number(one.truth), number(_mean_error(one), "+.3g"), grids.half_width(one), grids.coverage(one)]
            figures = figures if result.shows_figures_of(one) else ["", "", "", ""]
            verdict = f"FAIL: {_FAULTS.get(one.failing[0], one.failing[0])}" if one.failing else one.verdict
            verdict = "quick pass" if result.quick else verdict
            cells.append([*case, one.name, *figures, str(result.runs), verdict, "yes" if is_sufficient(result) else ""])
        if not judged(result):
            cells.append([*case, "", "", "", "", "", str(result.runs), grids.verdict_word(result), ""])
    header = ["parameter", "truth", "mean error", "half-width", "coverage", "runs", "verdict", "sufficient"]
    return grids.Grid(
        [*(f"{name}=" if name in header else name for name in names), *header], cells, ("truth", "runs", "mean error")
    )


def conclusion(results: list[CheckResult]) -> str:
    if not any(result.mode == "target" for result in results):
        return "These cases are not held to the target."
    enough = [f"({title(result.case)})" for result in results if is_sufficient(result)]
    said = f"Within all limits: {listed(enough, 6)}." if enough else "No case is shown to be within all limits."
    return " ".join([said, *quick_passes(results)])


def is_relative(results: list[CheckResult], name: str) -> bool:
    """Tell whether to draw half-widths as shares of the truth."""
    own = [one for result in results for one in judged(result) if one.name == name]
    return any("rel" in (one.width_limit or ()) and math.isfinite(one.relative_half_width) for one in own)
