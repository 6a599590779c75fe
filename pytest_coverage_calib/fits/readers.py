"""Turn the result of any supported fit into estimates."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from ..stats.intervals import half_width
from ..values import CalibError, Estimate, Fit
from . import from_scipy, pastas_api
from .arrays import floats
from .from_emcee import is_sampler, read_sampled_model, read_sampler
from .from_iminuit import is_minuit, read_minuit
from .from_lmfit import is_lmfit, read_lmfit
from .from_pastas import read_pastas
from .from_statsmodels import read_statsmodels
from .from_uncertainties import covariance_of, is_ufloat


@singledispatch
def _as_known_type(fit: Any, level: float) -> Any:
    return fit


def register_reader[Result](kind: type[Result], reader: Callable[[Result, float], Any]) -> None:
    """Let `calib.record` take results of this class and its subclasses.

    `reader(result, level)` returns anything that `calib.record` takes already, such as {name: Estimate}.
    """
    if not (isinstance(kind, type) and callable(reader)):
        raise CalibError(f"register_reader takes a class and a function (result, level), not {kind!r} and {reader!r}.")
    _as_known_type.register(kind, reader)


class _InOrder(dict[str, Any]):
    """True values that came as a list. They are p0, p1, ... until `read_fit` gives them the names of a fit."""


def read_truth(truth: Any) -> Mapping[str, Any]:
    if type(truth) is dict:
        return truth
    if hasattr(truth, "keys"):
        return dict(truth.items())
    if isinstance(truth, list | tuple) or (isinstance(truth, np.ndarray) and truth.ndim):
        return _InOrder({f"p{position}": value for position, value in enumerate(truth)})
    raise CalibError(f"truth={truth!r} has no names. Pass a mapping such as {{'mu': 3.0}}, or data.truth.")


def read_fit(fit: Any, truth: Mapping[str, Any], level: float, burn: int | None = None) -> Fit:
    """Read any supported fit. A truth that came as a list takes the names of the fit's parameters."""
    if type(fit) is dict:  # The quickest way, for bodies that cost microseconds.
        return _read_mapping(fit, level)
    fit = _as_known_type(fit, level)
    if isinstance(fit, Fit):
        return fit if fit.covariance is None or type(fit.covariance) is np.ndarray else _with_plain_covariance(fit)
    if from_scipy.is_optimize_result(fit):
        return from_scipy.read_least_squares(fit, truth)
    if isinstance(fit, Mapping):
        return _read_mapping(dict(fit), level)
    if {"estimate", "low", "high"} <= set(getattr(fit, "columns", ())):
        return Fit({row.Index: Estimate(row.estimate, low=row.low, high=row.high) for row in fit.itertuples()})
    if pastas_api.is_model(fit):
        return read_sampled_model(fit, burn) if pastas_api.is_sampled(fit) else read_pastas(fit)
    if is_sampler(fit):
        return _naming(truth, read_sampler(fit, truth, burn))
    if from_scipy.is_statistic(fit):
        return from_scipy.read_statistic(fit, truth, level)
    if hasattr(fit, "intercept_stderr"):
        return _naming(truth, from_scipy.read_linregress(fit, truth))
    if isinstance(fit, tuple | list) and len(fit) == 2 and not hasattr(fit, "pvalue"):  # SciPy's tests are pairs too.
        return from_scipy.read_pair(fit[0], fit[1], truth)
    if from_scipy.is_full_output(fit):
        return from_scipy.read_full_output(fit, truth)
    if is_minuit(fit):
        return _naming(truth, read_minuit(fit))
    if is_lmfit(fit):
        return read_lmfit(fit, truth)
    if hasattr(fit, "conf_int") and hasattr(fit, "bse"):
        return _naming(truth, read_statsmodels(fit, level))
    raise CalibError(
        f"A {type(fit).__name__} is not a fit that can be read. Pass a solved Pastas model; a result of lmfit, "
        "statsmodels, emcee or iminuit, or of SciPy's curve_fit, least_squares, linregress, bootstrap or t-tests; or "
        "{name: Estimate(value, stderr=...)}. Or teach it your own class with register_reader()."
    )


