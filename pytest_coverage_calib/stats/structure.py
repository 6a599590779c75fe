"""Finds what a model plainly leaves unexplained: most of the heads, their seasons, or a trend."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..values import Array
from .autoregression import ar1_innovations, decay

LEAST_EXPLAINED = 0.3
_YEAR = 365.25
# For each of the two patterns. One must also be large enough to matter: a long record shows the faintest.
_FALSE_ALARM, _LEAST_SHARE = 0.005, 0.1


class Structure(NamedTuple):
    """`explained` is a share of the heads' variance. The others are 0 unless the residuals have them beyond chance.

    `seasons` is the distance from the residuals' highest season to their lowest, and `trend` their rise in a year.
    """

    explained: float
    seasons: float
    trend: float

    @property
    def is_lacking(self) -> bool:
        return bool(self.explained < LEAST_EXPLAINED or self.seasons or self.trend)


def yearly_wave(days: Array) -> Array:
    return np.column_stack([np.cos(2 * np.pi * days / _YEAR), np.sin(2 * np.pi * days / _YEAR)])


def structure_of(days: Array, heads: Array, residuals: Array, weights: Array, alpha: float) -> Structure:
    """Look at the residuals, whose noise has the decay time `alpha`."""
    left, centred = decay(days, alpha), residuals - np.average(residuals, weights=weights**2)

    def size_of(pattern: Array) -> Array:
        """Fit a pattern's columns, if a score test that allows for unequal noise shows them."""
        pattern = pattern - np.average(pattern, axis=0, weights=weights**2)
        terms = ar1_innovations(left, pattern) * (weights**2 * ar1_innovations(left, centred))[:, None]
        score = float(terms.sum(axis=0) @ np.linalg.pinv(terms.T @ terms) @ terms.sum(axis=0))
        sizes = np.linalg.lstsq(pattern * weights[:, None], centred * weights)[0]
        matters = np.sum((weights * (pattern @ sizes)) ** 2) > _LEAST_SHARE * np.sum((weights * centred) ** 2)
        return np.asarray(sizes * (matters and special.chdtrc(pattern.shape[1], score) < _FALSE_ALARM))

    spread = float(np.cov(heads, aweights=weights**2))
    explained = 1 - float(np.cov(residuals, aweights=weights**2)) / spread if spread else 0.0
    seasons, (trend,) = 2 * np.linalg.norm(size_of(yearly_wave(days))), size_of(days[:, None] / _YEAR)
    return Structure(explained, float(seasons), float(trend))
