"""In words: why a check failed or is undecided, or what its pass rules out."""

import math
from dataclasses import replace

from ..engine.result import CheckResult
from ..text import counted, level, listed, percent
from ..values import MOST_FAILED_FITS
from . import comparison
from .changes import LOOKS, versions_in_words
from .reasons import QUICK, far_end_so_far, reason_for
from .rules import SENTENCES, FailedRow
from .twins import truth_noun

_MOST_FINDINGS = 4
_NO_PAIRS = (
    "joint=True judged no pair, since no fit has two judged parameters: this says nothing of correlations. Select a "
    "second with params=, or leave joint= out."
)


def worded(result: CheckResult) -> CheckResult:
    """Fill in the sentences that a user reads from a result: its findings, each row's reason and the whole error."""
    parameters = [replace(one, reason=reason_for(one, result)) for one in result.parameters]
    error = result.error if result.error_in is None else f"{result.error}\n{result.whereabouts(result.error_in)}"
    return replace(result, parameters=parameters, findings=findings_of(result), error=error, error_in=None)


def findings_of(result: CheckResult) -> list[str]:
    if result.error is not None or result.unfinished or result.ruling is None:
        return []
    return _of_verdict(result) + ([_NO_PAIRS] if result.grounds.lacks_pairs else [])


def _of_verdict(result: CheckResult) -> list[str]:
    if result.verdict == "fail":
        return _failed(result)
    if result.verdict == "undecided":
        return [_stuck(result) or _too_few(result), *_far_ends(result)]
    if result.mode == "save":
        return _saved(result)
    if result.quick:
        return [QUICK]
    if result.baseline and result.baseline.kept:
        return [
            f"The check passes against {result.baseline.path}, so that stays as it is. To replace it all the same, "
            f"delete it, or ask for more than its {result.baseline.runs} runs with {result.spelling.runs}."
        ]
    ruled_out = "; ".join(SENTENCES[found.rule].ruled_out(found, result) for found in result.grounds.ruled_out)
    lines = [f"A pass rules out {ruled_out}."]
    if close := result.grounds.close:
        lines.append(f"A close call for {listed(close)}: another seed could fail.")
    return lines


def _failed(result: CheckResult) -> list[str]:
    if not result.parameters:
        return [f"All {result.runs} fits failed; at most {level(MOST_FAILED_FITS)} may."]
    grounds, truth = result.grounds, truth_noun(result)
    lines = [
        SENTENCES[fault.rule].finding(FailedRow(fault, one, result, truth))
        for one in sorted(result.parameters, key=lambda one: one.severity(result.target))
        for fault in grounds.faults
        if fault.name == one.name
    ]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS - 1 :] = [f"{len(lines) - _MOST_FINDINGS + 1} more findings are in the table."]
    if grounds.also_outside:
        lines.append(f"The coverage of {listed(grounds.also_outside)} looks out of range too.")
    if grounds.close:
        lines.append("A close call: the allowed range lies within the Monte Carlo error, so another seed could pass.")
    return lines + (_against_baseline(result) if result.mode == "baseline" else [])


def _against_baseline(result: CheckResult) -> list[str]:
    assert result.baseline
    appeared, vanished = result.baseline.appeared, result.baseline.vanished
    lines = [f"{listed(appeared)} appeared: the baseline does not have it."] if appeared else []
    lines += [f"{listed(vanished)} vanished: the check no longer records it."] if vanished else []
    looks = f"The change {LOOKS[result.grounds.direction]}. " if result.grounds.direction else ""
    accept = f"{looks}To accept it, run with {result.spelling.save} and commit the baseline."
    return [*lines, versions_in_words(result.baseline.version_changes), accept]


def _stuck(result: CheckResult) -> str | None:
    if stuck := [one.name for one in result.parameters if one.stuck and "bias" in one.unsettled]:
        return (
            f"The estimates of {listed(stuck)} stay on one value or on a bound, so {result.runs} runs cannot clear "
            "their bias. Check the start values and bounds, or leave them out with ignore=."
        )
    return None


def _far_ends(result: CheckResult) -> list[str]:
    return [f"{one.name}: {found}" for one in result.parameters if (found := far_end_so_far(one, result))]


def _too_few(result: CheckResult) -> str:
    names = [one.name for one in result.parameters if set(one.unsettled) - {"failed fits"}]
    open_names = listed(names) or "the share of failed fits"
    if not names and (count := sum(result.failed_fits.values())):
        first = min((index for one in result.parameters for index in one.examples.get("failed", [])), default=None)
        where = "" if first is None else f"{'the first ' if count > 1 else ''}in replicate {first}, "
        open_names += f": {counted(count, 'fit')} failed ({where}{next(iter(result.failed_fits))})"
    if result.mode == "baseline":
        changed = max((one.counts.get("changed", 0) for one in result.parameters), default=0)
        remedy = f"At least {changed} of the fits differ from the stored ones. " if changed else ""
        remedy += (
            f"Store a longer baseline with {result.spelling.save} {result.spelling.runs}, on the code as it was "
            "before the change."
        )
    elif result.mode == "save":
        remedy = f"Nothing was saved. Mend that, or save more runs with {result.spelling.runs}."
    elif result.runs < result.cap:
        remedy = f"Leave runs= out to run as few as needed, or raise it to {result.cap}."
    else:
        remedy = "Ask for more with runs=."
    return f"{result.runs} runs neither clear nor condemn {open_names}. {remedy}"


def what_was_replaced(result: CheckResult) -> list[str]:
    """Say how a saved baseline differs from the one before it."""
    stored = result.baseline
    if not stored or result.verdict != "pass":
        return []
    if stored.was_unreadable:
        return ["It replaces a file that could not be read, so what changed is not known."]
    return comparison.findings(stored.replaced) if stored.replaced else []


def _saved(result: CheckResult) -> list[str]:
    measured = [one for one in result.parameters if not math.isnan(one.coverage) and not one.level]
    judged = [one for one in measured if one.allowed] or measured
    lines = [f"Saved to {result.baseline.path}." if result.baseline and result.baseline.path else "Saved."]
    lines += what_was_replaced(result)
    if judged:
        worst = max(judged, key=lambda one: abs(one.coverage - result.target))
        points = 100 * (worst.coverage - result.target)
        lines.append(
            f"Farthest from the {level(result.target)} target is {worst.name}, at {percent(worst.coverage)} "
            f"({points:+.1f} points)."
        )
    if off := result.grounds.uncalibrated:
        lines.append(f"NOT CALIBRATED: {listed(off)} would miss the target, and this baseline accepts that.")
    return lines
