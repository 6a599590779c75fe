"""Corrected intervals in reports: what they assume, where to get them, and their picture beside the stated ones."""

import math
from typing import NamedTuple

from ..engine.result import CheckResult, ParameterResult
from ..text import stated

ASSUMPTION = "Corrected intervals assume that the model's structure is right. Its held-out heads test that."


class Bars(NamedTuple):
    """In per cent of one parameter's own scale."""

    name: str
    estimate: float
    stated: tuple[float, float, str]
    corrected: tuple[float, float, str]
    note: str


def is_corrected(result: CheckResult) -> bool:
    return any(one.note is not None for one in result.parameters)


def interval_text(one: ParameterResult) -> str:
    return "" if math.isnan(one.low) else stated(one.estimate, one.low, one.high)["stated interval"]


def advice(results: list[CheckResult]) -> str:
    if any(map(is_corrected, results)):
        return ASSUMPTION
    failed = [result for result in results if result.verdict == "fail" and result.mode == "target" and result.twins]
    # An altered twin is of no real well, and a posterior cannot be corrected.
    if any("altered" not in one.twins[0] and not any(row.chain for row in one.parameters) for one in failed):
        return (
            "For intervals to report instead, call corrected_intervals(model). For stored models, add correct=True or "
            "--calib-models-correct."
        )
    return ""


def bars(result: CheckResult) -> list[Bars]:
    return [_bars(one) for one in result.parameters if not math.isnan(one.low + one.estimate)]


def _bars(one: ParameterResult) -> Bars:
    finite = [
        value for value in (one.estimate, one.stated_low, one.stated_high, one.low, one.high) if math.isfinite(value)
    ]
    start, span = min(finite), max(finite) - min(finite) or 1

    def place(value: float) -> float:
        return round(min(max(100 * ((one.estimate if math.isnan(value) else value) - start) / span, 0), 100), 1)

    own = stated(one.estimate, one.stated_low, one.stated_high)["stated interval"]
    return Bars(
        one.name,
        place(one.estimate),
        (place(one.stated_low), place(one.stated_high), own),
        (place(one.low), place(one.high), interval_text(one)),
        one.note or "",
    )
