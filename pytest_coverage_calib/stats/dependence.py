"""Whether the rows of a table depend on their neighbours, as the days of one series do."""

import numpy as np
from scipy import special

from ..values import Array

_LAGS = range(1, 11)
_LEAST_ROWS = 30
_LEAST_CORRELATION = 0.05


def is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def serial_correlation(values: Array, truth: Array, risk: float, least_share: float) -> tuple[int, float] | None:
    """The first lag with a plain correlation of ranks, and that correlation. Independent rows have one at `risk`.

    What changes smoothly along the table or with the truth is taken out first: a sweep, or a table sorted by some
    column, has that without any dependence. A little always remains, so a correlation must also amount to
    `least_share` of the variance that there was.
    """
    size = len(values)
    if size < _LEAST_ROWS:
        return None
    ranks = _ranks(values)
    smooth = np.hstack([np.vander(np.linspace(-1, 1, size), 4), np.vander(_ranks(truth), 4)])
    rest = ranks - smooth @ np.linalg.lstsq(smooth, ranks, rcond=None)[0]
    least = max(_LEAST_CORRELATION * (rest @ rest), least_share * (ranks @ ranks))
    quantile = -special.ndtri(risk / 2 / len(_LAGS))
    for lag in _LAGS:
        products = rest[lag:] * rest[:-lag]
        # Measured against the products' own size, which allows for a spread that varies along the table.
        if abs(total := products.sum()) > max(least, quantile * np.sqrt(products @ products)):
            return lag, float(total / (rest @ rest))
    return None


def _ranks(values: Array) -> Array:
    """Rank the values from -1 to 1; ties share their mean rank."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((2 * np.cumsum(counts) - counts)[position] / len(values) - 1)
