"""Corrected intervals in reports: what they assume, where to get them, and their picture beside the stated ones."""

import math
from typing import NamedTuple

from ..engine.result import CheckResult, ParameterResult
from ..text import stated
from ..values import TO_GET_IT

ASSUMPTION = (
    "Corrected intervals allow for the noise, and for the error that the record's own years show. They assume that the "
    "model's structure is right, which its real heads test, and that the well does not change."
)


class Bars(NamedTuple):
    """One parameter's stated and corrected intervals to draw, in per cent of its own scale."""

    name: str
    estimate: float
    stated: tuple[float, float, str]
    corrected: tuple[float, float, str]
    note: str


def lack_of_structure(lacks: str) -> str:
    return f"Mend the model before you report these: {lacks}, which can bias all of them."


def apart_from_code(note: str) -> tuple[str, str]:
    """Split a note into its words and the line of code that gets a better optimum, which is the same for all rows."""
    words, _, code = note.partition(TO_GET_IT)
    return words.strip(), code


def code_for_better_optimum(result: CheckResult) -> str:
    return max((apart_from_code(one.well.note or "")[1] for one in result.parameters), default="")


def is_corrected(result: CheckResult) -> bool:
    return any(one.well.note is not None for one in result.parameters)


def interval_text(one: ParameterResult) -> str:
    return "" if math.isnan(one.well.low) else stated(one.well.estimate, one.well.low, one.well.high)["stated interval"]


def advice(results: list[CheckResult]) -> str:
    if any(map(is_corrected, results)):
        return ASSUMPTION
    failed = [result for result in results if result.verdict == "fail" and result.mode == "target"]
    if any(map(_can_be_corrected, failed)):
        return (
            "For intervals to report instead, call corrected_intervals(model). For stored models, add correct=True or "
            "--calib-models-correct."
        )
    return ""


def _can_be_corrected(result: CheckResult) -> bool:
    """Tell whether it is of a real well. An altered twin is of none, and a posterior cannot be corrected."""
    is_of_a_well = "altered" not in result.twins[0] if result.twins else result.model is not None
    return is_of_a_well and not any(row.chain for row in result.parameters)


def bars(result: CheckResult) -> list[Bars]:
    return [_bars(one) for one in result.parameters if not math.isnan(one.well.low + one.well.estimate)]


def _bars(one: ParameterResult) -> Bars:
    well = one.well
    finite = [
        value
        for value in (well.estimate, well.stated_low, well.stated_high, well.low, well.high)
        if math.isfinite(value)
    ]
    start, span = min(finite), max(finite) - min(finite) or 1

    def place(value: float) -> float:
        return round(min(max(100 * ((well.estimate if math.isnan(value) else value) - start) / span, 0), 100), 1)

    own = stated(well.estimate, well.stated_low, well.stated_high)["stated interval"]
    return Bars(
        one.name,
        place(well.estimate),
        (place(well.stated_low), place(well.stated_high), own),
        (place(well.low), place(well.high), interval_text(one)),
        well.note or "",
    )
