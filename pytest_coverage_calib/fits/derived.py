"""Estimates of quantities that are functions of a fit's parameters, by the delta method."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..values import Array, CalibError, Estimate, Fit
from . import pastas_api
from .arrays import floats
from .from_lmfit import is_lmfit, result_of
from .readers import read_fit

# In standard errors. The first is small enough to be a slope; a quantity counted in whole days may need another.
_STEPS = (0.1, 0.2, 0.4, 0.8, 1.6)
# The share of a variance's terms that may be rounding error.
_ROUNDING = 1e-9
_MOST_DRAWS = 1000

Quantities = Mapping[str, Callable[[Any], float]]


def derive(
    fit: Any, quantities: Quantities, truth: Mapping[str, Any], level: float, burn: int | None = None
) -> tuple[Fit, dict[str, float]]:
    """The quantities' estimates and true values. `truth` holds either the quantities or the parameters."""
    import pandas as pd

    if not (isinstance(quantities, Mapping) and quantities and all(map(callable, quantities.values()))):
        raise CalibError(f"{quantities!r} is not a mapping of names to functions, such as {{'gain': lambda p: ...}}.")
    read = read_fit(fit, truth, level, burn)
    shapes = {() if one.draws is None else np.shape(one.draws) for one in read.values()}
    has_draws = read.source in ("", "emcee") and len(shapes) == 1 and () not in shapes
    if read.covariance is None and read.converged and not (read.source or has_draws):
        raise CalibError(
            "Derived quantities need a covariance matrix, or as many draws of each parameter. Pass the model, or a "
            "(popt, pcov) pair."
        )
    if not read:
        raise CalibError("The fit has no free parameters to derive anything from. Let at least one vary.")
    names, values, lowest, highest = _all_parameters(fit, read)

    def value_of(name: str, at: Array) -> float:
        return call_quantity(name, quantities[name], pd.Series(at, names, copy=True))

    def evaluate(at: Array) -> Array:
        return np.array([value_of(name, at) for name in quantities])

    def with_estimates(estimates: dict[str, Estimate], covariance: Array | None) -> Fit:
        return replace(read, estimates=estimates, covariance=covariance, least_squares=None)

    missing = [name for name, estimate in read.items() if name not in truth and not estimate.nuisance]
    # Among the true parameters, a quantity's namesake is not that quantity's truth.
    truths = {name: truth[name] for name in quantities if name in truth and (missing or name not in read)}
    if len(truths) < len(quantities):
        if missing:
            raise CalibError(
                f"The truth has {', '.join(map(str, truth))}. It must hold every derived quantity "
                f"({', '.join(quantities)}) or every free parameter, but lacks {', '.join(missing)}."
            )
        true_values = np.array([truth.get(name, value) for name, value in zip(names, values, strict=True)], dtype=float)
        computed = dict(zip(quantities, evaluate(true_values).tolist(), strict=True))
        truths = computed | truths if all(name in truth for name in quantities) else computed

    if has_draws:
        return with_estimates(*_over_chain(read, names, values, list(quantities), evaluate)), truths
    if read.covariance is None or not _is_usable(values, read.covariance):
        return with_estimates({name: Estimate(math.nan, math.nan) for name in quantities}, None), truths
    moves = np.zeros((len(read), len(names)))
    moves[np.arange(len(read)), [names.get_loc(name) for name in read]] = np.sqrt(read.covariance.diagonal())
    slopes = np.array([_slopes(partial(value_of, name), values, moves, lowest, highest) for name in quantities])
    errors, covariance = _propagate(slopes, read.covariance)
    df = next(iter(read.values())).df
    rows = zip(quantities, evaluate(values), errors.tolist(), strict=True)
    return with_estimates({name: Estimate(value, stderr, df=df) for name, value, stderr in rows}, covariance), truths


