"""In words: why a check failed, what a pass rules out, and what else is worth knowing."""

import math

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..stats.paired import jump_margin
from ..stats.sides import FAILED_FITS
from . import changes
from .formats import allowed_range, counted, level, listed, number, percent, percent_beside

_MOST_FINDINGS = 4


def severity(one: ParameterResult, target: float) -> tuple[bool, bool, float]:
    """Sorts the worst parameter first."""
    if one.change:
        beyond = abs(one.coverage - one.change.coverage_before)
    else:
        low, high = one.allowed or (target, target)
        beyond = max(low - one.coverage, one.coverage - high)
    aside = not one.allowed and (one.verdict == NOT_JUDGED or one.nuisance)
    return not one.failing, aside, 1.0 if math.isnan(beyond) else -beyond


def standing(result: CheckResult) -> str:
    if result.mode == "replay" or math.isnan(result.target):
        return ""
    against = {
        "target": f"against the {level(result.target)} target",
        "baseline": "against its baseline",
        "save": "saved as its baseline" if result.verdict == "pass" else "for a baseline, not saved",
    }
    return f"{counted(result.runs, 'run')} {against[result.mode]}, seed {result.seed}"


def headlines(result: CheckResult) -> list[str]:
    if result.error:
        return result.error.splitlines()
    if result.unfinished:
        return [f"Unfinished after {counted(result.runs, 'run')}: {result.unfinished}."]
    if result.verdict == "undecided":
        return [_undecided(result)]
    if result.verdict == "pass":
        return _saved(result) if result.mode == "save" else [_ruled_out(result), *_close_calls(result)]
    failing = sorted((one for one in result.parameters if one.failing), key=lambda one: severity(one, result.target))
    lines = [line for one in failing for line in _failures(one, result)]
    if not result.parameters:
        lines = [f"All {result.runs} fits failed; at most {level(FAILED_FITS.edge)} may."]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS - 1 :] = [f"{len(lines) - _MOST_FINDINGS + 1} more findings are in the table."]
    if also := [one.name for one in result.parameters if _is_plainly_outside(one)]:
        lines.append(f"The coverage of {listed(also)} looks out of range too.")
    if result.mode == "baseline":
        lines += [*changes.renamed(result), changes.versions(result), changes.conclusion(result)]
    return lines


def _is_plainly_outside(one: ParameterResult) -> bool:
    """The first parameter to fail ends the check, although others may be no better."""
    if one.failing or not one.allowed or not one.coverage_interval:
        return False
    return one.coverage_interval[1] < one.allowed[0] or one.coverage_interval[0] > one.allowed[1]


def _failures(one: ParameterResult, result: CheckResult) -> list[str]:
    lines, runs, failed = [], result.runs, one.failed_fits
    if "failed fits" in one.failing:
        alike = all(other.counts["failed"] == failed for other in result.parameters)
        whose = f" of {one.name}" if one.kind == "band" or "/" in one.name or not alike else ""
        share = percent_beside(failed / runs, [FAILED_FITS.edge])
        if one.counts["failed"] < failed:
            whose, share = "", f"{share}, {one.counts['failed']} of them in {one.name}"
        lines.append(f"{failed} of {runs} fits{whose} failed ({share}); at most {level(FAILED_FITS.edge)} may.")
    if one.allowed and {"low", "high"} & set(one.failing):
        too_low = "low" in one.failing
        share = percent_beside(one.coverage if too_low else one.coverage_with_failed, one.allowed)
        if one.kind == "band":
            text = f"{one.name}: the {level(result.target)} band holds {share} of the truth's points over {runs} runs"
        else:
            text = f"{one.name}: the {level(result.target)} intervals hold the truth in {share} of {runs} runs"
        if one.coverage_with_failed > one.coverage:
            text += f", with failed fits as {'misses' if too_low else 'hits'}"
        lines.append(f"{text}; {allowed_range(*one.allowed)} is allowed.{_rescaling(one, too_low, result.target)}")
    if "bias" in one.failing and one.bias_limit is not None:
        size = one.measures["bias"]["value"]
        if one.bias_limit_in_units is not None:
            limit = f"; {one.bias_limit_in_units:.3g} is allowed"
        elif abs(one.bias) < 1e3:
            limit = f" ({abs(one.bias):.3g} standard deviations; {one.bias_limit:.3g} is allowed)"
        else:
            limit = ""
        lines.append(
            f"{one.name}: the estimates are too {'high' if one.bias > 0 else 'low'}, by {abs(size):.3g} on "
            f"average{limit}."
        )
    if one.change and set(one.failing) - {"failed fits"}:
        lines.append(changes.what_moved(one, result))
    return lines


def _rescaling(one: ParameterResult, too_low: bool, target: float) -> str:
    if one.kind == "band" or not 0.01 < one.widen < 100 or too_low != (one.widen > 1):
        return ""
    return f" To reach {level(target)} they would have to be about {one.widen:.2g} times as wide."


def _undecided(result: CheckResult) -> str:
    if stuck := [one.name for one in result.parameters if one.stuck and "bias" in one.unsettled]:
        return (
            f"The estimates of {listed(stuck)} stay on one value or on a bound, so {result.runs} runs cannot clear "
            "their bias. Check the start values and bounds, or leave them out with ignore=."
        )
    open_names = listed([one.name for one in result.parameters if one.unsettled]) or "the share of failed fits"
    if result.mode == "baseline":
        remedy = "Store a longer baseline with --calib-save --calib-runs, or widen tol=."
    elif result.runs < result.cap:
        remedy = f"Leave runs= out to run as few as needed, or raise it to {result.cap}."
    else:
        remedy = "Ask for more with runs=."
    return f"{result.runs} runs neither clear nor condemn {open_names}. {remedy}"


