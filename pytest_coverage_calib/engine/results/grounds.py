"""Gathers from the gates why a check failed, or what its pass rules out."""

import math
from typing import Literal

from ...stats.intervals import chance_of_at_least
from ...stats.rules import FAIL
from ...stats.sides import FAILED_FITS, Allowed
from ..judging.gate import Gate
from ..judging.judge import Judge
from ..result import CheckResult, Grounds, ParameterResult


def grounds_of(judge: Judge, result: CheckResult) -> Grounds:
    rows = {one.name: one for one in result.parameters}
    failed: dict[tuple[Gate, str], list[str]] = {}
    for gate, question in judge.questions(FAIL):
        if question.name in rows:
            failed.setdefault((gate, question.name), []).append(question.aspect)
    grounds = Grounds([gate.fault(name, aspects) for (gate, name), aspects in failed.items()])
    grounds.lacks_pairs = judge.settings.joint and bool(rows) and all(one.kind != "pair" for one in rows.values())
    if result.verdict == "fail" and not result.unfinished:
        if result.runs >= result.cap and all(gate.is_close(rows[name], result) for gate, name in failed):
            grounds.close = list(dict.fromkeys(name for _, name in failed))
        grounds.also_outside = [name for name, one in rows.items() if _is_plainly_outside(one)]
        grounds.direction = _direction(result) if failed and result.mode == "baseline" else None
    elif result.verdict == "pass" and result.mode == "save":
        risk = result.alpha / (2 * max(len(rows), 1))
        grounds.uncalibrated = [name for name, one in rows.items() if _misses_beyond_chance(one, result, risk)]
    elif result.verdict == "pass" and not result.quick:
        grounds.ruled_out = [found for gate in judge.gates for found in gate.rules_out(result)]
        grounds.close = [name for name, one in rows.items() if any(gate.is_close(one, result) for gate in judge.gates)]
    return grounds


def _misses_beyond_chance(one: ParameterResult, result: CheckResult, risk: float) -> bool:
    """Tell whether a coverage is outside its range, and farther out than a healthy one gets at that risk."""
    if not one.allowed or math.isnan(one.coverage):
        return False
    sides = Allowed.expected(one.allowed[0], one.allowed[1], one.level or result.target).sides
    shares = {"low": 1 - one.coverage, "high": one.coverage}
    return any(
        shares[edge] > side.edge and chance_of_at_least(shares[edge] * result.runs, result.runs, side.rate) <= risk
        for edge, side in sides.items()
    )


def _is_plainly_outside(one: ParameterResult) -> bool:
    if one.failing or one.kind == "pair" or not one.allowed or not one.coverage_interval:
        return False
    return one.coverage_interval[1] < one.allowed[0] or one.coverage_interval[0] > one.allowed[1]


def _direction(result: CheckResult) -> Literal["better", "worse", "neither"]:
    """Judge the change as a whole: a single worse parameter makes it worse."""
    failing = [one for one in result.parameters if one.failing]
    directions = {one.change.direction for one in failing if one.change}
    if "worse" in directions or any(one.failed_fits > FAILED_FITS.edge * result.runs for one in failing):
        return "worse"
    return "better" if "better" in directions else "neither"