def _over_chain(
    read: Fit, names: Any, values: Array, quantities: list[str], evaluate: Callable[[Array], Array]
) -> tuple[dict[str, Estimate], Array]:
    """Estimate the quantities from their values at a posterior's draws, which needs no slopes."""
    chain = np.stack([np.asarray(one.draws) for one in read.values()], axis=-1)
    chain = chain[:: max(chain[..., 0].size // _MOST_DRAWS, 1)]
    points = np.tile(values, (chain[..., 0].size, 1))
    own = [position for position, name in enumerate(read) if name in names]
    points[:, [names.get_loc(name) for name in read if name in names]] = chain.reshape(-1, len(read))[:, own]
    found = np.array([evaluate(point) for point in points]).T
    rows = zip(quantities, found, strict=True)
    estimates = {name: Estimate(float(row.mean()), draws=row.reshape(chain.shape[:-1])) for name, row in rows}
    return estimates, np.atleast_2d(np.cov(found))


def _slopes(function: Callable[[Array], float], values: Array, moves: Array, lowest: Array, highest: Array) -> Array:
    """The function's slope along each row of `moves`, which is one parameter's standard error."""

    def ends(move: Array) -> tuple[Array, Array]:
        down, up = np.fmax(values - move, lowest), np.fmin(values + move, highest)
        return np.where(move, down, values), np.where(move, up, values)

    middle = function(values)

    def is_resolved(step: float) -> bool:
        return any(
            all(function(end) != middle for end in ends(step / 4 * move) if (end != values).any())
            for move in moves
            if move.any()
        )

    step = next(filter(is_resolved, _STEPS), _STEPS[-1])
    spans = [ends(step * move) for move in moves]
    return np.array(
        [(function(up) - function(down)) / size if (size := (up - down).sum()) > 0 else 0 for down, up in spans]
    )


def _propagate(slopes: Array, covariance: Array) -> tuple[Array, Array]:
    """The quantities' standard errors and covariance."""
    with np.errstate(all="ignore"):
        # Squares of very large or small quantities would leave the floats. Powers of 2 change no digit.
        units = np.ldexp(1.0, np.frexp(np.abs(slopes * np.sqrt(covariance.diagonal())).max(axis=1))[1])
        slopes = slopes / units[:, None]
        product = slopes @ covariance @ slopes.T
        # A variance below 0 by more than rounding comes from a broken covariance, so the fit has failed.
        rounding = _ROUNDING * (np.abs(slopes) @ np.abs(covariance) @ np.abs(slopes).T).diagonal()
        errors = np.where(product.diagonal() < -rounding, np.nan, np.sqrt(np.maximum(product.diagonal(), 0)))
        return errors * units, product * np.outer(units, units)


def _all_parameters(fit: Any, read: Fit) -> tuple[Any, Array, Array, Array]:
    """Names, values and both bounds, also of the parameters that are fixed."""
    import pandas as pd

    if pastas_api.is_model(fit):
        table = fit.parameters
        values, lowest, highest = (table[column].to_numpy(dtype=float) for column in ("optimal", "pmin", "pmax"))
        return table.index, values, lowest, highest
    if is_lmfit(fit):
        # One that follows from an `expr` and was not read would stand still while the others move.
        given = result_of(fit).params.items()
        rows = {name: (one.value, one.min, one.max) for name, one in given if name in read or not one.expr}
    else:
        rows = {name: (estimate.value, math.nan, math.nan) for name, estimate in read.items()}
    values, lowest, highest = np.array(list(rows.values()), dtype=float).reshape(-1, 3).T
    return pd.Index(list(rows)), values, lowest, highest


def _is_usable(values: Array, covariance: Array) -> bool:
    return bool(np.isfinite(values).all() and np.isfinite(covariance).all() and (covariance.diagonal() >= 0).all())


def call_quantity(name: str, function: Callable[[Any], Any], parameters: Any) -> float:
    try:
        value = function(parameters)
    except KeyError as error:
        error.add_note(f"The function for {name} is given {', '.join(map(str, parameters.index))}.")
        raise
    if np.size(value) != 1 or value is None:
        raise CalibError(f"The function for {name} returned a {type(value).__name__}. Return one number.")
    return float(floats(f"What the function for {name} returned", value).ravel()[0])
