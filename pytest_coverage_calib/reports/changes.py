"""In words: how one column differs from its baseline."""

import math

from ..engine.result import CheckResult, ParameterResult
from ..stats import paired
from ..text import percent
from ..values import Change


def what_moved(one: ParameterResult, result: CheckResult) -> str:
    change = one.change
    assert change
    parts = []
    if "failures" in one.failing:
        parts.append(f"the failed fits of {one.name} went from {change.failed_before} to {one.counts['failed']}")
    if "width" in one.failing:
        ratio = change.width_ratio
        if max(change.wider, change.narrower) < 0.5:
            more, share = ("wider", change.wider) if change.wider > change.narrower else ("narrower", change.narrower)
            parts.append(f"the intervals of {one.name} are {more} in {share:.0%} of the runs")
        elif 0.5 < ratio < 2:
            parts.append(f"the intervals of {one.name} are {abs(ratio - 1):.0%} {'wider' if ratio > 1 else 'narrower'}")
        elif ratio == 0 or math.isinf(ratio):
            parts.append(f"the intervals of {one.name} {'have' if ratio == 0 else 'had'} no width")
        else:
            times = max(ratio, 1 / ratio)
            parts.append(
                f"the intervals of {one.name} are {float(f'{times:.2g}'):g} times "
                f"{'wider' if ratio > 1 else 'narrower'}"
            )
    scattered = "width scatter" in one.failing and "width" not in one.failing
    jumped = "width jumps" in one.failing or (scattered and change.much_wider + change.much_narrower > 0.05)
    if jumped and not ("width" in one.failing and _is_one_way(change)):
        shares = _shares(
            {"about twice as wide or more": change.much_wider, "about half as wide or less": change.much_narrower}
        )
        parts.append(f"the intervals of {one.name} are {shares}")
    elif scattered:
        parts.append(f"the intervals of {one.name} are {_shares({'wider': change.wider, 'narrower': change.narrower})}")
    if "estimate jumps" in one.failing:
        parts.append(
            f"the estimates of {one.name} moved by over {paired.MOVE_JUMP:g} standard deviations in "
            f"{change.jumped:.0%} of the runs"
        )
    if "estimate" in one.failing:
        parts.append(f"the estimates of {one.name} moved by {change.shift:+.2f} standard deviations")
    if "distance" in one.failing and not math.isnan(change.error_ratio):
        parts.append(f"the errors of {one.name} are {change.error_ratio:.2f} times as large")
    text = "; ".join(parts) or f"{one.name} changed"
    if not math.isnan(one.coverage):
        text += f"; coverage {percent(change.coverage_before, 0)} -> {percent(one.coverage, 0)} on the same data"
    if result.baseline and result.runs < result.baseline.runs and not math.isnan(change.projected_coverage):
        text += f" (about {percent(change.projected_coverage, 0)} over all {result.baseline.runs} stored runs)"
    return text[0].upper() + text[1:] + "." if parts else text + "."


def _is_one_way(change: Change) -> bool:
    """Tell whether the median ratio of the widths says it all."""
    return max(change.much_wider, change.much_narrower) > 0.5 and min(change.much_wider, change.much_narrower) < 0.05


def _shares(shares: dict[str, float]) -> str:
    return " and ".join(f"{how} in {share:.0%}" for how, share in shares.items() if share) + " of the runs"
