"""Estimates of quantities that are functions of a fit's parameters, by the delta method."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..values import CalibError, Estimate, Fit
from . import pastas_api
from .readers import read_fit

# In standard errors: small enough to be a slope, large enough for a quantity counted in whole days.
_STEP = 0.1

Quantities = Mapping[str, Callable[[Any], float]]


def derive(fit: Any, quantities: Quantities, truth: Mapping[str, Any], level: float) -> tuple[Fit, dict[str, float]]:
    """The quantities' estimates and true values. `truth` holds either the quantities or the parameters."""
    import pandas as pd

    if not (isinstance(quantities, Mapping) and quantities and all(map(callable, quantities.values()))):
        raise CalibError(f"{quantities!r} is not a mapping of names to functions, such as {{'gain': lambda p: ...}}.")
    read = read_fit(fit, truth, level)
    if pastas_api.is_model(fit):
        table = fit.parameters
        names, values = table.index, table["optimal"].to_numpy(dtype=float)
        lowest, highest = table["pmin"].to_numpy(dtype=float), table["pmax"].to_numpy(dtype=float)
    elif read.covariance is None and read.converged and isinstance(fit, Mapping):
        raise CalibError("Derived quantities need a covariance matrix. Pass the model, or a (popt, pcov) pair.")
    else:
        names, values = pd.Index(list(read)), np.array([estimate.value for estimate in read.values()])
        lowest = highest = np.full(len(values), np.nan)

    def evaluate(at: Any) -> Any:
        return np.array([_one_number(name, f(pd.Series(at, names, copy=True))) for name, f in quantities.items()])

    if all(name in truth for name in quantities):
        truths = {name: truth[name] for name in quantities}
    elif missing := [name for name, estimate in read.items() if name not in truth and not estimate.nuisance]:
        raise CalibError(
            f"The truth has {', '.join(truth)}. It must hold every derived quantity ({', '.join(quantities)}) "
            f"or every free parameter, but lacks {', '.join(missing)}."
        )
    else:
        true_values = [truth.get(name, value) for name, value in zip(names, values, strict=True)]
        truths = dict(zip(quantities, evaluate(np.array(true_values, dtype=float)).tolist(), strict=True))

    if read.covariance is None or not (np.isfinite(read.covariance).all() and np.isfinite(values).all()):
        return Fit({name: Estimate(math.nan, math.nan) for name in quantities}, None, read.converged), truths
    slopes = np.zeros((len(quantities), len(read)))
    for column, name in enumerate(read):
        position = names.get_loc(name)
        step = _STEP * math.sqrt(max(read.covariance[column, column], 0))
        down, up = values.copy(), values.copy()
        down[position] = np.fmax(values[position] - step, lowest[position])
        up[position] = np.fmin(values[position] + step, highest[position])
        if up[position] > down[position]:
            slopes[:, column] = (evaluate(up) - evaluate(down)) / (up[position] - down[position])
    covariance = slopes @ read.covariance @ slopes.T
    df = next(iter(read.values())).df
    estimates = {
        name: Estimate(value, math.sqrt(max(variance, 0)), df=df)
        for name, value, variance in zip(quantities, evaluate(values), covariance.diagonal(), strict=True)
    }
    return Fit(estimates, covariance, read.converged), truths


def _one_number(name: str, value: Any) -> float:
    if np.size(value) != 1 or value is None:
        raise CalibError(f"The function for {name} returned a {type(value).__name__}. Return one number.")
    return float(np.ravel(value)[0])
