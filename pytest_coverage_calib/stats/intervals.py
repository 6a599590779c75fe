"""Intervals: those that fits claim, and the one that we give for their coverage."""

import math
from functools import lru_cache

from scipy import special

_PRIOR_WEIGHT = 3


@lru_cache(maxsize=1024)
def half_width(level: float, df: float | None = None) -> float:
    """Half the width of a central interval, in standard errors."""
    upper = (1 + level) / 2
    return float(special.ndtri(upper) if df is None or math.isinf(df) else special.stdtrit(df, upper))


def chance_of_at_least(events: float, runs: int, rate: float) -> float:
    """The upper tail of the binomial distribution, also between whole counts."""
    return float(special.betainc(events, runs - events + 1, rate))


def coverage_interval(hits: float, runs: int, target: float, confidence: float = 0.95) -> tuple[float, float]:
    """An interval for the coverage that holds however the number of runs was chosen.

    It is Robbins' beta-binomial confidence sequence. Hits may be fractions, as for bands, for which it is
    conservative. The target only tunes where it is narrowest.
    """
    misses = runs - hits
    prior = 0.5 + _PRIOR_WEIGHT * target, 0.5 + _PRIOR_WEIGHT * (1 - target)
    mixture = special.betaln(prior[0] + hits, prior[1] + misses) - special.betaln(*prior)
    least = float(mixture) + math.log(1 - confidence)

    def end(rejected: float) -> float:
        kept = hits / runs
        if kept == rejected:
            return rejected
        for _ in range(36):
            middle = (kept + rejected) / 2
            if 0 < middle < 1 and hits * math.log(middle) + misses * math.log1p(-middle) > least:
                kept = middle
            else:
                rejected = middle
        return rejected

    return end(0.0), end(1.0)
