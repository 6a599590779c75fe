"""Sets the error that a well's own years show beside the one that its fit states."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..fits import pastas_api
from ..stats.scatter import Scatter, scatter_of
from ..values import Array, Stated
from .likelihood import Likelihood
from .original import Original

# The decay time, in days, of noise that a fit takes as independent.
_NO_MEMORY = 1e-6


class OwnYears(NamedTuple):
    """`scatter` is that error over the stated one, and `chance` bounds how often a right model shows as much."""

    scatter: float = math.nan
    chance: float = 1.0


def scatters_at(likelihood: Likelihood, x: Array, log_alpha: float, names: list[str]) -> dict[str, Scatter]:
    """Measure the scatter of these names, where the record shows it, for a fit that takes this decay time."""
    used, gradients = likelihood.weights > 0, np.array([likelihood.gradient(name, x)[:-1] for name in names])
    residuals = likelihood.whitened(likelihood.heads - likelihood.fitted(x), log_alpha)
    slopes = likelihood.whitened(likelihood.slopes(x), log_alpha)
    found = scatter_of(likelihood.days[used], residuals[used], slopes[used], gradients)
    return {name: one for name, one in zip(names, found, strict=True) if one}


def own_years(likelihood: Likelihood, stated: Mapping[str, Stated]) -> dict[str, OwnYears]:
    """Compare the two errors of each physical parameter and quantity, at the user's own optimum and noise model."""
    original = likelihood.original
    names = [name for name in stated if name in likelihood.names or name in likelihood.quantities]
    is_own_ar = original.noise_model == "ar" and not pastas_api.has_custom_noise_model(original.solved)
    if original.noise_model is None or is_own_ar:
        log_alpha = math.log(max(original.optimum[original.noise_names[0]] if is_own_ar else 0, _NO_MEMORY))
    else:
        log_alpha = likelihood.stored[-1]
    # Of another noise model or loss it is not known what scatter a right fit would show.
    is_known = (original.noise_model is None or is_own_ar) and not pastas_api.misfit(original.solved)[1]
    found = {}
    for name, one in scatters_at(likelihood, likelihood.stored, log_alpha, names).items() if names else ():
        if stated[name].stderr > 0:
            scatter = one.error / stated[name].stderr
            is_tested = is_known and not stated[name].on_bound
            found[name] = OwnYears(scatter, one.chance(min(scatter, one.ratio)) if is_tested else 1.0)
    return found


def autocorrelation_left(original: Original) -> float:
    """Measure how much each residual follows the one before, in a model that has no noise model to allow for that."""
    return float(original.residuals.autocorr()) if original.noise_model is None else math.nan
