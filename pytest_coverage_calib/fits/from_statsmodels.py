"""Read what statsmodels returns."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..values import Array, CalibError, Estimate, Fit
from .arrays import series_or_none

_MODELS_OF_DEPENDENCE = {"GLSAR", "MixedLM", "GEE", "TimeSeriesModel"}
_COVARIANCES_OF_DEPENDENCE = ("hac", "cluster", "nw-")


def read_statsmodels(fit: Any, level: float) -> Fit:
    # The wrapper only adds labels, at many times the cost of the numbers.
    result = getattr(fit, "_results", fit)
    kinds = {kind.__name__ for kind in type(result.model).__mro__}
    values = np.asarray(result.params, dtype=float)
    names = _names(result, values)
    units = np.ones(len(values))
    if "MixedLM" in kinds:  # Its variances are kept as multiples of the residual variance.
        units[result.model.k_fe :] = result.scale
    ends = np.asarray(result.conf_int(alpha=1 - level)) * units[:, None]
    df = getattr(result, "df_resid_inference", result.df_resid) if getattr(result, "use_t", False) else None
    rows = zip(names, values * units, np.asarray(result.bse) * units, ends, strict=True)
    free = [name not in getattr(result, "fixed_params", ()) for name in names]
    estimates = {
        name: Estimate(value, stderr, df=df, low=low, high=high)
        for (name, value, stderr, (low, high)), is_free in zip(rows, free, strict=True)
        if is_free
    }
    optimiser = getattr(result, "mle_retvals", None) or {}
    return Fit(
        estimates,
        (np.asarray(result.cov_params()) * np.outer(units, units))[np.ix_(free, free)],
        bool(optimiser.get("converged", getattr(result, "converged", True))),
        residuals=None if "MixedLM" in kinds else _residuals(result),  # Those would take a solve for each group.
        has_noise_model=_allows_for_dependence(result, kinds),
        source="statsmodels",
    )


def _names(result: Any, values: Array) -> list[str]:
    kind = type(result.model).__name__
    if values.ndim != 1:
        raise CalibError(
            f"The {kind} result has a table of parameters, of shape {values.shape}. Record those that you want "
            "as {name: Estimate(value, stderr=...)}."
        )
    labels = result.params.index if hasattr(result.params, "iloc") else result.model.data.param_names
    names = [str(label) for label in labels]
    if not len(set(names)) == len(names) == len(values):
        raise CalibError(
            f"The {kind} result has {len(values)} parameters, named {', '.join(names)}. Give each column of the "
            "model a name of its own."
        )
    return names


def _residuals(result: Any) -> Array | None:
    """The residuals that the model takes as independent: whitened or standardised, where it has such."""
    for name in ("wresid", "resid_pearson", "resid"):
        with suppress(AttributeError, NotImplementedError, ValueError):  # Not every model defines what it inherits.
            return series_or_none(getattr(result, name))
    return None


def _allows_for_dependence(result: Any, kinds: set[str]) -> bool:
    if str(getattr(result, "cov_type", "")).lower().startswith(_COVARIANCES_OF_DEPENDENCE):
        return True
    if "GLS" in kinds and np.ndim(result.model.sigma) == 2:
        return True
    return bool(kinds & _MODELS_OF_DEPENDENCE) and "RecursiveLS" not in kinds
