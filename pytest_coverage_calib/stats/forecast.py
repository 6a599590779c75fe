"""A prediction band for heads that a fit has not seen: from how wrong it is on the years that are left out of it."""

import math
from collections.abc import Callable

import numpy as np

from ..values import Array
from .intervals import half_width

# Stands in for what the data cannot identify, which may then move by two units.
_RIDGE = 0.25
# These three were chosen on half of the real wells of docs/validation.md, and tested on the other half.
_OWN_SHAPE, _PARAMETER_ALLOWANCE, _DRIFT = 0.3, 2.0, 0.4


def drift_variance(days_outside: Array, record: float) -> Array:
    """Give the variance of a level that wanders off from either end of a record, in variances of the residuals."""
    return np.asarray(_DRIFT * np.abs(days_outside) / record)


def drift_of_mean(days_outside: Array, record: float) -> float:
    """Give the standard deviation of that level's mean over these times, which are negative before the record."""
    is_same_side = np.outer(days_outside, days_outside) > 0
    variances = drift_variance(days_outside, record)
    return math.sqrt(float(np.mean(np.minimum.outer(variances, variances) * is_same_side)))


class Forecaster:
    """Knows the errors of a fit, taken as linear with these `slopes`. `whiten` gives residuals of about 1."""

    def __init__(self, days: Array, residuals: Array, slopes: Array, whiten: Callable[[Array], Array]) -> None:
        self._days, self._slopes = days, slopes
        design, noise = whiten(slopes), whiten(residuals)
        self._information = design.T @ design + _RIDGE * np.eye(design.shape[1])
        noise = noise - design @ np.linalg.solve(self._information, design.T @ noise)
        part, errors = (days - days[0]) / (days[-1] - days[0] + 1), []
        # The two halves of the record, and then its middle half and the rest.
        for is_in in (part < 0.5, np.abs(part - 0.5) < 0.25):
            for out in (is_in, ~is_in):
                rest = self._information - design[out].T @ design[out]
                errors.append(residuals[out] + slopes[out] @ np.linalg.solve(rest, design[out].T @ noise[out]))
        self._errors = np.concatenate(errors)

    def arms(self, days: Array, slopes: Array, level: float) -> tuple[Array, Array]:
        """Find how far the band reaches below and above the simulation, on these days with these slopes."""
        size, normal = math.sqrt(float(np.mean(self._errors**2))), half_width(level)
        below, above = np.quantile(self._errors, [(1 - level) / 2, (1 + level) / 2])
        # The left-out errors have the usual error of the parameters already. Unusual stresses add to that.
        unusual = np.maximum(self._leverage(slopes) - self._leverage(self._slopes).mean(), 0)
        outside = days - np.clip(days, self._days[0], self._days[-1])
        drift = size**2 * drift_variance(outside, self._days[-1] - self._days[0])
        more = normal**2 * (_PARAMETER_ALLOWANCE**2 * unusual + drift)
        student = half_width(level, len(self._days) - slopes.shape[1]) / normal
        low, high = (_OWN_SHAPE * own + (1 - _OWN_SHAPE) * normal * size for own in (-below, above))
        return student * np.sqrt(low**2 + more), student * np.sqrt(high**2 + more)

    def _leverage(self, slopes: Array) -> Array:
        return np.asarray(np.einsum("ij,ji->i", slopes, np.linalg.solve(self._information, slopes.T)))
