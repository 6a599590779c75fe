"""How long a check may run, and which checks are refused because they could never pass."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...limits import MOST_RUNS
from ...stats import design
from ...stats.sides import Side
from ...values import CalibError
from ..settings import Settings


class Needs(NamedTuple):
    """What one gate asks of the length of a check.

    `counted` are its counting rules, each as sides with their false-alarm risk; `cap` is enough for its other rules.
    `end` is where it has nothing more to compare with.
    """

    counted: frozenset[tuple[design.Sides, float]] = frozenset()
    cap: int = 0
    end: int | None = None


def cap_for(settings: Settings, needs: list[Needs]) -> int:
    """Find the runs from which the allowed ranges alone decide, for all gates together."""
    least = max(one.cap for one in needs)
    if settings.runs and least > design.LARGEST_CAP:
        return least
    return design.count_cap(frozenset().union(*(one.counted for one in needs)), settings.beta, least)


def is_affordable(settings: Settings, needed: float, what: str, remedy: str) -> bool:
    """Tell whether `needed` runs are within the limit. If not, refuse, unless the user's own count is enough."""
    if needed <= design.LARGEST_CAP:
        return True
    if settings.runs and settings.runs >= needed:
        return False
    own_count = f", or ask for runs={2 * math.ceil(needed)}" if 2 * needed < MOST_RUNS else ""
    runs = f"about {needed:,.0f}" if needed < 1e9 else "over a billion"
    raise CalibError(
        f"Judging {what} would take {runs} runs; the limit is {design.LARGEST_CAP:,}. {remedy}{own_count}."
    )


def fewest_counted(settings: Settings, sides: Iterable[Side]) -> int:
    """Count the fewest runs with which these sides could pass.

    It is 0 where it does not matter: without a fixed count, or where `is_affordable` has demanded far more.
    """
    sides = tuple(sides)
    if not settings.runs or design.rough_cap(sides, settings.alpha, settings.beta) > design.LARGEST_CAP:
        return 0
    return design.least_runs(sides, settings.beta)


def refuse_too_few(settings: Settings, least: int) -> None:
    if settings.runs and settings.runs < least:
        keyword = "saved_runs=" if settings.runs == settings.saved_runs and settings.baseline else "runs="
        options = " or ".join(dict.fromkeys([keyword, settings.spelling.runs]))
        raise CalibError(
            f"{settings.runs} runs could never pass this check: the least that could is {least}, and most checks need "
            f"several times that. Raise {options}, or leave it out to run as few as needed."
        )
