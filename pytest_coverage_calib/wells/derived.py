"""Quantities of a fit and of its truth, with the noise that each has."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.derived import derive
from ..synthetic.truth import Truth
from ..values import CalibError, Estimate, Fit, Stated
from .original import Original
from .period import CALIBRATION
from .quantities import WITH_NOISE, ModelState, Quantity, check_period_of, check_quantities, quantities_of
from .residual_noise import noise_of_heads, true_noise_of_heads

_NO_NOISE = 0.0, 0.0


def _as_functions(
    quantities: dict[str, Quantity], model: pastas_api.Model, noise: tuple[float, float], fixed: pd.Series
) -> dict[str, Callable[[pd.Series], float]]:
    table = pastas_api.parameter_table(model)
    lowest, highest = table["pmin"].to_numpy(), table["pmax"].to_numpy()

    def value(quantity: Quantity, given: pd.Series) -> float:
        values = given.reindex(fixed.index).fillna(fixed).to_numpy(dtype=float)
        return quantity.function(ModelState(model, np.fmin(np.fmax(values, lowest), highest), *noise))

    return {name: partial(value, quantity) for name, quantity in quantities.items()}


def true_values(model: pastas_api.Model, quantities: dict[str, Quantity], truth: Mapping[str, Any]) -> dict[str, Any]:
    """The truth, with that of each quantity that it does not have yet."""
    lacking = {name: quantity for name, quantity in quantities.items() if name not in truth}
    if (noisy := lacking.keys() & WITH_NOISE) and not (isinstance(truth, Truth) and truth.knows_noise):
        raise CalibError(
            f"The true {min(noisy)} depends on the true noise, which this truth does not know. Pass data.truth "
            "unchanged, of data whose noise is a process such as AR1, or put that true value in the truth."
        )
    known = pd.Series({**getattr(truth, "fixed", {}), **truth}, dtype=float)
    if missing := [name for name in pastas_api.physical_names(model) if name not in known and lacking]:
        raise CalibError(f"The truth lacks {', '.join(missing)}, which the quantities need. Pass data.truth.")
    noise = true_noise_of_heads(getattr(truth, "noise", None), model) if noisy else _NO_NOISE
    functions = _as_functions(lacking, model, noise, model.parameters["optimal"])
    return {**truth, **{name: function(known) for name, function in functions.items()}}


def derive_from_model(
    model: pastas_api.Model, given: Any, truth: Mapping[str, Any], level: float, burn: int | None, period: Any
) -> tuple[Fit, Any]:
    """Estimate a model's quantities and their true values as `derive` does, for ready-made ones too."""
    period = check_period_of(check_quantities(given), period) if period is not None else CALIBRATION
    true_model = getattr(truth, "model", None)
    if isinstance(given, Mapping) and all(map(callable, given.values())) and true_model is None:
        check_quantities({name: function for name, function in given.items() if name not in truth})
        return derive(model, given, truth, level, burn)
    quantities = quantities_of(model, given, period)
    noise = noise_of_heads(model, model.residuals()) if quantities.keys() & WITH_NOISE else _NO_NOISE
    functions = _as_functions(quantities, model, noise, model.parameters["optimal"])
    if true_model is None:
        return derive(model, functions, true_values(model, quantities, truth), level, burn)
    true = true_values(true_model, of_truth := quantities_of(true_model, given, period), truth)
    if unshared := [name for name in quantities if name not in of_truth]:
        raise CalibError(
            f"The fit has {unshared[0]}, but the model that the heads came from has {', '.join(of_truth)}. Give their "
            "stress models the same names, or write a function of your own."
        )
    return derive(model, functions, {name: true[name] for name in quantities}, level, burn)


def stated_quantities(original: Original, quantities: dict[str, Quantity]) -> dict[str, Stated]:
    """Estimate the quantities by the delta method, at the stored optimum and with the stored standard errors."""
    if not quantities:
        return {}
    pcov = original.solved.solver.pcov  # Lmfit may have none.
    pcov = np.full((len(original.free),) * 2, np.nan) if pcov is None else np.asarray(pcov, dtype=float)
    copied = np.sqrt(np.abs(pcov.diagonal()))
    stored = np.array([original.stated[name].stderr for name in original.free])
    factors = np.divide(stored, copied, out=np.ones(len(stored)), where=np.isfinite(stored) & (copied > 0))
    optimum = original.optimum[original.free].to_dict()
    fit = Fit({name: Estimate(value, 0) for name, value in optimum.items()}, pcov * np.outer(factors, factors))
    noise = noise_of_heads(original.solved, original.residuals) if quantities.keys() & WITH_NOISE else _NO_NOISE
    functions = _as_functions(quantities, original.solved, noise, original.optimum)
    with pastas_api.quietly():
        derived, values = derive(fit, functions, optimum, 0.95)
    return {name: Stated(values[name], float(derived[name].stderr or 0)) for name in quantities}
