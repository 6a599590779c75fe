"""In words: why a check failed or is undecided, or what its pass rules out. Each gate words its own part."""

import math

from ...stats.rules import FAIL
from ...stats.sides import FAILED_FITS
from ...text import level, listed, percent
from ..judging.judge import Judge
from ..result import CheckResult, ParameterResult
from .reasons import QUICK

_MOST_FINDINGS = 4
_LOOKS = {"better": "looks better", "worse": "looks worse", "neither": "looks neither better nor worse"}


def findings(judge: Judge, result: CheckResult) -> list[str]:
    if result.unfinished:
        return []
    if result.verdict == "fail":
        return _failed(judge, result)
    if result.verdict == "undecided":
        return [next(filter(None, (gate.why_open(result) for gate in judge.gates)), _too_few(result))]
    if result.mode == "save":
        return _saved(result)
    if result.quick:
        return [QUICK]
    lines = [f"A pass rules out {'; '.join(part for gate in judge.gates for part in gate.rules_out(result))}."]
    close = [one.name for one in result.parameters if any(gate.is_close(one, result) for gate in judge.gates)]
    return lines + ([f"A close call for {listed(close)}: another seed could fail."] if close else [])


def _failed(judge: Judge, result: CheckResult) -> list[str]:
    if not result.parameters:
        return [f"All {result.runs} fits failed; at most {level(FAILED_FITS.edge)} may."]
    failed, lines, is_close = judge.questions(FAIL), [], result.runs >= result.cap
    for one in sorted(result.parameters, key=lambda one: one.severity(result.target)):
        for gate in judge.gates:
            if aspects := {
                question.aspect for asker, question in failed if asker is gate and question.name == one.name
            }:
                lines.append(gate.finding(one, aspects, result))
                is_close &= gate.is_close(one, result)
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS - 1 :] = [f"{len(lines) - _MOST_FINDINGS + 1} more findings are in the table."]
    if also := [one.name for one in result.parameters if _is_plainly_outside(one)]:
        lines.append(f"The coverage of {listed(also)} looks out of range too.")
    if failed and is_close:
        lines.append("A close call: the allowed range lies within the Monte Carlo error, so another seed could pass.")
    return lines + (_against_baseline(result) if result.mode == "baseline" else [])


def _is_plainly_outside(one: ParameterResult) -> bool:
    """The first parameter to fail ends the check, although others may be no better."""
    if one.failing or one.kind == "pair" or not one.allowed or not one.coverage_interval:
        return False
    return one.coverage_interval[1] < one.allowed[0] or one.coverage_interval[0] > one.allowed[1]


def _against_baseline(result: CheckResult) -> list[str]:
    assert result.baseline
    appeared, vanished = result.baseline.appeared, result.baseline.vanished
    lines = [f"{listed(appeared)} appeared: the baseline does not have it."] if appeared else []
    lines += [f"{listed(vanished)} vanished: the check no longer records it."] if vanished else []
    failing = [one for one in result.parameters if one.failing]
    # A single worse parameter makes the change worse.
    directions = {one.change.direction for one in failing if one.change}
    directions |= {"worse" for one in failing if one.failed_fits > FAILED_FITS.edge * result.runs}
    direction = next((found for found in ("worse", "better") if found in directions), "neither")
    looks = f"The change {_LOOKS[direction]}. " if failing else ""
    return [
        *lines,
        result.baseline.versions_in_words,
        f"{looks}To accept it, run with --calib-save and commit the baseline.",
    ]


def _too_few(result: CheckResult) -> str:
    open_names = listed([one.name for one in result.parameters if one.unsettled]) or "the share of failed fits"
    if result.mode == "baseline":
        remedy = "Store a longer baseline with --calib-save --calib-runs, or widen tol=."
    elif result.runs < result.cap:
        remedy = f"Leave runs= out to run as few as needed, or raise it to {result.cap}."
    else:
        remedy = "Ask for more with runs=."
    return f"{result.runs} runs neither clear nor condemn {open_names}. {remedy}"


def _saved(result: CheckResult) -> list[str]:
    measured = [one for one in result.parameters if not math.isnan(one.coverage) and not one.level]
    judged = [one for one in measured if one.allowed] or measured
    lines = [f"Saved to {result.baseline.path}." if result.baseline and result.baseline.path else "Saved."]
    if judged:
        worst = max(judged, key=lambda one: abs(one.coverage - result.target))
        points = 100 * (worst.coverage - result.target)
        lines.append(
            f"Farthest from the {level(result.target)} target is {worst.name}, at {percent(worst.coverage)} "
            f"({points:+.1f} points)."
        )
    off = [
        one.name for one in result.parameters if one.allowed and not one.allowed[0] <= one.coverage <= one.allowed[1]
    ]
    if off:
        lines.append(f"NOT CALIBRATED: {listed(off)} would miss the target, and this baseline accepts that.")
    return lines