def _read_mapping(given: dict[str, Any], level: float) -> Fit:
    for value in given.values():
        if type(value) is not Estimate:
            covariance = covariance_of(given.values()) if all(map(is_ufloat, given.values())) else None
            return Fit({name: _as_estimate(name, one, level) for name, one in given.items()}, covariance)
    return Fit(given)


def _as_estimate(name: str, value: Any, level: float) -> Any:
    if is_ufloat(value):
        return Estimate(value.nominal_value, value.std_dev)
    return from_scipy.read_statistic(value, {name: None}, level)[name] if from_scipy.is_statistic(value) else value


def _naming(truth: Mapping[str, Any], fit: Fit) -> Fit:
    """Give the fit's names to a truth that came as a list, and return the fit."""
    if isinstance(truth, _InOrder) and truth.keys().isdisjoint(fit):
        if len(truth) != len(fit):
            raise CalibError(
                f"The truth is a list of {len(truth)}, but the fit has {len(fit)} free parameters ({', '.join(fit)}). "
                "Give one true value for each in that order, or a dict by name."
            )
        named = dict(zip(fit, truth.values(), strict=True))
        truth.clear()
        truth.update(named)
    return fit


def _with_plain_covariance(fit: Fit) -> Fit:
    """Make the fit's covariance an array. A frame goes by its labels, if it has any."""
    given: Any = fit.covariance
    if hasattr(given, "loc") and list(given.index) != list(range(len(given))):
        if not set(fit) <= set(given.index) & set(given.columns):
            raise CalibError(
                f"The covariance has {', '.join(map(str, given.index))}, but the estimates are of "
                f"{', '.join(map(str, fit))}. Give both the same names."
            )
        given = given.loc[list(fit), list(fit)]
    return replace(fit, covariance=floats("The covariance", given))


def interval(name: str, estimate: Estimate, level: float) -> tuple[float, float, float, float]:
    """The value, standard error and interval ends, as plain numbers."""
    try:
        value, stderr = float(estimate.value), estimate.stderr
        if stderr is not None and (stderr := float(stderr)) < 0:
            raise CalibError(f"The standard error of {name} is negative ({stderr:g}). Pass its size.")
        if estimate.low is not None and estimate.high is not None:
            low, high = float(estimate.low), float(estimate.high)
            if low > high:
                raise CalibError(f"The interval of {name} runs from {low:g} down to {high:g}. Swap its ends.")
        elif estimate.low is not None or estimate.high is not None:
            raise CalibError(f"The interval of {name} has only one end. Give both low= and high=.")
        elif estimate.draws is not None:
            draws = floats(f"The draws of {name}", estimate.draws)
            low, high = map(float, np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]))
            # Squares of very large or small draws would leave the floats. A power of 2 changes no digit.
            unit = math.ldexp(1.0, math.frexp(high - low)[1])
            stderr = unit * float(np.std(draws / unit, ddof=1)) if stderr is None else stderr
        elif stderr is None:
            raise CalibError(f"The estimate of {name} has no uncertainty. Give stderr=, or low= and high=.")
        elif estimate.df is not None and estimate.df <= 0:
            raise CalibError(f"The estimate of {name} has df={estimate.df}. Degrees of freedom are above 0.")
        else:
            margin = stderr * half_width(level, estimate.df)
            low, high = value - margin, value + margin
    except CalibError:
        raise
    except AttributeError, TypeError, ValueError, IndexError:
        raise CalibError(
            f"{name} was recorded as {estimate!r}. Write Estimate(value, stderr=...), with single numbers."
        ) from None
    return value, (high - low) / (2 * half_width(level)) if stderr is None else stderr, low, high
