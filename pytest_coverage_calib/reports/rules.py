"""In words: each rule's faults, and what its pass rules out."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..engine.result import CheckResult, Fault, ParameterResult, RuledOut
from ..text import allowed_range, level, listed, number, percent, percent_beside, times
from ..values import MOST_FAILED_FITS
from .changes import what_moved


class FailedRow(NamedTuple):
    """A fault to word, for one row. `truth` is the noun for what its intervals should hold."""

    fault: Fault
    row: ParameterResult
    result: CheckResult
    truth: str = "the truth"


class Sentences(NamedTuple):
    """One rule's words. A `finding` names its row, a `reason` stands in it, and `ruled_out` follows "rules out"."""

    finding: Callable[[FailedRow], str]
    reason: Callable[[FailedRow], str]
    ruled_out: Callable[[RuledOut, CheckResult], str] = lambda found, result: ""


def _failed_fits_finding(failed: FailedRow) -> str:
    one, result = failed.row, failed.result
    count = one.failed_fits
    alike = all(other.counts["failed"] == count for other in result.parameters)
    whose = f" of {one.name}" if one.kind == "band" or "/" in one.name or not alike else ""
    share = percent_beside(count / result.runs, [MOST_FAILED_FITS])
    if one.counts["failed"] < count:
        whose, share = "", f"{share}, {one.counts['failed']} of them in {one.name}"
    return f"{count} of {result.runs} fits{whose} failed ({share}); at most {level(MOST_FAILED_FITS)} may."


def _failed_fits_reason(failed: FailedRow) -> str:
    one, result = failed.row, failed.result
    return f"The fit fails in {one.failed_fits} of {result.runs} runs; at most {level(MOST_FAILED_FITS)} may."


def _coverage_finding(failed: FailedRow) -> str:
    one, result = failed.row, failed.result
    assert one.allowed
    too_low, target = "low" in failed.fault.aspects, level(one.level or result.target)
    share = percent_beside(one.coverage if too_low else one.coverage_with_failed, one.allowed)
    if one.kind == "band":
        text = f"{one.name}: the {target} band holds {share} of the truth's points over {result.runs} runs"
    elif one.kind == "pair":
        text = f"{one.name}: the {target} intervals of this pair's combined error hold in {share} of "
        text += f"{result.runs} runs"
    else:
        text = f"{one.name}: the {target} intervals hold {failed.truth} in {share} of {result.runs} runs"
    if one.coverage_with_failed > one.coverage:
        text += f", with failed fits as {'misses' if too_low else 'hits'}"
    text += f"; {allowed_range(*one.allowed)} is allowed."
    if one.kind == "pair":
        return text + _correlations(one)
    if one.kind == "band" and not too_low and 0 < one.widen < 1:
        text += f" It is about {times(1 / one.widen)} too wide."
    elif one.kind != "band" and 0.01 < one.widen < 100 and too_low == (one.widen > 1):
        text += f" To reach {target} they would have to be about {one.widen:.2g} times as wide."
    return text + _off_centre(one)


def _off_centre(one: ParameterResult) -> str:
    if (shift := one.what_if.get("off_centre")) is None:
        return ""
    return (
        f" The intervals are off-centre: their middle lies {abs(shift):.3g} {'above' if shift > 0 else 'below'} the "
        f"estimate. Around it, they would hold in {percent(one.what_if['coverage_if_centred'])} of the runs."
    )


def _coverage_reason(failed: FailedRow) -> str:
    one = failed.row
    assert one.allowed
    if "low" in failed.fault.aspects:
        fault, share, limit = "misses too often", one.coverage, f"least {level(one.allowed[0])}"
    else:
        fault, share, limit = "is too wide", one.coverage_with_failed, f"most {level(one.allowed[1])}"
    return (
        f"The interval {fault}: it holds {percent_beside(share, one.allowed)} of the time, and should at {limit}."
        + _correlations(one)
        + _off_centre(one)
    )


def _correlations(one: ParameterResult) -> str:
    claimed, found = (one.what_if.get(f"{kind}_correlation", math.nan) for kind in ("claimed", "found"))
    if math.isnan(claimed + found):
        return ""
    digits = 3 if abs(claimed - found) < 0.03 else 2
    return f" The fits claim a correlation of {claimed:.{digits}f}, and their errors have {found:.{digits}f}."


def _coverage_ruled_out(found: RuledOut, result: CheckResult) -> str:
    ends = [f"{level(end)} or {way}" for end, way in ((found.low, "less"), (found.high, "more")) if end]
    return f"coverage of {' or '.join(ends)}" + (f" for {listed(list(found.names), 3)}" if found.names else "")


def _far_end(failed: FailedRow) -> str:
    ends = failed.fault.aspects
    return (
        f"{'both ends lie' if len(ends) > 1 else f'the {ends[0]} lies'} about {failed.fault.distance:,.0f} standard "
        "deviations from the estimate, much farther than the estimates ever stray. If that is meant, as for a "
        f"one-sided interval, allow it with expect={{{failed.row.name!r}: ({(failed.row.allowed or [0])[0]:g}, 1)}}."
    )


