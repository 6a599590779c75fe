"""In words: how one column differs from its baseline."""

import math

from ..engine.result import CheckResult, ParameterResult
from ..limits import MOVE_JUMP
from ..text import percent
from ..values import Change

LOOKS = {"better": "looks better", "worse": "looks worse", "neither": "looks neither better nor worse"}


def versions_in_words(version_changes: dict[str, list[str]]) -> str:
    changes = ", ".join(f"{name} {old} -> {new}" for name, (old, new) in version_changes.items())
    return f"Versions that differ: {changes}." if changes else "The package versions are those of the baseline."


def what_moved(one: ParameterResult, result: CheckResult) -> str:
    change, stored = one.change, result.baseline.runs if result.baseline else 0
    assert change
    if math.isnan(one.coverage):
        coverage = ""
    elif result.runs < stored and not math.isnan(change.projected_coverage):
        before, after = (percent(share, 0) for share in change.coverages(one.coverage))
        coverage = f"coverage {before} -> about {after} on the same data, over all {stored} stored runs"
    else:
        before, after = percent(change.coverage_before, 0), percent(one.coverage, 0)
        coverage = f"coverage {before} -> {after} on the same data, over {result.runs} runs"
    return sentence(one.name, moves(one.name, one.failing, change, one.counts["failed"]), coverage)


def sentence(name: str, parts: list[str], coverage: str) -> str:
    text = "; ".join(filter(None, [*(parts or [f"{name} changed"]), coverage]))
    return f"{text[0].upper()}{text[1:]}." if parts else f"{text}."


def moves(name: str, failing: list[str], change: Change, failed: int) -> list[str]:
    """Word each of the `failing` aspects, other than the coverage. `failed` is the count of failed fits now."""
    parts = []
    if "failures" in failing:
        parts.append(f"the failed fits of {name} went from {change.failed_before} to {failed}")
    if "width" in failing:
        ratio = change.width_ratio
        if max(change.wider, change.narrower) < 0.5:
            more, share = ("wider", change.wider) if change.wider > change.narrower else ("narrower", change.narrower)
            parts.append(f"the intervals of {name} are {more} in {share:.0%} of the runs")
        elif 0.5 < ratio < 2:
            parts.append(f"the intervals of {name} are {abs(ratio - 1):.0%} {'wider' if ratio > 1 else 'narrower'}")
        elif ratio == 0 or math.isinf(ratio):
            parts.append(f"the intervals of {name} {'have' if ratio == 0 else 'had'} no width")
        else:
            times = max(ratio, 1 / ratio)
            parts.append(
                f"the intervals of {name} are {float(f'{times:.2g}'):g} times {'wider' if ratio > 1 else 'narrower'}"
            )
    scattered = "width scatter" in failing and "width" not in failing
    jumped = "width jumps" in failing or (scattered and change.much_wider + change.much_narrower > 0.05)
    if jumped and not ("width" in failing and _is_one_way(change)):
        shares = _shares(
            {"about twice as wide or more": change.much_wider, "about half as wide or less": change.much_narrower}
        )
        parts.append(f"the intervals of {name} are {shares}")
    elif scattered:
        parts.append(f"the intervals of {name} are {_shares({'wider': change.wider, 'narrower': change.narrower})}")
    if "estimate jumps" in failing:
        parts.append(
            f"the estimates of {name} moved by over {MOVE_JUMP:g} standard deviations in "
            f"{change.jumped:.0%} of the runs"
        )
    if "estimate" in failing:
        parts.append(f"the estimates of {name} moved by {change.shift:+.2f} standard deviations")
    if "distance" in failing and not math.isnan(change.error_ratio):
        parts.append(f"the errors of {name} are {change.error_ratio:.2f} times as large")
    return parts


def _is_one_way(change: Change) -> bool:
    """Tell whether the median ratio of the widths says it all."""
    return max(change.much_wider, change.much_narrower) > 0.5 and min(change.much_wider, change.much_narrower) < 0.05


def _shares(shares: dict[str, float]) -> str:
    return " and ".join(f"{how} in {share:.0%}" for how, share in shares.items() if share) + " of the runs"
