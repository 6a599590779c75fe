"""First-order recursions on irregular time steps. Times are in days."""

import math

import numpy as np
from scipy.linalg import lapack

from ..values import Array


def decay(days: Array, alpha: float) -> Array:
    """What is left of each previous value: 0 at the first time, and with the sign of `alpha`."""
    left = np.zeros(len(days))
    if alpha:
        # In place: for long series, fresh memory costs more than the arithmetic.
        rest = np.subtract(days[:-1], days[1:], out=left[1:])
        rest /= abs(alpha)
        np.copysign(np.exp(rest, out=rest), alpha, out=rest)
    return left


def accumulate(carry: Array, shocks: Array) -> Array:
    """Solve x[i] = carry[i] * x[i - 1] + shocks[i], for one series or one in each column."""
    bands = np.zeros((2, len(carry)), order="F")
    np.negative(carry[1:], out=bands[1, :-1])
    return np.asarray(lapack.dtbtrs(bands, shocks, uplo="L", diag="U")[0])


def previous(values: Array) -> Array:
    return np.concatenate([np.zeros_like(values[:1]), values[:-1]])


def ar1_series(left: Array, innovations: Array) -> Array:
    """A stationary series with the variance of the innovations; `left` comes from `decay`."""
    scale = left * left
    np.sqrt(np.subtract(1, scale, out=scale), out=scale)
    return accumulate(left, (scale * innovations.T).T)


def ar1_innovations(left: Array, series: Array) -> Array:
    """The inverse of `ar1_series`."""
    return np.asarray((series.T - left * previous(series).T) / np.sqrt(1 - left**2)).T


def arma_innovations(left: Array, carried: Array, series: Array) -> Array:
    """The innovations of ARMA(1,1), which Pastas' ArmaNoiseModel calls the noise; both factors come from `decay`."""
    return accumulate(-carried, series - left * previous(series))


def deviance(days: Array, series: Array, alpha: float, beta: float | None = None) -> float:
    """Minus twice the Gaussian log-likelihood, but for a constant: of AR(1) noise or, with `beta`, of ARMA(1,1)."""
    left = decay(days, alpha)
    if beta is None:
        innovations, scales = ar1_innovations(left, series), float(np.log1p(-(left**2)).sum())
    else:
        innovations, scales = arma_innovations(left, decay(days, beta), series), 0.0
    return len(series) * math.log(max(float(np.mean(innovations**2)), 1e-300)) + scales


def estimate_alpha(days: Array, series: Array) -> float:
    """The decay time of greatest Gaussian likelihood, of one series or of all columns together."""
    # Grids, not an optimiser: the likelihood is flat for decay times under the step, and may have two peaks.
    best = math.log(float(np.median(np.diff(days))) / 20)
    grid = np.linspace(best, math.log(days[-1] - days[0]), 40)
    for _ in range(5):
        best, step = min(grid, key=lambda log: deviance(days, series, math.exp(log))), grid[1] - grid[0]
        grid = np.linspace(best - step, best + step, 11)
    return math.exp(best)


def estimate_arma(days: Array, series: Array) -> tuple[float, float]:
    """The `alpha` and `beta` of greatest Gaussian likelihood."""
    from scipy import optimize  # Slow to import, and most checks never get here.

    step = float(np.median(np.diff(days)))

    # Sought as what is left after a usual step, which passes smoothly through 0.
    def times(shares: Array) -> tuple[float, float]:
        alpha, beta = (math.copysign(step / math.log(max(abs(share), 1e-9)), share) for share in shares)
        return alpha, beta

    longest = math.exp(-step / (days[-1] - days[0]))
    start = [min(max(math.exp(-step / estimate_alpha(days, series)), 0.1), longest), 0.1]
    bounds = [(1e-9, longest), (-0.999, 0.999)]
    found = optimize.minimize(
        lambda shares: deviance(days, series, *times(shares)), start, method="Nelder-Mead", bounds=bounds, tol=1e-8
    )
    return times(found.x)