def _tail_shares(failed: FailedRow) -> str:
    edges, counts, runs = failed.fault.allowed, failed.row.counts, failed.result.runs
    assert edges
    below, above = (percent_beside(counts.get(tail, 0) / runs, edges) for tail in ("below", "above"))
    lost = f", and {counts['failed']} failed fits count against both" if counts["failed"] else ""
    return (
        f"below {failed.truth} in {below} and above it in {above} of {runs} runs{lost}; "
        f"{level(edges[0])} to {level(edges[1])} is allowed on each side."
    )


def _tails_ruled_out(found: RuledOut, result: CheckResult) -> str:
    return f"misses on one side in {level(found.high or 0)} or more, or {level(found.low or 0)} or less"


def _bias_finding(failed: FailedRow) -> str:
    one = failed.row
    if one.bias_limit_in_units is not None:
        limit = f"; {one.bias_limit_in_units:.3g} is allowed"
    elif abs(one.bias) < 1e3:
        limit = f" ({abs(one.bias):.3g} standard deviations; {one.bias_limit:.3g} is allowed)"
    else:
        limit = ""
    way, size = "high" if one.bias > 0 else "low", abs(one.measures["bias"]["value"])
    return f"{one.name}: the estimates are too {way}, by {size:.3g} on average{limit}."


def _bias_reason(failed: FailedRow) -> str:
    one = failed.row
    way, mean = "high" if one.bias > 0 else "low", abs(one.measures["bias"]["value"])
    if one.bias_limit_in_units is not None:
        return f"The estimate is too {way} by {mean:.3g} on average; {one.bias_limit_in_units:.3g} is allowed."
    size = f"{abs(one.bias):.3g} times its own spread; {one.bias_limit:.3g} is allowed"
    return f"The estimate is too {way} on average, by {size}."


def _against_limit(one: ParameterResult) -> str:
    assert one.width_limit
    failed = ", with failed fits as too wide" if one.counts.get("failed") else ""
    if "rel" in one.width_limit:
        found, allowed = f"{100 * one.relative_half_width:.3g}%", level(one.width_limit["rel"])
    else:
        found, allowed = number(one.half_width), number(one.width_limit["abs"])
    return f"{found} to each side (the median{failed}); {allowed} is allowed"


def _change(failed: FailedRow) -> str:
    return what_moved(failed.row, failed.result)


def _change_ruled_out(found: RuledOut, result: CheckResult) -> str:
    coverage = f"a change in coverage of {200 * result.tol:.3g} points, " if result.tol else ""
    return (
        f"{coverage}widths that double or halve or estimates that move by 3 sd in {100 * (found.high or 0):.3g}% of "
        "the runs, and widths that change by 5% or estimates that move by 0.1 sd, one way, in 30%"
    )


def _change_in_tails(failed: FailedRow) -> str:
    misses = (failed.fault.misses or {}).items()
    said = ", and ".join(f"{tail} {failed.truth} {percent(old)} -> {percent(new)}" for tail, (old, new) in misses)
    return f"The misses of {failed.row.name} changed: {said}."


def _scatter_reason(failed: FailedRow) -> str:
    return (
        f"The well's own years refute the stated interval: their estimates differ {failed.row.well.scatter:.1f} times "
        "as much as it allows for, which is beyond chance."
    )


SENTENCES = {
    "scatter": Sentences(lambda failed: f"{failed.row.name}: {_scatter_reason(failed)}", _scatter_reason),
    "failed fits": Sentences(_failed_fits_finding, _failed_fits_reason),
    "coverage": Sentences(_coverage_finding, _coverage_reason, _coverage_ruled_out),
    "ends": Sentences(
        lambda failed: f"{failed.row.name}: {_far_end(failed)}",
        lambda failed: f"The interval is too wide: {_far_end(failed)}",
    ),
    "tails": Sentences(
        lambda failed: f"{failed.row.name}: the intervals lie {_tail_shares(failed)}",
        lambda failed: f"The misses are not as they should be: the interval lies {_tail_shares(failed)}",
        _tails_ruled_out,
    ),
    "bias": Sentences(_bias_finding, _bias_reason, lambda found, _: f"a bias of {found.high:.2g} sd"),
    "width": Sentences(
        lambda failed: f"{failed.row.name}: the intervals reach {_against_limit(failed.row)}.",
        lambda failed: f"The interval is not precise enough: it reaches {_against_limit(failed.row)}.",
        lambda found, _: f"a half-width over its limit in {level(found.high or 0)} of the runs",
    ),
    "change": Sentences(_change, _change, _change_ruled_out),
    "change in tails": Sentences(
        _change_in_tails,
        _change_in_tails,
        lambda found, _: f"a change of {100 * (found.high or 0):.3g} points in the misses on one side",
    ),
}
