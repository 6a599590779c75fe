"""The noise that a solved model's residuals show, whatever the model assumes of them."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..fits.pastas_api import AssumedNoise, Model, misfit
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
from ..stats.noise_shape import Shape, shape_of
from ..stats.scale import root_mean_square
from ..stats.unequal_noise import estimate_sizes
from ..synthetic.global_random import stream
from ..synthetic.noise import AR1, ARMA11, Process, White, as_days
from ..values import Array

# Losses of deviance: one that no data could show, and one that chance does not give.
_NEGLIGIBLE = 0.01
_DECISIVE = 25
# In median distances from the median: 4 standard deviations of Gaussian noise.
_OUTLYING = 6
_LEAST_SERIES, _CELLS = 32, 100_000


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
    overall_size: float = 1.0

    @property
    def overall(self) -> AR1:
        """The process, as large as this noise is over all heads that have weight."""
        return replace(self.process, sigma=self.process.sigma * self.overall_size) if self.is_weighted else self.process

    @property
    def is_weighted(self) -> bool:
        return isinstance(self.of_values, np.ndarray)

    def gaussian(self, rng: np.random.Generator, times: Any) -> Array:
        return self.coloured(rng.standard_normal(len(times)), times)

    def coloured(self, innovations: Array, times: Any) -> Array:
        """Turn innovations into this noise, for one series or one in each column."""
        return (self.of_values * self.process.colour((self.of_innovations * innovations.T).T, times).T).T

    def shape_at(self, fitted: Array) -> Shape:
        """Find how the innovations vary with the season and these heads. Weights have said that already."""
        left, _, innovations = self._recursion
        if self.is_weighted:
            return Shape()
        is_arma = isinstance(self.process, ARMA11)
        return shape_of(self.days, fitted, innovations if is_arma else ar1_innovations(left, self.residuals))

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


def outliers_of(model: Model, residuals: Any) -> Array:
    """Mark the heads that a robust `loss` set aside: those far out in the residuals, or in what the solver saw."""
    terms, is_robust = misfit(model)
    found = np.zeros(len(residuals), dtype=bool)
    if is_robust and len(terms) == len(residuals):
        for series in (terms, residuals.to_numpy()):
            distances = np.abs(series - np.median(series[terms != 0]))
            found |= distances > _OUTLYING * np.median(distances[terms != 0])
    return found


def noise_of_heads(model: Model, residuals: Any) -> tuple[float, float]:
    """The noise in GHG and GLG: the size and decay time of the AR(1) process that best describes the residuals.

    Heads without weight and outliers do not count. Otherwise the noise model and the weights have no part in it.
    """
    terms, counted = misfit(model)[0], ~outliers_of(model, residuals)
    if terms is not None and len(terms) == len(residuals) and terms.any():
        counted &= terms != 0
    return _nearest_ar1(as_days(residuals.index[counted]), residuals.to_numpy()[counted])


def true_noise_of_heads(process: Process | None, model: Model) -> tuple[float, float]:
    """What `noise_of_heads` finds in the long run, if this process is drawn at the times of the model's heads."""
    if process is None or type(process) in (White, AR1):
        return getattr(process, "sigma", 0.0), getattr(process, "decay_time", 0.0)
    return _in_the_long_run(process, as_days(model.observations().index).tobytes())


@lru_cache(maxsize=8)
def _in_the_long_run(process: Process, packed_days: bytes) -> tuple[float, float]:
    days = np.frombuffer(packed_days)
    innovations = stream(0).standard_normal((len(days), max(_CELLS // len(days), _LEAST_SERIES)))
    return _nearest_ar1(days, process.colour(innovations, days))


def _nearest_ar1(days: Array, series: Array) -> tuple[float, float]:
    alpha = estimate_alpha(days, series)
    return root_mean_square(ar1_innovations(decay(days, alpha), series).ravel()), alpha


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
    overall = root_mean_square(sizes.of_innovations * sizes.of_values)
    return ResidualNoise(process, days, values, of_innovations, of_values, overall_size=overall)
