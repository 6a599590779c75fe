"""How long a check may run, and which checks are refused because they could never pass."""

import math
from collections.abc import Iterable, Sequence

from ..stats import bias, design, paired
from ..stats.rules import BettingRule, thresholds
from ..stats.sides import FAILED_FITS, Band, Side
from ..values import CalibError
from .settings import MOST_RUNS, Settings

BAND_STAKES = (0.01, 0.05, 0.2, 0.5, 0.95)


def alarm_for_each(settings: Settings, judged: int) -> float:
    """Half of the false-alarm risk is for coverage, and half for bias."""
    return settings.alpha / 2 / max(judged, 1)


def failure_alarm(settings: Settings) -> float:
    return settings.alpha / 2


def cap(
    settings: Settings,
    alarm: float,
    counted: Iterable[Band] = (),
    averaged: Iterable[Band] = (),
    bias_limits: Iterable[float] = (),
) -> int:
    """The runs from which the allowed ranges alone decide, for parameters, bands and bias together."""
    designs: set[tuple[design.Sides, float]] = {((FAILED_FITS,), failure_alarm(settings))}
    least = 0
    for band in set(counted):
        sides = tuple(band.sides.values())
        if _is_affordable(settings, design.rough_cap(sides, alarm, settings.beta), band):
            designs.add((sides, alarm))
        else:
            least = max(least, design.bounded_cap(sides, alarm, settings.beta))
    for band in set(averaged):
        least = max(least, design.bounded_cap(band.sides.values(), alarm, settings.beta))
        _is_affordable(settings, design.rough_cap(band.sides.values(), alarm, settings.beta), band)
    for limit in set(bias_limits):
        # With a fixed count, the last look at the bias keeps both risks by itself.
        if _is_affordable(settings, bias.rough_bias_cap(limit, alarm, settings.beta), limit) and not settings.runs:
            least = max(least, bias.bias_cap(limit, alarm, settings.beta))
    if settings.runs and least > design.LARGEST_CAP:
        return least
    return design.count_cap(frozenset(designs), settings.beta, least)


def _is_affordable(settings: Settings, needed: float, limit: Band | float) -> bool:
    """False if only the user's own count makes it possible."""
    if needed <= design.LARGEST_CAP:
        return True
    if settings.runs and settings.runs >= needed:
        return False
    if isinstance(limit, Band):
        what, remedy = f"coverage within {limit.low:g} to {limit.high:g}", "Widen tol= or the expect= range"
    else:
        what, remedy = f"a bias of {limit:.2g} standard deviations", "Allow more with bias="
    own_count = f", or ask for runs={2 * math.ceil(needed)}" if 2 * needed < MOST_RUNS else ""
    runs = f"about {needed:,.0f}" if needed < 1e9 else "over a billion"
    raise CalibError(
        f"Judging {what} would take {runs} runs; the limit is {design.LARGEST_CAP:,}. {remedy}{own_count}."
    )


def least_for_counts(settings: Settings, sides: Sequence[Side]) -> int:
    if design.rough_cap(sides, settings.alpha, settings.beta) > design.LARGEST_CAP:
        return 0  # `cap` has demanded far more.
    return design.least_runs(tuple(sides), settings.beta)


def least_for_bands(settings: Settings, sides: Sequence[Side]) -> int:
    return BettingRule(sides, *thresholds(settings.alpha, settings.beta), BAND_STAKES).runs_to_settle(
        design.LARGEST_CAP
    )


def least_for_baseline(settings: Settings) -> int:
    sides = [paired.side(paired.jump_margin(settings.tol))]
    return BettingRule(sides, 0, -math.log(settings.beta), paired.STAKES).runs_to_settle(design.LARGEST_CAP)


def refuse_too_few(settings: Settings, runs: int, needed: Iterable[int]) -> None:
    least = max([least_for_counts(settings, [FAILED_FITS]), *needed])
    if runs < least:
        raise CalibError(
            f"{runs} runs could never pass this check: the least that could is {least}, and most checks need "
            "several times that. Raise runs= or --calib-runs, or leave it out to run as few as needed."
        )


def refuse_before_first_fit(settings: Settings) -> None:
    """What can be told without knowing the parameters."""
    bands = [Band.expected(*ends, settings.target) for ends in settings.expect.values()]
    bands = [band for band in (*bands, settings.default_band) if band and band.sides]
    limits = [settings.bias] if isinstance(settings.bias, float) else []
    if not bands and settings.bias is None:
        raise CalibError("Nothing is left to judge: tol=None and bias=None. Give one of them a value.")
    for band in bands:
        _is_affordable(
            settings, design.rough_cap(band.sides.values(), alarm_for_each(settings, 1), settings.beta), band
        )
    for limit in limits:
        _is_affordable(settings, bias.rough_bias_cap(limit, alarm_for_each(settings, 1), settings.beta), limit)
    if settings.runs:
        easiest = min((least_for_counts(settings, list(band.sides.values())) for band in bands), default=0)
        refuse_too_few(settings, settings.runs, [easiest, *(bias.least_bias_runs(x, settings.beta) for x in limits)])
