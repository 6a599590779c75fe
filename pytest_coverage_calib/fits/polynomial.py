"""Polynomials by generalised least squares, with a bootstrap that solves all resamples in one batch."""

import math
from typing import Any, Literal, Protocol

import numpy as np
from scipy import linalg

from ..values import Array, CalibError, Estimate, Fit, require_whole

_INTERVALS = ("rescaled", "declared", "bootstrap")
_CELLS_PER_BATCH = 2**16


class Points(Protocol):
    @property
    def x(self) -> Array: ...
    @property
    def y(self) -> Array: ...
    @property
    def sigma(self) -> Any: ...
    @property
    def truth(self) -> dict[str, float]: ...


def coefficient_names(degree: int) -> list[str]:
    return [f"c{power}" for power in range(degree, -1, -1)]


def fit_polynomial(
    data: Points,
    degree: int | None = None,
    interval: Literal["rescaled", "declared", "bootstrap"] = "rescaled",
    resamples: int = 1000,
    rng: np.random.Generator | None = None,
) -> Fit:
    """Fit `data.y` with the errors `data.sigma`; the degree is that of the truth unless given.

    "declared" believes `sigma`. "rescaled" scales it to the residuals and uses Student's t. "bootstrap"
    resamples whole (x, y, sigma) rows and gives percentile intervals.
    """
    if interval not in _INTERVALS:
        raise CalibError(f"interval={interval!r} is not known. Choose from {', '.join(map(repr, _INTERVALS))}.")
    degree = require_whole("degree", len(data.truth) - 1 if degree is None else degree, 0, 100)
    size = degree + 1
    df = len(data.x) - size
    if df < (interval != "declared") or len(np.unique(data.x)) < size:
        raise CalibError(
            f"{len(data.x)} points at {len(np.unique(data.x))} different x are too few for degree {degree} "
            "and its errors. Add points or lower the degree."
        )
    rows, correlated = _whiten(np.column_stack([np.vander(data.x, size), data.y]), data.sigma)
    basis, triangle = np.linalg.qr(rows[:, :-1])
    to_coefficients = np.linalg.inv(triangle)
    projection = basis.T @ rows[:, -1]
    residuals = rows[:, -1] - basis @ projection
    values = to_coefficients @ projection
    covariance = to_coefficients @ to_coefficients.T
    draws: Any = [None] * size
    rescaled = covariance * (residuals @ residuals / max(df, 1))
    least_squares = {"declared": np.sqrt(covariance.diagonal()), "rescaled": np.sqrt(rescaled.diagonal())}
    if interval == "rescaled":
        covariance = rescaled
    elif interval == "bootstrap":
        if not isinstance(rng, np.random.Generator):
            raise CalibError(f"The bootstrap draws random numbers, but rng={rng!r}. Pass rng=calib.rng.")
        if correlated:
            raise CalibError(
                "The errors are correlated, so resampling rows would give wrong intervals. Use "
                "interval='rescaled', or pass a single sigma= to synthetic.polynomial to ignore the correlation."
            )
        count = require_whole("resamples", resamples, 2, 10_000_000)
        draws = values[:, None] + to_coefficients @ _resampled_shifts(basis, residuals, count, rng)
        covariance = np.atleast_2d(np.cov(draws))
    estimates = {
        name: Estimate(float(value), math.sqrt(variance), df=df if interval == "rescaled" else None, draws=sample)
        for name, value, variance, sample in zip(
            coefficient_names(degree), values, covariance.diagonal(), draws, strict=True
        )
    }
    return Fit(
        estimates,
        covariance,
        residuals=residuals,
        has_noise_model=correlated,
        least_squares=least_squares,
        source="polynomial",
    )


def check_sigma(sigma: Any, size: int) -> Array:
    declared = np.asarray(sigma, dtype=float)
    if declared.shape not in ((), (size,), (size, size)):
        raise CalibError(
            f"sigma has shape {declared.shape}, for {size} points. Give a number, {size} numbers, or a "
            f"{size} by {size} covariance matrix."
        )
    sizes = declared.diagonal() if declared.ndim == 2 else declared
    if not (np.isfinite(declared).all() and (sizes > 0).all()):
        raise CalibError(f"sigma must be finite and above 0, but it runs from {sizes.min()} to {declared.max()}.")
    return declared


def _whiten(rows: Array, sigma: Any) -> tuple[Array, bool]:
    declared = check_sigma(sigma, len(rows))
    if declared.ndim == 2 and np.count_nonzero(declared) == len(rows):
        declared = np.sqrt(declared.diagonal())
    if declared.ndim < 2:
        return rows / declared.reshape(-1, 1), False
    try:
        if np.abs(declared - declared.T).max() <= 1e-8 * declared.max():
            return linalg.solve_triangular(np.linalg.cholesky(declared), rows, lower=True, check_finite=False), True
    except np.linalg.LinAlgError:
        pass
    raise CalibError("The matrix sigma is not symmetric and positive definite. Pass a covariance matrix.")


def _resampled_shifts(basis: Array, residuals: Array, resamples: int, rng: np.random.Generator) -> Array:
    """How far each resample moves the solution, in the orthonormal basis.

    A resample only reweights rows, so its normal equations are its row counts times fixed row products.
    """
    points, size = basis.shape
    products = (basis[:, :, None] * np.column_stack([basis, residuals])[:, None, :]).reshape(points, -1).T
    batches = []
    wanted, drawn = resamples, 0
    while wanted:
        count = min(wanted, max(_CELLS_PER_BATCH // points, 16))
        # Narrow integers are quicker to draw, and small temporaries stay in the processor's cache.
        picks = rng.integers(points, size=(count, points), dtype=np.uint16 if points < 2**16 else np.int64)
        counts = np.zeros((count, points))
        np.add.at(counts.ravel(), (picks + np.arange(0, picks.size, points, dtype=np.int32)[:, None]).ravel(), 1.0)
        shifts = _solve_each((products @ counts.T).reshape(size, size + 1, count))
        batches.append(shifts)
        wanted, drawn = wanted - shifts.shape[1], drawn + count
        if drawn > 10 * resamples:
            raise CalibError(
                f"Most resamples of these {points} points have too few different x for the degree. "
                "Add points, or use interval='rescaled'."
            )
    return np.concatenate(batches, axis=1)


def _solve_each(systems: Array) -> Array:
    """Gauss-Jordan elimination along the last axis, leaving out the systems that have no unique solution.

    For matrices this small it beats a LAPACK call for each. They are positive semi-definite and near the
    identity, so they need no pivoting.
    """
    solvable = np.ones(systems.shape[-1], dtype=bool)
    for row in range(len(systems)):
        solvable &= systems[row, row] > 1e-10
        pivot_row = systems[row, row + 1 :] / np.where(solvable, systems[row, row], 1)
        systems[:, row + 1 :] -= systems[:, row, None] * pivot_row
        systems[row, row + 1 :] = pivot_row
    return systems[:, -1] if solvable.all() else np.asarray(systems[:, -1, solvable])
