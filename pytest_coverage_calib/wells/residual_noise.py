"""The noise that a solved model's residuals show, whatever the model assumes of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..fits.pastas_api import AssumedNoise
from ..stats.autoregression import (
    accumulate,
    ar1_innovations,
    arma_innovations,
    decay,
    deviance,
    estimate_alpha,
    estimate_arma,
    previous,
)
from ..stats.scale import root_mean_square
from ..stats.unequal_noise import estimate_sizes
from ..synthetic.noise import AR1, ARMA11, as_days
from ..values import Array

# Losses of deviance: one that no data could show, and one that chance does not give.
_NEGLIGIBLE = 0.01
_DECISIVE = 25


@dataclass(frozen=True, eq=False)
class ResidualNoise:
    """A process, with the factors by which its innovations and its values vary from head to head.

    `overrules_model` says that the residuals did not bear out the parameters of the model's noise model.
    """

    process: AR1
    days: Array
    residuals: Array
    of_innovations: Array | float = 1.0
    of_values: Array | float = 1.0
    overrules_model: bool = False

    @property
    def is_weighted(self) -> bool:
        return isinstance(self.of_values, np.ndarray)

    def gaussian(self, rng: np.random.Generator, times: Any) -> Array:
        return self.coloured(rng.standard_normal(len(times)), times)

    def coloured(self, innovations: Array, times: Any) -> Array:
        """Turn innovations into this noise, for one series or one in each column."""
        return (self.of_values * self.process.colour((self.of_innovations * innovations.T).T, times).T).T

    def wild(self, rng: np.random.Generator, times: Any) -> Array:
        """The residuals' own innovations with random signs, which keeps their heavy tails and when they fell."""
        left, carried, innovations = self._recursion
        flipped = innovations * (2 * rng.integers(2, size=len(innovations)) - 1)
        return self.of_values * accumulate(left, flipped + carried * previous(flipped))

    @cached_property
    def _recursion(self) -> tuple[Array, Array, Array]:
        left = decay(self.days, self.process.decay_time)
        carried = decay(self.days, self.process.carry_time if isinstance(self.process, ARMA11) else 0)
        return left, carried, arma_innovations(left, carried, self.residuals / self.of_values)


def estimate_noise(residuals: Any, weights: Array, assumed: AssumedNoise | None) -> ResidualNoise:
    """Estimate the noise: no noise model does not mean white, and one counts only as far as the residuals agree."""
    days, values = as_days(residuals.index), residuals.to_numpy()
    arma = assumed is not None and assumed.beta is not None
    if np.ptp(weights):
        return _weighted(days, values, weights, arma)
    if assumed and _is_borne_out(assumed, days, values):
        return ResidualNoise(_process(days, values, assumed.alpha, assumed.beta), days, values)
    return ResidualNoise(_estimated(days, values, arma), days, values, overrules_model=assumed is not None)


def _is_borne_out(assumed: AssumedNoise, days: Array, values: Array) -> bool:
    if assumed.beta is not None and not assumed.free:
        return False
    alpha = estimate_alpha(days, values)
    loss = deviance(days, values, assumed.alpha, assumed.beta) - deviance(days, values, alpha)
    if assumed.free:
        # A solve that starts far under the time step feels no slope, and leaves the decay time there.
        return loss < _DECISIVE or alpha < 2 * assumed.alpha
    return loss < _NEGLIGIBLE


def _estimated(days: Array, values: Array, arma: bool) -> AR1:
    alpha, beta = estimate_arma(days, values) if arma else (estimate_alpha(days, values), None)
    return _process(days, values, alpha, beta)


def _process(days: Array, values: Array, alpha: float, beta: float | None) -> AR1:
    if beta is None:
        return AR1(root_mean_square(ar1_innovations(decay(days, alpha), values)), alpha=alpha)
    return ARMA11(root_mean_square(values), alpha=alpha, beta=beta)


def _weighted(days: Array, values: Array, weights: Array, arma: bool) -> ResidualNoise:
    used = weights > 0
    sizes = estimate_sizes(days[used], values[used], weights[used])
    process = _estimated(days[used], sizes.equalised, arma)
    of_innovations, of_values = np.ones((2, len(values)))
    of_innovations[used], of_values[used] = sizes.of_innovations, sizes.of_values
    if not used.all():  # Often outliers, which a noise model still carries into the next head.
        of_values[~used] = root_mean_square(values[~used]) / process.sigma or 1
    return ResidualNoise(process, days, values, of_innovations, of_values)
