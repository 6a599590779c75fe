"""In words: how a model did on real heads that it was not fitted to. A pass never comes without what it rules out."""

from ..text import level, listed, percent, times
from ..values import HeldOut, Season


def share(held_out: HeldOut | Season) -> str:
    return percent(held_out.coverage)


def verdict(held_out: HeldOut) -> str:
    return "FAIL" if held_out.verdict == "fail" else held_out.verdict


def qualifier(held_out: HeldOut) -> str:
    """Say what a pass rules out, why there is no verdict, or where it fails."""
    if held_out.lacks:
        return held_out.lacks
    if held_out.too_wide and not held_out.seasons_at_fault:
        return f"{'about' if held_out.verdict == 'fail' else 'perhaps'} {times(held_out.too_wide)} too wide"
    if held_out.verdict == "undecided":
        return "record too short"
    if held_out.verdict == "pass":
        return f"rules out {level(held_out.rules_out)} or less"
    return f"in {listed(seasons)}" if (seasons := held_out.seasons_at_fault) else "the whole band"


def in_brief(held_out: HeldOut) -> str:
    if not share(held_out):
        return f"{'FAIL' if held_out.lacks else 'not tested'}. {held_out.message}"
    brief = ", ".join(filter(None, [f"{share(held_out)} inside the band", verdict(held_out), qualifier(held_out)]))
    explained = percent(max(held_out.explained, 0), 0)
    return f"{brief}. Explained variance {explained}." if explained else f"{brief}."


def in_full(held_out: HeldOut) -> str:
    seasons = [
        f"{name} {share(one)}" + (" (FAIL)" if one.verdict == "fail" else "")
        for name, one in held_out.stretches.items()
        if share(one)
    ]
    by_season = f" By season: {', '.join(seasons)}." if seasons else ""
    return f"Real heads, {held_out.verdict}: {held_out.message}{by_season}"
