"""Turn the result of any supported fit into estimates."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..stats.intervals import half_width
from ..values import CalibError, Estimate, Fit
from . import pastas_api

_ON_BOUND = 1e-3


def read_truth(truth: Any) -> Mapping[str, Any]:
    if type(truth) is dict:
        return truth
    if hasattr(truth, "keys"):
        return dict(truth.items())
    if isinstance(truth, list | tuple | np.ndarray):
        return {f"p{position}": value for position, value in enumerate(truth)}
    raise CalibError(f"truth={truth!r} has no names. Pass a mapping such as {{'mu': 3.0}}, or data.truth.")


def read_fit(fit: Any, truth: Mapping[str, Any], level: float) -> Fit:
    if isinstance(fit, Fit):
        return fit
    if isinstance(fit, Mapping):
        return Fit(dict(fit))
    if pastas_api.is_model(fit):
        return _read_pastas(fit)
    if isinstance(fit, tuple | list) and len(fit) == 2:
        return _read_pair(fit[0], fit[1], truth)
    if hasattr(fit, "var_names") and hasattr(fit, "params"):
        return _read_lmfit(fit)
    if hasattr(fit, "conf_int") and hasattr(fit, "bse"):
        return _read_statsmodels(fit, level)
    raise CalibError(
        f"A {type(fit).__name__} is not a fit that can be read. Pass a solved Pastas model, an lmfit or "
        "statsmodels result, a (popt, pcov) pair, or {name: Estimate(value, stderr=...)}."
    )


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
            low, high = map(float, np.quantile(estimate.draws, [(1 - level) / 2, (1 + level) / 2]))
            stderr = float(np.std(estimate.draws, ddof=1)) if stderr is None else stderr
        elif stderr is None:
            raise CalibError(f"The estimate of {name} has no uncertainty. Give stderr=, or low= and high=.")
        elif estimate.df is not None and estimate.df <= 0:
            raise CalibError(f"The estimate of {name} has df={estimate.df}. Degrees of freedom are above 0.")
        else:
            reach = stderr * half_width(level, estimate.df)
            low, high = value - reach, value + reach
    except CalibError:
        raise
    except (AttributeError, TypeError, ValueError, IndexError):
        raise CalibError(
            f"{name} was recorded as {estimate!r}. Write Estimate(value, stderr=...), with single numbers."
        ) from None
    return value, (high - low) / (2 * half_width(level)) if stderr is None else stderr, low, high


def _is_on_bound(value: float, stderr: float, *bounds: float) -> bool:
    reach = 1e-6 * abs(value) + (min(_ON_BOUND * stderr, _ON_BOUND) if math.isfinite(stderr) else 0)
    return any(abs(value - bound) <= reach for bound in bounds)


def _read_pastas(model: pastas_api.Model) -> Fit:
    solver = model.solver
    if hasattr(solver, "sampler"):
        raise CalibError(
            f"The model {model.name!r} uses the Emcee solver, whose burn-in only you can choose. Record its "
            "chain as {name: Estimate(value, draws=...)}, or as Estimate(value, low=..., high=...)."
        )
    if getattr(solver, "result", None) is None:
        raise CalibError(
            f"The model {model.name!r} has not been solved here; it is new, copied or loaded. Call solve() first."
        )
    table = model.parameters
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy().tolist()]
    if all(math.isnan(row["optimal"]) for row in rows) or not _is_solved_as_built(model, table):
        raise CalibError(f"The model {model.name!r} was changed after it was solved. Call solve() again.")
    noise = () if model.noisemodel is None else model.noisemodel.parameters.index
    estimates = {}
    for name, row in zip(table.index.tolist(), rows, strict=True):
        if row["vary"]:
            value, stderr = float(row["optimal"]), _number(row.get("stderr"))
            on_bound = _is_on_bound(value, stderr, _number(row["pmin"]), _number(row["pmax"]))
            estimates[name] = Estimate(value, stderr, nuisance=name in noise, at_bound=on_bound)
    covariance = None if solver.pcov is None else solver.pcov.to_numpy()
    converged = bool(getattr(solver.result, "success", True))
    residuals = getattr(solver.result, "fun", None)
    return Fit(estimates, covariance, converged, residuals=residuals, has_noise_model=len(noise) > 0)


def _is_solved_as_built(model: pastas_api.Model, table: Any) -> bool:
    return model.solver.pcov is None or len(model.solver.pcov) == int(table["vary"].to_numpy().sum())


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _read_pair(values: Any, covariance: Any, truth: Mapping[str, Any]) -> Fit:
    size = np.size(values)
    if np.ndim(values) != 1 or np.shape(covariance) != (size, size):
        raise CalibError(
            f"A pair must be (popt, pcov), but its shapes are {np.shape(values)} and {np.shape(covariance)}. "
            "Pass the covariance matrix, not standard errors."
        )
    if len(truth) != size:
        raise CalibError(
            f"popt has {size} values but the truth has {len(truth)} ({', '.join(map(str, truth))}). "
            "Give one true value for each, in the same order."
        )
    covariance = np.asarray(covariance, dtype=float)
    with np.errstate(invalid="ignore"):  # A negative variance is a failed fit.
        errors = np.sqrt(covariance.diagonal())
    return Fit({name: Estimate(*pair) for name, *pair in zip(truth, values, errors, strict=True)}, covariance)


def _read_lmfit(result: Any) -> Fit:
    df = max(result.nfree, 1) if getattr(result, "scale_covar", True) else None
    estimates = {}
    for name in result.var_names:
        parameter = result.params[name]
        stderr = _number(parameter.stderr)
        on_bound = _is_on_bound(parameter.value, stderr, parameter.min, parameter.max)
        estimates[name] = Estimate(parameter.value, stderr, df=df, at_bound=on_bound)
    return Fit(estimates, getattr(result, "covar", None), bool(result.success))


def _read_statsmodels(result: Any, level: float) -> Fit:
    params = result.params
    names = params.index if hasattr(params, "index") else result.model.data.param_names
    ends = np.asarray(result.conf_int(alpha=1 - level))
    estimates = {
        str(name): Estimate(value, stderr, low=low, high=high)
        for name, value, stderr, (low, high) in zip(names, params, result.bse, ends, strict=True)
    }
    optimiser = getattr(result, "mle_retvals", None) or {}
    converged = optimiser.get("converged", getattr(result, "converged", True))
    return Fit(estimates, np.asarray(result.cov_params()), bool(converged))
