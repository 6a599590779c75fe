"""The Gaussian likelihood of a model with AR(1) noise, on its real heads or on others at the same times."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.bounds import is_on_bound
from ..stats.autoregression import ar1_innovations, decay
from ..synthetic.noise import as_days
from ..values import Array
from .original import Original
from .quantities import ModelState, Quantity
from .remembering import Remembered, remembering
from .residual_noise import outliers_of

# Pastas cuts a response off at a whole day. A longer step would often cross one, and take the jump for a slope.
_STEP = 1e-7
_KEPT = 200
_RESPONSE_DAYS, _FAR = (20, 500), 5


def _finite(slopes: list[Any]) -> Array:
    """Set slopes that are not finite to 0: where a step cannot be simulated, there is none to follow."""
    return np.asarray(np.nan_to_num(slopes, posinf=0, neginf=0))


def _simulated(model: pastas_api.Model, at: Array, grid: Array, values: Array) -> tuple[Array, float]:
    try:
        simulation = model.simulate(values).to_numpy()
    except ValueError, ArithmeticError:
        simulation = np.full(len(grid), np.nan)
    return simulation, float(np.interp(at, grid, simulation).mean())


class Likelihood:
    """A `Problem` for `stats.profile`. Its coordinates are the free parameters, and then the log of the decay time.

    A parameter that keeps its sign goes by its log, along which a gain and a slow response trade off in a line.
    The others are in units of about their standard error. In the place of the constant, which must make up for every
    change in the others, is the mean of the heads. The outliers of a robust fit are left out.
    """

    def __init__(self, original: Original, quantities: dict[str, Quantity]) -> None:
        self.original, self.quantities, model = original, quantities, original.solved
        table = pastas_api.parameter_table(model)
        # With fit_constant=False, Pastas fits the constant all the same, as the mean of the residuals.
        constant = list(model.constant.parameters.index) if model.constant else []
        unfitted = [] if original.settings.get("fit_constant", True) else constant
        self.names = [
            name for name in table.index if name in (*original.free, *unfitted) and name not in original.noise_names
        ]
        self._optimum = original.optimum.to_numpy()
        self._places, own = table.index.get_indexer(self.names), table.loc[self.names]
        unbounded = [name for name in self.names if name in constant and own.loc[name, ["pmin", "pmax"]].isna().all()]
        self._constant = self.names.index(unbounded[0]) if unbounded and not model.transform else None
        self.bounds = own["pmin"].fillna(-np.inf).to_numpy(), own["pmax"].fillna(np.inf).to_numpy()
        self._sign = (self.bounds[0] > 0) * 1.0 - (self.bounds[1] < 0)
        stored = original.optimum[self.names].to_numpy()
        size = np.maximum(np.abs(stored), 1e-2)
        self._stderr = own["stderr"].to_numpy()
        self._unit = 3 * np.clip(np.nan_to_num(self._stderr, nan=np.inf), 1e-5 * size, np.maximum(size, 1))

        outliers = outliers_of(model, original.residuals)
        residuals, self.left_out = original.residuals[~outliers], int(outliers.sum())
        self.noise = original.noise_in(residuals) if self.left_out else original.noise
        if self._constant is not None:
            self._unit[self._constant] = residuals.std() or 1

        self.times = residuals.index
        self.days, self.weights = as_days(self.times), original.weights_at(self.times)
        self.size = int(np.count_nonzero(self.weights))
        grid = model.simulate(original.optimum.to_numpy()).index
        self._at, self._grid = (np.asarray((times - grid[0]) / pd.Timedelta(days=1)) for times in (self.times, grid))
        self._simulations = Remembered(partial(_simulated, remembering(model), self._at, self._grid), _KEPT)

        step, span = float(np.median(np.diff(self.days))), self.days[-1] - self.days[0]
        ends = np.sort([self._coordinates(bound) for bound in self.bounds], axis=0)
        self.lower, self.upper = np.append(ends[0], math.log(step / 8)), np.append(ends[1], math.log(2 * span))
        # Far under the time step, the decay time has no slope to leave by.
        self.stored = self.point(stored, max(self.noise.process.decay_time, step / 3))
        self.heads = residuals.to_numpy() + self.fitted(self.stored)
        self._scale = 1.0
        self._scale = float(np.linalg.norm(self.residuals(self.stored))) / math.sqrt(self.size)

    def target(self, name: str) -> int | str:
        """The coordinate that stands for this name alone, if there is one."""
        return place if name in self.names and (place := self.names.index(name)) != self._constant else name

    def on(self, heads: Array) -> Self:
        other = copy(self)
        other.heads = heads
        return other

    def point(self, parameters: Array, alpha: float) -> Array:
        """The coordinates of these free parameters and this decay time: the inverse of `parameters`."""
        free = np.array(parameters, dtype=float)
        if self._constant is not None:
            free[self._constant] += self._cached(free)[1]
        return np.asarray(np.clip(np.append(self._coordinates(free), math.log(alpha)), self.lower, self.upper))

    def other_starts(self) -> Iterator[Array]:
        """Start each response at a far other time, where a second optimum most often lies."""
        stored = self.parameters(self.stored)
        for place, name in enumerate(self.names):
            for days in _RESPONSE_DAYS if name.endswith("_a") and self._sign[place] > 0 else ():
                if not 1 / _FAR < stored[place] / days < _FAR:
                    is_shape = np.equal(self.names, f"{name[:-1]}n")
                    start = np.where(is_shape, 1, np.where(np.equal(self.names, name), days, stored))
                    x = self.point(np.clip(start, *self.bounds), math.exp(self.stored[-1]))
                    if self._constant is not None:  # The mean of the heads stays.
                        x[self._constant] = self.stored[self._constant]
                    yield x

    def parameters(self, x: Array) -> Array:
        """The free parameters at these coordinates, in their own units."""
        values = self._scaled(x)
        if self._constant is not None:
            values[self._constant] -= self._cached(values)[1]
        return values

    def values(self, x: Array) -> Array:
        """All parameters of the model at these coordinates, as it simulates with them."""
        return self._with_fixed(self.parameters(x))

    def on_bounds(self, x: Array) -> list[str]:
        rows = zip(self.names, self.parameters(x), self._stderr, *self.bounds, strict=True)
        return [name for name, *row in rows if is_on_bound(*row)]

    def fitted(self, x: Array) -> Array:
        return np.asarray(np.interp(self._at, self._grid, self._simulation(x)))

    def state(self, x: Array) -> ModelState:
        alpha = math.exp(x[-1])
        innovations = ar1_innovations(decay(self.days, alpha), self.heads - self.fitted(x))[self.weights > 0]
        sigma = float(np.linalg.norm(innovations)) / math.sqrt(self.size)
        return ModelState(self.original.solved, self.values(x), sigma, alpha, partial(self._simulation, x))

    def residuals(self, x: Array) -> Array:
        return self.whitened(self.heads - self.fitted(x), x[-1])

    def jacobian(self, x: Array, columns: Array) -> Array:
        here = self.residuals(x)
        slopes = [(self.residuals(moved) - here) / step for moved, step in map(partial(self._nudged, x), columns)]
        return _finite(slopes).T

    def slopes(self, x: Array, of: Callable[[Array], Array] | None = None) -> Array:
        """The slopes of the fitted heads, or `of` another series, in each coordinate but the last."""
        series = of or self.fitted
        here, beside = series(x), (self._nudged(x, column) for column in range(len(x) - 1))
        return _finite([(series(moved) - here) / step for moved, step in beside]).T

    def quantity(self, name: str, x: Array) -> float:
        if name in self.names:
            return float(self.parameters(x)[self.names.index(name)])
        return self.quantities[name].function(self.state(x))

    def gradient(self, name: str, x: Array) -> Array:
        here, beside = self.quantity(name, x), map(partial(self._nudged, x), range(len(x)))
        return _finite([(self.quantity(name, moved) - here) / step for moved, step in beside])

    def _nudged(self, x: Array, column: int) -> tuple[Array, float]:
        moved, step = x.copy(), _STEP if x[column] + _STEP <= self.upper[column] else -_STEP
        moved[column] += step
        return moved, step

    def whitened(self, residuals: Array, log_alpha: float) -> Array:
        """Whiten residuals as Pastas' ArNoiseModel does, so that their sum of squares is all of the likelihood."""
        left = decay(self.days, math.exp(log_alpha))
        determinant = math.exp(float(np.log1p(-left * left).sum()) / (2 * len(left)))
        return np.asarray((ar1_innovations(left, residuals).T * (self.weights * (determinant / self._scale))).T)

    def _coordinates(self, parameters: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.where(self._sign, np.log(np.abs(parameters)), parameters / self._unit)

    def _scaled(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(
                np.clip(np.where(self._sign, self._sign * np.exp(x[:-1]), x[:-1] * self._unit), *self.bounds)
            )

    def _with_fixed(self, free: Array) -> Array:
        values = self._optimum.copy()
        values[self._places] = free
        return np.asarray(values)

    def _simulation(self, x: Array) -> Array:
        simulation, mean = self._cached(values := self._scaled(x))
        return simulation if self._constant is None else simulation + (values[self._constant] - mean)

    def _cached(self, free: Array) -> tuple[Array, float]:
        """A simulation without the constant, and its mean at the heads.

        Most steps change only the noise or the constant, and every twin starts in one place.
        """
        values = self._with_fixed(free)
        if self._constant is not None:
            values[self._places[self._constant]] = 0
        return self._simulations(values)
