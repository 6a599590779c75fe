"""How long a band's errors stay correlated, from the very heads that judge it.

A wrong band's errors can look like a long memory, which would excuse anything. So the memory is estimated under each
claim in turn: errors of a known size that change fast cannot be slow ones, however far off they are.
"""

from typing import NamedTuple

import numpy as np

from ..values import Array

_RATIO = 1.15  # Between the decay times that are tried.
_CRITICAL = 5.4  # The rise in deviance at a one-sided 99% limit.
_BLOCK = 4
_FEWEST_BLOCKS = 16
_OUTLIER = 6  # Median absolute deviations: four standard deviations of Gaussian errors.


class Memory(NamedTuple):
    """Decay times in days: if the band is right, and if it is as poor as the floor."""

    right: float
    poor: float


class _Likelihood:
    """The restricted likelihood of AR(1) errors around a mean for each season, so that bias is not read as memory."""

    def __init__(self, alphas: Array, days: Array, series: Array, seasons: Array) -> None:
        columns = np.column_stack([seasons, series])
        now, before = columns[1:], columns[:-1]
        # Records have few distinct steps, so the products are summed for each step before any decay time is tried.
        steps, which = np.unique(np.diff(days), return_inverse=True)
        left = np.exp(-steps / alphas[:, None])
        fresh = -np.expm1(-2 * steps / alphas[:, None])
        change = now - before
        products = np.outer(columns[0], columns[0])
        for weight, first, second in (
            (1 / fresh, change, change),
            ((1 - left) / fresh, change, before),
            ((1 - left) / fresh, before, change),
            ((1 - left) ** 2 / fresh, before, before),
        ):
            sums = np.array([[np.bincount(which, a * b) for b in second.T] for a in first.T])
            products = products + np.einsum("as,ijs->aij", weight, sums)
        design, cross = products[:, :-1, :-1], products[:, :-1, -1]
        explained = (cross * np.linalg.solve(design, cross[..., None])[..., 0]).sum(axis=1)
        self._alphas = alphas
        self._squares = np.maximum(products[:, -1, -1] - explained, 1e-12)
        self._volume = np.log(fresh) @ np.bincount(which) + np.linalg.slogdet(design)[1]
        any_size = self._volume + (len(days) - seasons.shape[1]) * np.log(self._squares)
        self.best = float(alphas[any_size.argmin()])
        self.shortest, self.longest = alphas[any_size <= any_size.min() + _CRITICAL][[0, -1]].tolist()

    def given(self, size: float) -> float:
        """The likeliest decay time of errors with this standard deviation."""
        return float(self._alphas[(self._volume + self._squares / size**2).argmin()])


def memory_of(days: Array, errors: Array, seasons: Array, poor_size: float) -> Memory:
    """Estimate decay times from `errors`, of sd 1 if the band is right. `seasons` has a boolean column for each."""
    if len(days) < 2:
        return Memory(np.inf, np.inf)
    ends = np.log([np.median(np.diff(days)) / 10, 10 * (days[-1] - days[0])]) / np.log(_RATIO)
    alphas = _RATIO ** np.arange(np.floor(ends[0]), ends[1])
    if len(days) < _FEWEST_BLOCKS * _BLOCK:
        seasons = np.ones((len(days), 1))
    seasons = seasons[:, seasons.any(axis=0)].astype(float)
    # A few spikes would hide the memory of all the rest.
    errors = errors - np.median(errors)
    most = _OUTLIER * np.median(np.abs(errors)) or np.inf
    errors = np.clip(errors, -most, most)
    found = _Likelihood(alphas, days, errors, seasons)
    right = min(found.given(1), found.longest)
    poor = max(min(found.given(poor_size), found.longest), found.best)
    # So would reading noise on top of a slow error. Means of ever more heads bring that out.
    while (blocks := len(days) // _BLOCK) >= _FEWEST_BLOCKS:
        days, errors, seasons = (
            values[: blocks * _BLOCK].reshape(blocks, _BLOCK, *values.shape[1:]).mean(axis=1)
            for values in (days, errors, seasons)
        )
        independent = np.linalg.matrix_rank(seasons) == seasons.shape[1]
        found = _Likelihood(alphas, days, errors, seasons if independent else np.ones((blocks, 1)))
        right, poor = max(right, min(found.given(1), found.shortest)), max(poor, found.shortest)
    return Memory(right, max(right, poor))
