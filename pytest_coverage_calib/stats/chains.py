"""The autocorrelation of a Markov chain, and how far the ranks of the truth among draws may stray by chance."""

from functools import lru_cache

import numpy as np
from scipy import special

from ..values import Array
from .scale import unit_of

RANK_POINTS = np.linspace(0, 1, 41)[1:-1]
_SIMULATIONS = 2000


def autocorrelation_time(draws: Array) -> float:
    """The steps for each independent draw, at least 1, from (step, chain), with the spread between chains in it."""
    steps = len(draws)
    scaled = (draws - draws.mean()) / unit_of(draws - draws.mean())
    power = np.abs(np.fft.rfft(scaled - scaled.mean(axis=0), 2 * steps, axis=0)) ** 2
    within = np.fft.irfft(power.mean(axis=1))[:steps] / steps
    if not (whole := float(np.mean(scaled**2))) > 0:
        return float(steps)
    pairs = (1 - (within[0] - within) / whole)[: steps - steps % 2].reshape(-1, 2).sum(axis=1)
    # Geyer's rule: sums of neighbours are positive and fall, so the rest is noise.
    return float(np.clip(2 * np.minimum.accumulate(np.maximum(pairs, 0)).sum() - 1, 1, steps))


@lru_cache(maxsize=4)
def rank_band(runs: int, level: float = 0.95) -> tuple[Array, Array]:
    """Limits for the empirical distribution of uniform ranks at `RANK_POINTS`, which hold at all points together.

    They are binomial limits at a pointwise level found by simulation, as in simulation-based calibration.
    """
    cells = np.diff([0, *RANK_POINTS, 1])
    counts = np.random.default_rng(0).multinomial(runs, cells, _SIMULATIONS).cumsum(axis=1)[:, :-1]
    tails = np.minimum(special.bdtr(counts, runs, RANK_POINTS), special.bdtrc(counts - 1, runs, RANK_POINTS))
    kept = counts[tails.min(axis=1) >= np.quantile(tails.min(axis=1), 1 - level)]
    return kept.min(axis=0) / runs, kept.max(axis=0) / runs
