"""The spread of estimates, unmoved by a few far values and by a pile on a bound."""

import numpy as np

from ..values import Array

_MAD_TO_SD = 1.4826
_LEAST_PILE = 0.1


def robust_sd(values: Array) -> float:
    return _MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def typical_spread(errors: Array, stderr: Array | None = None, at_bound: Array | None = None) -> float:
    """The robust standard deviation; but a pile on a bound shrinks that, so then the others give the spread."""
    spread, piled = robust_sd(errors), _piled(errors, stderr)
    if at_bound is not None:
        piled |= at_bound
    if piled.all() or piled.sum() < max(3, _LEAST_PILE * len(errors)):
        return spread
    others = errors[~piled]
    of_others = _MAD_TO_SD * float(np.median(np.abs(others - np.median(errors))))
    if stderr is not None:
        # A tight cluster, many standard errors from the pile, did not merely leave the bound.
        of_others = min(of_others, max(3 * float(np.median(stderr[~piled])), robust_sd(others)) or of_others)
    return max(spread, of_others)


def _piled(errors: Array, stderr: Array | None) -> Array:
    """Mark the ties at either end: most fits do not say that they are on a bound."""
    low, high = float(errors.min()), float(errors.max())
    tie = 1e-6 * (high - low) if stderr is None else 1e-3 * min(float(np.median(stderr)), high - low)
    ends = [errors <= low + tie, errors >= high - tie]
    piles = [end for end in ends if end.sum() >= _LEAST_PILE * len(errors)]
    if len(piles) == 2 and (piles[0] | piles[1]).all():
        piles = [max(piles, key=np.count_nonzero)]
    return np.asarray(np.any([np.zeros(len(errors), dtype=bool), *piles], axis=0))
