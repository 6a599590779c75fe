"""Is the share of later heads inside a prediction interval what its level promises?"""

from typing import NamedTuple

import numpy as np

from ..values import Array, Verdict
from .autoregression import ar1_series, decay, estimate_alpha
from .intervals import half_width
from .sides import Allowed

FALSE_ALARM = 0.01
FALSE_PASS = 0.01
_SIMULATIONS = 4000
_BLOCK = 200
_TOLERANCE = 0.03


class Judgement(NamedTuple):
    verdict: Verdict
    coverage: float
    plausible: tuple[float, float]
    needed: float
    alpha: float


def judge(days: Array, residuals: Array, hits: Array, reach: Array, level: float, floor: float) -> Judgement:
    """Compare the share of hits with that of simulated records at the same times.

    `days` holds the times of the earlier `residuals`, then those of the later `hits`; `reach` is half the
    interval's width at each of those. A pass rules out that intervals hold `floor` or less.
    """
    earlier = len(residuals)
    alpha = estimate_alpha(days[:earlier], residuals - residuals.mean())
    # What the interval has beyond the noise is parameter error, which all later heads share.
    with np.errstate(all="ignore"):
        excess = np.nan_to_num((reach / half_width(level)) ** 2 / residuals.var() - 1, posinf=0)
    shared = float(np.sqrt(max(np.mean(excess), 0)))
    honest, poor = _simulated_shares(days, earlier, alpha, shared, (level, floor))
    low, high = np.quantile(honest, [FALSE_ALARM / 2, 1 - FALSE_ALARM / 2], method="nearest")
    allowed = Allowed.around(level, _TOLERANCE)
    plausible = min(float(low), allowed.low), max(float(high), allowed.high)
    needed = float(np.quantile(poor, 1 - FALSE_PASS, method="higher"))
    coverage = float(hits.mean())
    verdict: Verdict = "pass" if coverage > needed else "undecided"
    if not plausible[0] <= coverage <= plausible[1]:
        verdict = "fail"
    return Judgement(verdict, coverage, plausible, needed, alpha)


def _simulated_shares(days: Array, earlier: int, alpha: float, shared: float, levels: tuple[float, ...]) -> Array:
    """Shares of hits for each level, with the noise's mean and size estimated anew from each earlier part."""
    rng = np.random.default_rng(0)
    # The decay time is itself an estimate, from about this many independent stretches.
    stretches = min((days[earlier - 1] - days[0]) / (2 * alpha), earlier)
    alpha_error = min(1.0, float(np.sqrt(1 / stretches)))
    blocks = []
    for _ in range(_SIMULATIONS // _BLOCK):
        left = decay(days, alpha * np.exp(alpha_error * rng.standard_normal()))
        noise = ar1_series(left, rng.standard_normal((_BLOCK, len(days))).T)
        past = noise[:earlier]
        error = noise[earlier:] - past.mean(axis=0) + shared * past.std(axis=0) * rng.standard_normal(_BLOCK)
        size = np.abs(error) / (past.std(axis=0) * np.hypot(1, shared))
        blocks.append([(size <= half_width(level)).mean(axis=0) for level in levels])
    return np.concatenate(blocks, axis=1)
