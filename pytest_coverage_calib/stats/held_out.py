"""Is the share of real heads inside a prediction interval what its level promises?"""

from typing import Literal, NamedTuple

import numpy as np

from ..values import Array, Verdict
from .autoregression import estimate_alpha
from .intervals import half_width
from .memory import memory_of
from .sides import Allowed
from .simulated_shares import Noise, simulated_shares

FALSE_ALARM = 0.01
FALSE_PASS = 0.01
TOO_WIDE = 3
_TOLERANCE = 0.03
# Whatever the memory, over half of the heads lie this far out in at most twice this share of records (Markov).
_FAR = half_width(1 - 0.00025)
_FEWEST_FAR = 8
_HARDLY_ANY = 0.05
_WIDEST_COUNTED = 10  # So that one spike in a band does not decide.
# In decay times. A right band misses nearly all of a record this long about 1 time in 100, and of a longer one less.
_SHORTEST_TO_MISS = 0.25

type Finding = Literal[
    "holds", "too few", "too many", "far off", "hardly any", "partly wide", "maybe poor", "maybe wide"
]
_VERDICTS: dict[Finding, Verdict] = {"holds": "pass", "maybe poor": "undecided", "maybe wide": "undecided"}


class Calibration(NamedTuple):
    """The residuals of the fit that made the band, at times before those of the heads."""

    days: Array
    residuals: Array


class Share(NamedTuple):
    """The share of heads that the band holds in one stretch. A pass needs more than `needed`."""

    finding: Finding
    coverage: float
    heads: int
    plausible: tuple[float, float]
    needed: float

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS.get(self.finding, "fail")


class Judgement(NamedTuple):
    whole: Share
    seasons: list[Share]
    alpha: float
    too_wide: float
    """The band's width over that which would hold its level of the heads, if it were centred on them."""

    @property
    def verdict(self) -> Verdict:
        return "fail" if any(season.verdict == "fail" for season in self.seasons) else self.whole.verdict


def judge(
    days: Array,
    heads: Array,
    limits: Array,
    seasons: Array,
    level: float,
    floor: float,
    calibration: Calibration | None = None,
) -> Judgement:
    """Compare the share of heads inside the band with that of simulated records at the same times.

    `limits` has two columns, with NaN where the band lacks a head, and `seasons` a column of booleans for each season.
    All stretches together keep the risk of a false alarm. A pass rules out that the band holds `floor` or less.
    """
    low, high = limits.T
    z = half_width(level)
    present, hits = ~np.isnan(low + high), (low <= heads) & (heads <= high)
    sizes = (high - low) / (2 * z)
    with np.errstate(all="ignore"):
        errors = np.clip(np.nan_to_num((heads - (low + high) / 2) / sizes), -1e6, 1e6)
    stretches, span = np.column_stack([np.ones(len(days), bool), seasons]), days[-1] - days[0]
    if calibration is None:
        groups = seasons if seasons.size else stretches
        memory = memory_of(days[present], errors[present], groups[present], z / half_width(floor))
        right, poor = Noise(memory.right), Noise(memory.poor)
        far = np.abs(errors) > max(_FAR, z)
    else:
        right = poor = _noise_of(calibration, sizes[present])
        days = np.concatenate([calibration.days, days])
        # The band's size is an estimate, so the bound fails; nor can the later errors excuse themselves here.
        far = np.zeros(len(heads), bool)
    half_widths = z, half_width(floor)
    if_right = simulated_shares(days, stretches, right, half_widths)[0]
    if_slow, at_floor = simulated_shares(days, stretches, poor, half_widths)
    allowed = Allowed.around(level, _TOLERANCE)
    ranges = _plausible(if_right, allowed)
    needed = np.quantile(at_floor, 1 - FALSE_PASS, axis=1, method="higher")
    # A band that is TOO_WIDE has in one part what a right one has in all: its middle, or wherever the heads keep.
    scatter = np.abs(errors - np.median(errors[present]))
    middle, bunched = np.abs(errors) <= z / TOO_WIDE, (scatter <= z / TOO_WIDE) | ~present
    least_if_wide = np.quantile(if_slow, FALSE_PASS, axis=1, method="lower")
    is_long = span >= _SHORTEST_TO_MISS * right.alpha
    # A right band's mean variance is at most that of the heads. This sees a band that is wide only part of the time.
    with np.errstate(all="ignore"):
        over_the_heads = float(np.sqrt(np.mean(np.fmin(sizes[present] / heads.std(), _WIDEST_COUNTED) ** 2)))

    def share(column: int) -> Share:
        chosen = stretches[:, column]
        count, coverage = int(chosen.sum()), float(hits[chosen].mean())
        # Heads that the band lacks count against it on both sides: as misses they would hide that it is too wide.
        at_most = float((hits | ~present)[chosen].mean())
        least, most = ranges[column].tolist()
        in_one_part = max(middle[chosen].mean(), bunched[chosen].mean())
        finding: Finding = "holds"
        if coverage < least:
            finding = "too few"
        elif count >= _FEWEST_FAR and far[chosen].mean() > 0.5:
            finding = "far off"
        elif not column and count >= _FEWEST_FAR and coverage < _HARDLY_ANY * level and is_long:
            finding = "hardly any"
        elif at_most > most:
            finding = "too many"
        elif at_most > allowed.high and in_one_part >= least_if_wide[column]:
            finding = "maybe wide"
        elif coverage <= needed[column]:
            finding = "maybe poor"
        elif in_one_part >= max(allowed.low, least_if_wide[column]):  # One end does all the missing.
            finding = "maybe wide"
        elif not column and over_the_heads > TOO_WIDE:
            finding = "partly wide"
        return Share(finding, coverage, count, (least, most), float(needed[column]))

    whole, *parts = map(share, range(stretches.shape[1]))
    reach = float(np.quantile(scatter[present], level))
    return Judgement(whole, parts, right.alpha, z / reach if reach else np.nan)


def _noise_of(calibration: Calibration, sizes: Array) -> Noise:
    days, residuals = calibration
    span = float(days[-1] - days[0])
    # Around their own mean, residuals seem to forget faster than they do: by 4 / span, for a slow AR(1).
    alpha = 1 / max(1 / estimate_alpha(days, residuals - residuals.mean()) - 4 / span, 1 / span)
    # What the interval has beyond the noise is parameter error, which all later heads share.
    with np.errstate(all="ignore"):
        excess = np.nan_to_num(sizes**2 / residuals.var() - 1, posinf=0)
    # The decay time is itself an estimate, from about this many independent periods.
    periods = min(span / (2 * alpha), len(days))
    return Noise(alpha, min(1.0, float(periods**-0.5)), len(days), float(np.sqrt(max(np.mean(excess), 0))))


def _plausible(shares: Array, allowed: Allowed) -> Array:
    """A range for each stretch, such that a right band leaves any of them only at the risk of a false alarm."""
    ordered, records = np.sort(shares, axis=1), shares.shape[1]
    rows = np.arange(len(shares))
    # The seasons together get as much of the risk as the whole.
    parts = np.where(rows, len(shares) - 1, 1)
    for tail in range(int(records * FALSE_ALARM / 2), -1, -1):
        low = np.minimum(ordered[rows, tail // parts], allowed.low)
        high = np.maximum(ordered[rows, -1 - tail // parts], allowed.high)
        if ((shares < low[:, None]) | (shares > high[:, None])).any(axis=0).mean() <= FALSE_ALARM:
            break
    return np.column_stack([low, high])
