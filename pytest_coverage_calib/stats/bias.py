"""The bias rule: a few looks at the mean error, in standard deviations of the estimate.

With d = |mean|/sd, a limit L and a false-alarm risk a, a look fails if d > L + t/sqrt(n), where t is Student's upper
a/10 quantile. It settles if d <= L and a true bias of 2L would give so small a d with probability at most beta/5. Late
looks can only fail.

Before the last look, estimates that are all equal are measured in the standard error that they claim, because counts of
a rare event can be equal for a while.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ..values import Array
from .rules import FAIL, OK, OPEN
from .scale import mean_and_sd
from .spread import typical_spread

LOOKS = (50, 100, 200, 400)
# These can only fail. A check that lasts so long has a limit large enough that the looks above leave them the risk.
LATE_LOOKS = (800, 1600, 3200, 6400, 12800, 25600)
_SHARES = len(LOOKS) + 1
_CLIP = 10
_STUCK_ON_BOUND = 0.9


class Errors(NamedTuple):
    """Estimates minus truth. `far` marks those far from the rest, and `claimed` is the median standard error.

    Estimates that are `stuck` do not follow the data, so their spread is no evidence of a small bias.
    """

    size: int
    mean: float
    sd: float
    far: Array
    claimed: float = 0.0
    stuck: bool = False

    @property
    def bias(self) -> float:
        return in_sds(self.mean, self.sd)


def in_sds(value: float, sd: float) -> float:
    if sd == 0:
        return math.copysign(math.inf, value) if value else 0.0
    return value / sd


def measure_errors(
    errors: Array, stderr: Array | None = None, at_bound: Array | None = None, *, clip: bool = True
) -> Errors:
    """Summarise errors. `clip` pulls far ones in, or a few wrong optima would inflate the sd and hide a bias."""
    if len(errors) < 2:
        return Errors(len(errors), math.nan, math.nan, np.zeros(len(errors), dtype=bool))
    centre, farthest = float(np.median(errors)), _CLIP * typical_spread(errors, stderr, at_bound) or math.inf
    kept = np.clip(errors, centre - farthest, centre + farthest)
    mean, sd = mean_and_sd(kept if clip else errors)
    stuck = sd <= 1e-12 * abs(mean) or (at_bound is not None and at_bound.mean() >= _STUCK_ON_BOUND)
    claimed = 0.0 if stderr is None else float(np.median(stderr))
    return Errors(len(errors), mean, sd, kept != errors, claimed, bool(stuck))


def look(errors: Errors, limit: float, alarm: float, miss: float, *, last: bool, in_units: bool = False) -> int:
    """The status at one look; `limit` is in standard deviations, or `in_units` of the parameter.

    At the last look any bias over the limit fails if it is clearly not zero, which from `bias_cap`
    replicates on means that the limit alone decides.
    """
    if math.isnan(errors.bias):
        return OPEN
    size, off = errors.size, abs(errors.mean)
    # Estimates of a rare event can all be equal for a while, so until the end they get the spread that they claim.
    sd = max(errors.sd, errors.claimed) if errors.stuck and not last else errors.sd
    allowed = limit if in_units else limit * sd
    if off <= allowed:
        settles = not errors.stuck and _chance_of_missing(off / sd, allowed / sd, size) <= miss / _SHARES
        return OK if settles else OPEN
    margin = -float(special.stdtrit(size - 1, alarm / _SHARES / 2)) / math.sqrt(size)
    return FAIL if off > margin * sd + (0 if last else allowed) else OPEN


def _chance_of_missing(bias: float, limit: float, size: int) -> float:
    """How often twice the limit would look as small as `bias`."""
    root = math.sqrt(size)
    if (2 * limit - bias) * root > 12 or math.isinf(limit):  # Too far in the tail for the library.
        return 0.0
    return float(special.nctdtr(size - 1, 2 * limit * root, bias * root))


def rough_bias_cap(limit: float, alarm: float, miss: float) -> float:
    quantile = float(special.ndtri(min(alarm / _SHARES / 2, miss / _SHARES)))
    return (quantile / limit) ** 2 if limit > 1e-100 else math.inf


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
    return math.ceil(min(float(special.ndtri(miss / _SHARES)) / (-2 * limit), 1e9) ** 2)