def _ruled_out(result: CheckResult) -> str:
    if result.mode == "baseline":
        coverage = f"a change in coverage of {200 * result.tol:.3g} points, " if result.tol else ""
        return (
            f"A pass rules out {coverage}widths that double or halve or estimates that move by 3 sd in "
            f"{200 * jump_margin(result.tol):.3g}% of the runs, and widths that change by 5% or estimates that move by "
            "0.1 sd, one way, in 30%."
        )
    groups: dict[str, list[str]] = {}
    for one in result.parameters:
        if one.ruled_out:
            low, high = one.ruled_out
            ends = ([f"{level(low)} or less"] if low else []) + ([f"{level(high)} or more"] if high else [])
            groups.setdefault(f"coverage of {' or '.join(ends)}", []).append(one.name)
    parts = [text + (f" for {listed(names, 3)}" if len(groups) > 1 else "") for text, names in groups.items()]
    if limits := [one.bias_limit for one in result.parameters if one.bias_limit is not None]:
        parts.append(f"a bias of {2 * max(limits):.2g} sd")
    return f"A pass rules out {'; '.join(parts)}."


def _close_calls(result: CheckResult) -> list[str]:
    close = []
    for one in result.parameters:
        error = one.measures.get("coverage", {}).get("mc_error", 0)
        near = any(0 < edge < 1 and abs(one.coverage - edge) < error for edge in one.allowed or ())
        if near or (one.bias_limit and one.bias_limit - abs(one.bias) < result.runs**-0.5):
            close.append(one.name)
    return [f"A close call for {listed(close)}: another seed could fail."] if close else []


def _saved(result: CheckResult) -> list[str]:
    measured = [one for one in result.parameters if not math.isnan(one.coverage)]
    judged = [one for one in measured if one.allowed] or measured
    lines = [f"Saved to {result.baseline.path}." if result.baseline and result.baseline.path else "Saved."]
    if judged:
        worst = max(judged, key=lambda one: abs(one.coverage - result.target))
        points = 100 * (worst.coverage - result.target)
        lines.append(
            f"Farthest from the {level(result.target)} target is {worst.name}, at {percent(worst.coverage)} "
            f"({points:+.1f} points)."
        )
    off = [one.name for one in judged if one.allowed and not one.allowed[0] <= one.coverage <= one.allowed[1]]
    if off:
        lines.append(f"NOT CALIBRATED: {listed(off)} would miss the target, and this baseline accepts that.")
    return lines


def notes(result: CheckResult) -> list[str]:
    lines = []
    if result.verdict == "fail" and result.mode == "target" and result.runs >= result.cap and _is_near_miss(result):
        lines.append("A close call: the allowed range lies within the Monte Carlo error, so another seed could pass.")
    if result.reads_index and result.verdict != "fail" and not result.error:
        end = "the end of its baseline" if result.mode == "baseline" else f"the cap of {result.cap}"
        lines.append(
            f"The body reads calib.index, so it may be a sweep, of which the first runs are no sample. It cannot pass "
            f"before {end}. Draw from calib.rng to stop early, or give a sweep's length as runs=."
        )
    if result.failed_fits:
        reasons = "; ".join(f"{reason} ({count})" for reason, count in result.failed_fits.items())
        lines.append(f"Failed fits: {percent(sum(result.failed_fits.values()) / result.runs)} of the runs: {reasons}.")
    clipped = [one for one in result.parameters if one.counts.get("clipped") and one.verdict != NOT_JUDGED]
    if clipped:
        one = max(clipped, key=lambda parameter: parameter.counts["clipped"])
        lines.append(
            f"Far from the rest, perhaps at a wrong optimum: {one.name} in replicate "
            f"{listed(list(map(str, one.examples['clipped'][:8])), 9)} ({one.counts['clipped']} in all); "
            f"its bias with them unclipped is {number(one.bias_unclipped, '+.2f')} sd."
        )
    for kind, text in (("at_bound", "On a bound"), ("collapsed", "Collapsed standard errors")):
        if found := [f"{one.name} ({one.counts[kind]})" for one in result.parameters if one.counts.get(kind)]:
            lines.append(f"{text}, with the number of runs: {listed(found)}.")
    if result.mode == "baseline" and result.verdict != "fail" and result.baseline and result.baseline.version_changes:
        lines.append(changes.versions(result))
    for twin in result.twins:
        lines.append(
            f"Twin of {twin['source']}: the verdict assumes that the model is right. Noise: {twin['noise']}. "
            f"Start values: {twin['start']}. Solve settings: {twin['solve']}."
        )
    if result.held_out:
        lines.append(f"Real heads, {result.held_out['verdict']}: {result.held_out['message']}")
    lines += [f"In {counted(count, 'run')}: {kind}" for kind, count in list(result.messages.items())[:3]]
    return lines + result.remarks


def _is_near_miss(result: CheckResult) -> bool:
    failing = [one for one in result.parameters if one.failing]
    return bool(failing) and all(
        one.allowed
        and set(one.failing) <= {"low", "high"}
        and min(abs(one.coverage - edge) for edge in one.allowed)
        < 2 * one.measures.get("coverage", {}).get("mc_error", 0)
        for one in failing
    )
