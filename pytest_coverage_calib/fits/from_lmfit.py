"""Read what lmfit returns."""

from collections.abc import Container
from typing import Any

import numpy as np

from ..values import Array, CalibError, Estimate, Fit
from .arrays import number, series_or_none
from .bounds import is_on_bound
from .from_uncertainties import covariance_of


class Unpropagated(Estimate):
    """A parameter with an `expr`, to which lmfit gave an error of 0 although the free parameters have one."""


def is_lmfit(fit: Any) -> bool:
    return hasattr(fit, "params") and (hasattr(fit, "var_names") or hasattr(fit, "scale_covar"))


def result_of(fit: Any) -> Any:
    """The result itself, or the last one that a Minimizer holds."""
    result = fit if hasattr(fit, "var_names") else getattr(fit, "result", None)
    if result is None:
        raise CalibError(f"The {type(fit).__name__} has not fitted anything yet. Call its minimize() first.")
    return result


def read_lmfit(fit: Any, wanted: Container[str]) -> Fit:
    """Read the free parameters, and those from an `expr` if `wanted`: built-in models add some that few users want."""
    result = result_of(fit)
    scaled = _is_scaled(fit, result)
    df = None if scaled is False else max(result.nfree, 1)
    tied = [name for name, parameter in result.params.items() if parameter.expr and name in wanted]
    has_errors = any(result.params[name].stderr for name in result.var_names)
    estimates = {}
    for name in (*result.var_names, *tied):
        parameter = result.params[name]
        value, stderr = parameter.value, number(parameter.stderr)
        on_bound = is_on_bound(value, stderr, parameter.min, parameter.max)
        kind = Unpropagated if name in tied and stderr == 0 and has_errors else Estimate
        estimates[name] = kind(value, stderr, df=df, at_bound=on_bound)
    return Fit(
        estimates,
        _joint_covariance(result, list(estimates)) if tied else getattr(result, "covar", None),
        bool(result.success),
        residuals=series_or_none(getattr(result, "residual", None)),
        source="lmfit-minimizer" if scaled is None else "lmfit",
    )


def _is_scaled(fit: Any, result: Any) -> bool | None:
    """Whether the covariance was scaled to the residuals. A bare MinimizerResult does not say, but may show it."""
    if hasattr(result, "chain"):  # The spread of a posterior.
        return False
    if hasattr(fit, "scale_covar"):
        return bool(fit.scale_covar)
    for given in (getattr(result, "call_kws", None) or {}).values():
        # A Jacobian of the user's is passed on as a method of the Minimizer.
        if hasattr(minimizer := getattr(given, "__self__", None), "scale_covar"):
            return bool(getattr(minimizer, "scale_covar", True))
    jacobian, covariance = getattr(result, "jac", None), getattr(result, "covar", None)
    if isinstance(jacobian, np.ndarray) and jacobian.ndim == 2 and covariance is not None:
        factor = np.trace(covariance @ (jacobian.T @ jacobian)) / len(covariance)
        return bool(abs(factor - result.redchi) <= abs(factor - 1))
    return None


def _joint_covariance(result: Any, names: list[str]) -> Array | None:
    """The covariance of free and tied parameters."""
    values = getattr(result, "uvars", None) or {}
    return covariance_of([values[name] for name in names]) if all(name in values for name in names) else None
