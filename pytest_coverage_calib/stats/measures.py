"""Performance measures and their Monte Carlo errors, after Morris, White & Crowther (2019)."""

import math

import numpy as np

from ..values import Array
from .intervals import half_width
from .scale import mean_and_sd, unit_of

COLLAPSED = 0.1
_LEAST_BEYOND_QUANTILE = 4


def performance(error: Array, stderr: Array, below: Array, above: Array) -> dict[str, tuple[float, float]]:
    """Each measure with its Monte Carlo error. `below` and `above` are the interval's ends minus the truth."""
    size = len(error)
    if size < 2:
        return {}
    with np.errstate(all="ignore"):
        bias, empirical = map(np.float64, mean_and_sd(error))
        unit = unit_of(error)
        mse, mse_error = (value * unit * unit for value in _mean((error / unit) ** 2))
        unit = unit_of(stderr)
        variance, variance_error = _mean((stderr / unit) ** 2)
        model, model_error = np.sqrt(variance) * unit, variance_error / (2 * np.sqrt(variance)) * unit
        ratio = model / empirical
        measures = {
            "bias": (bias, empirical / math.sqrt(size)),
            "empirical_se": (empirical, empirical / math.sqrt(2 * (size - 1))),
            "model_se": (model, model_error),
            "model_se_error_percent": (
                100 * (ratio - 1),
                100 * ratio * np.sqrt((model_error / model) ** 2 + 1 / (2 * (size - 1))),
            ),
            "mse": (mse, mse_error),
            "coverage": _share((below <= 0) & (above >= 0)),
            "bias_eliminated_coverage": _share((below <= bias) & (above >= bias)),
        }
    return {name: (float(value), float(error)) for name, (value, error) in measures.items()}


def band_performance(covered: Array) -> dict[str, tuple[float, float]]:
    if len(covered) < 2:
        return {}
    mean, error = _mean(covered)
    return {"coverage": (float(mean), float(error))}


def median_interval(values: Array) -> list[float]:
    """The order statistics three standard errors to each side of the median, which need no distribution."""
    reach = min(1.5 / math.sqrt(len(values)), 0.5)
    return [float(end) for end in np.quantile(values, [0.5 - reach, 0.5 + reach], method="inverted_cdf")]


def _mean(values: Array) -> tuple[np.float64, np.float64]:
    return values.mean(), values.std(ddof=1) / math.sqrt(len(values))


def _share(events: Array) -> tuple[float, float]:
    share = float(events.mean())
    return share, math.sqrt(share * (1 - share) / len(events))


def stretch_to_cover(below: Array, above: Array) -> Array:
    """By what factor each interval must be scaled about its middle to just reach the truth."""
    offset = np.abs(below + above)
    with np.errstate(all="ignore"):
        return np.where(offset == 0, 0.0, offset / (above - below))


def widening(below: Array, above: Array, target: float) -> float:
    """The factor that would bring the intervals to the target; under 1 if they are too wide."""
    factors = stretch_to_cover(below, above)
    if len(factors) * (1 - target) < _LEAST_BEYOND_QUANTILE:
        # The quantile would be little more than the largest value, so take the errors as normal.
        with np.errstate(over="ignore"):
            return half_width(target) * float(np.sqrt(np.mean(factors**2)))
    return float(np.quantile(factors, target, method="inverted_cdf"))


def normal_widening(coverage: float, target: float) -> float:
    """The factor that would bring intervals to the target, from their coverage alone, if the errors are normal."""
    return half_width(target) / half_width(coverage) if 0 < coverage < 1 else math.nan


def widening_by_errors(distances: Array, halves: Array, target: float) -> float:
    """Give that factor for a band that never misses, from the truth's distances to its middle and its half-widths."""
    with np.errstate(all="ignore"):
        ratios = distances / halves
    ratios = ratios[np.isfinite(ratios)]
    return half_width(target) * math.sqrt(math.pi / 2) * float(ratios.mean()) if ratios.size else math.nan


def implied_df(stderr: Array) -> float:
    """The degrees of freedom of standard errors that scatter as these do, if they come from normal residuals."""
    mean, sd = mean_and_sd((stderr / unit_of(stderr)) ** 2)
    return max(2 * (mean / sd) ** 2, 1.0) if sd else math.inf


def collapsed(stderr: Array) -> Array:
    """Standard errors that are zero, or under a tenth of the median."""
    return np.asarray((stderr < COLLAPSED * np.median(stderr)) | (stderr == 0))
