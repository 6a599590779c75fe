"""Read what SciPy returns. Parameters without names take the truth's."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..stats.intervals import half_width
from ..values import Array, CalibError, Estimate, Fit
from .arrays import floats, index_of, series_or_none

# MINPACK's codes of success.
_CONVERGED = (1, 2, 3, 4)


def read_pair(values: Any, covariance: Any, truth: Mapping[str, Any]) -> Fit:
    labels, rows = index_of(values), index_of(covariance)
    if labels is not None and rows is not None and set(labels) == set(rows) == set(getattr(covariance, "columns", ())):
        covariance = covariance.loc[labels, labels]
    values, covariance = floats("popt", values), floats("pcov", covariance)
    if values.ndim != 1 or covariance.shape != (values.size, values.size):
        raise CalibError(
            f"A pair must be (popt, pcov), but its shapes are {values.shape} and {covariance.shape}. "
            "Pass the covariance matrix, not standard errors."
        )
    names = _names("popt", values, truth)
    if labels is not None and set(labels) == set(names):
        names = list(labels)
    with np.errstate(invalid="ignore"):  # A negative variance is a failed fit.
        errors = np.sqrt(covariance.diagonal())
    estimates = {name: Estimate(*pair) for name, *pair in zip(names, values, errors, strict=True)}
    return Fit(estimates, covariance, source="pair")


def is_full_output(fit: Any) -> bool:
    return isinstance(fit, tuple | list) and len(fit) == 5 and isinstance(fit[2], dict) and "fvec" in fit[2]


def read_full_output(output: Any, truth: Mapping[str, Any]) -> Fit:
    """Read `curve_fit(full_output=True)` with the intervals of its pair: it does not say if `pcov` was scaled."""
    values, covariance, details, _, status = output
    fit = read_pair(values, covariance, truth)
    return replace(fit, converged=status in _CONVERGED, residuals=series_or_none(details["fvec"]))


def read_linregress(line: Any, truth: Mapping[str, Any]) -> Fit:
    """Read the slope and the intercept, or the one of them that has a truth."""
    if np.ndim(line.slope):
        raise CalibError(f"The linregress result has {np.size(line.slope)} lines. Record each by itself, with label=.")
    # The result lacks the number of points, but (slope / stderr)² = df r² / (1 - r²).
    with np.errstate(all="ignore"):
        implied = (np.float64(line.slope) / line.stderr / line.rvalue) ** 2 * (1 - line.rvalue**2)
    df = max(round(implied), 1) if np.isfinite(implied) else None
    both = {
        "slope": Estimate(line.slope, line.stderr, df=df),
        "intercept": Estimate(line.intercept, line.intercept_stderr, df=df),
    }
    return Fit({name: one for name, one in both.items() if name in truth} or both)


def is_statistic(fit: Any) -> bool:
    """Tell whether it is the result of `bootstrap` or of a t-test."""
    return hasattr(fit, "confidence_interval") and (hasattr(fit, "bootstrap_distribution") or hasattr(fit, "df"))


def read_statistic(result: Any, truth: Mapping[str, Any], level: float) -> Fit:
    """Read a bootstrap or a t-test with its own interval."""
    is_bootstrap, what = hasattr(result, "bootstrap_distribution"), f"The {type(result).__name__}"
    low, high = map(np.ravel, result.confidence_interval if is_bootstrap else result.confidence_interval(level))
    if (np.isinf(low) != np.isinf(high)).any():
        raise CalibError(f"{what} has a one-sided interval, which cannot be judged. Use alternative='two-sided'.")
    estimates = {}
    for k, name in enumerate(_names(what, low, truth)):
        if is_bootstrap:  # It does not keep the statistic of the sample itself.
            draws = np.reshape(result.bootstrap_distribution, (len(low), -1))[k]
            estimate = Estimate(draws.mean(), np.ravel(result.standard_error)[k], draws=draws)
        else:
            df = float(np.broadcast_to(np.ravel(result.df), low.shape)[k])
            stderr = (high[k] - low[k]) / (2 * half_width(level, df)) if df > 0 else math.nan
            estimate = Estimate((low[k] + high[k]) / 2, stderr, df=df if df > 0 else None)
        estimates[name] = replace(estimate, low=low[k], high=high[k])
    return Fit(estimates)


def is_optimize_result(fit: Any) -> bool:
    return isinstance(fit, dict) and hasattr(fit, "x")


def read_least_squares(result: Any, truth: Mapping[str, Any]) -> Fit:
    """Read the result with `curve_fit`'s covariance: scaled to the residuals, and so with Student's t."""
    if not all(key in result for key in ("cost", "fun", "jac", "active_mask")):
        raise CalibError(
            "Of SciPy's optimisers only least_squares gives a covariance; that of this OptimizeResult depends on "
            "what was minimised. Pass (result.x, covariance), where for a negative log-likelihood the covariance "
            "is the inverse of the Hessian."
        )
    names, residuals = _names("x", result.x, truth), result.fun
    squares = float(residuals @ residuals)
    if math.isfinite(squares) and not math.isclose(2 * result.cost, squares, rel_tol=1e-9):
        raise CalibError(
            f"The least_squares result has the cost {result.cost:g}, not {squares / 2:g}, so it used a robust loss=, "
            "for which SciPy has no covariance. Pass (result.x, covariance) with the one that you report."
        )
    df = len(residuals) - len(names)
    # The product also makes a sparse matrix or an operator dense.
    covariance = _inverse_of_square(np.asarray(result.jac @ np.eye(len(names)))) * (squares / df if df > 0 else np.nan)
    rows = zip(names, result.x, np.sqrt(covariance.diagonal()), result.active_mask, strict=True)
    estimates = {name: Estimate(x, stderr, df=max(df, 1), at_bound=bool(active)) for name, x, stderr, active in rows}
    return Fit(estimates, covariance, bool(result.success), residuals=residuals, source="least_squares")


def _inverse_of_square(jacobian: Array) -> Array:
    """Invert J'J; NaN if the data cannot tell the parameters apart, where a pseudo-inverse would claim small errors."""
    lengths = np.linalg.norm(jacobian, axis=0)
    if np.isfinite(lengths).all() and lengths.all():
        _, singular, directions = np.linalg.svd(jacobian / lengths, full_matrices=False)
        if singular[-1] > np.finfo(float).eps * max(jacobian.shape) * singular[0]:
            root = directions / singular[:, None] / lengths
            return np.asarray(root.T @ root)
    return np.full((len(lengths), len(lengths)), np.nan)


def _names(what: str, values: Array, truth: Mapping[str, Any]) -> list[str]:
    if len(truth) != len(values):
        raise CalibError(
            f"{what} has {len(values)} values but the truth has {len(truth)} ({', '.join(map(str, truth))}). "
            "Give one true value for each, in the same order."
        )
    return list(truth)
