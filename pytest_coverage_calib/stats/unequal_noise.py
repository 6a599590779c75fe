"""How the size of residuals varies with the weights that a fit gave them."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from ..values import Array
from .autoregression import ar1_innovations, ar1_series, decay, deviance, estimate_alpha


class Sizes(NamedTuple):
    """The sizes of noise that is `of_values` times a process whose innovations are multiplied by `of_innovations`.

    `equalised` is the series with both taken out.
    """

    of_innovations: Array
    of_values: Array
    equalised: Array


def estimate_sizes(days: Array, series: Array, weights: Array) -> Sizes:
    """Fit sizes as a power of the positive `weights`: -1 if these are right, 0 if they say nothing of the noise.

    The likelihood chooses the power, and whether it acts on the values, as a poorer instrument does, or on the
    innovations, as Pastas' noise models assume.
    """
    logs = np.log(weights) - np.log(weights).mean()  # Centred, so that the sizes drop out of the likelihood.
    ones = np.ones(len(series))

    def equalise(point: Array, on_values: bool) -> Sizes:
        left, sizes = decay(days, np.exp(point[0])), np.exp(point[1] * logs)
        if on_values:
            return Sizes(ones, sizes, series / sizes)
        return Sizes(sizes, ones, ar1_series(left, ar1_innovations(left, series) / sizes))

    def misfit(point: Array, on_values: bool) -> float:
        return deviance(days, equalise(point, on_values).equalised, np.exp(point[0]))

    step = np.median(np.diff(days))
    start = np.array([np.log(max(estimate_alpha(days, series), step)), -0.5])
    bounds = [(np.log(step / 20), np.log(days[-1] - days[0]) + 1), (-4, 4)]
    fits = {
        on_values: optimize.minimize(misfit, start, (on_values,), "Nelder-Mead", bounds=bounds, tol=1e-7)
        for on_values in (True, False)
    }
    # Where the two are as good, rounding must not choose.
    on_values = bool(fits[True].fun < fits[False].fun + 1)
    return equalise(fits[on_values].x, on_values)
