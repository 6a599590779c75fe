"""The bias rule: a few looks at the mean error, in standard deviations of the estimate."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ..values import Array
from .rules import FAIL, OK, OPEN

LOOKS = (50, 100, 200, 400)
_SHARES = len(LOOKS) + 1
_CLIP = 10
_MAD_TO_SD = 1.4826


class Errors(NamedTuple):
    """Estimates minus truth, with far values pulled in so that a few wrong optima cannot hide a bias."""

    size: int
    mean: float
    sd: float
    clipped: Array

    @property
    def bias(self) -> float:
        return in_sds(self.mean, self.sd)


def in_sds(value: float, sd: float) -> float:
    if sd == 0:
        return math.copysign(math.inf, value) if value else 0.0
    return value / sd


def robust_sd(values: Array) -> float:
    return _MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def clip_errors(errors: Array) -> Errors:
    if len(errors) < 2:
        return Errors(len(errors), math.nan, math.nan, np.zeros(len(errors), dtype=bool))
    centre, reach = np.median(errors), _CLIP * robust_sd(errors) or math.inf
    kept = np.clip(errors, centre - reach, centre + reach)
    with np.errstate(all="ignore"):
        return Errors(len(errors), float(kept.mean()), float(kept.std(ddof=1)), kept != errors)


def look(errors: Errors, limit: float, alarm: float, miss: float, *, last: bool) -> int:
    """The status at one look; `limit` is in standard deviations.

    At the last look any bias over the limit fails if it is clearly not zero, which from `bias_cap`
    replicates on means that the limit alone decides.
    """
    size, bias = errors.size, abs(errors.bias)
    if math.isnan(bias):
        return OPEN
    if bias <= limit:
        return OK if _chance_of_missing(bias, limit, size) <= miss / _SHARES else OPEN
    margin = -float(special.stdtrit(size - 1, alarm / _SHARES / 2)) / math.sqrt(size)
    return FAIL if bias > margin + (0 if last else limit) else OPEN


def _chance_of_missing(bias: float, limit: float, size: int) -> float:
    """How often twice the limit would look as small as `bias`."""
    root = math.sqrt(size)
    if (2 * limit - bias) * root > 12 or math.isinf(limit):  # Too far in the tail for the library.
        return 0.0
    return float(special.nctdtr(size - 1, 2 * limit * root, bias * root))


def rough_bias_cap(limit: float, alarm: float, miss: float) -> float:
    quantile = float(special.ndtri(min(alarm / _SHARES / 2, miss / _SHARES)))
    return (quantile / limit) ** 2 if limit else math.inf


@lru_cache(maxsize=256)
def bias_cap(limit: float, alarm: float, miss: float) -> int:
    """The least number of replicates at which the limit alone keeps both risks."""
    size = max(int(rough_bias_cap(limit, alarm, miss)), LOOKS[0])
    while (
        2 * special.stdtr(size - 1, -limit * math.sqrt(size)) > alarm / _SHARES
        or _chance_of_missing(limit, limit, size) > miss / _SHARES
    ):
        size += 1
    return size


def least_bias_runs(limit: float, miss: float) -> int:
    """The fewest replicates with which a mean error of exactly zero settles."""
    return math.ceil((float(special.ndtri(miss / _SHARES)) / (2 * limit)) ** 2)
