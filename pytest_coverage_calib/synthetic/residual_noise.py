"""The noise that a solved model's residuals show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..fits import pastas_api
from ..stats.autoregression import accumulate, ar1_innovations, decay, estimate_alpha, previous
from ..values import Array, CalibError
from .noise import AR1, ARMA11, as_days


def estimate_noise(model: pastas_api.Model, optimum: Any, residuals: Any) -> AR1:
    """With the model's own noise parameters, or else estimated ones: no noise model does not mean white noise."""
    days, values = as_days(residuals.index), residuals.to_numpy()
    if not values.any():
        raise CalibError(f"The model {model.name!r} has no residuals to estimate noise from. Pass noise=.")
    kind = pastas_api.noise_model_of(model)
    if kind == "arma":
        alpha, beta = optimum.iloc[-2:].tolist()
        return ARMA11(float(np.sqrt(np.mean(values**2))), alpha=alpha, beta=beta)
    alpha = float(optimum.iloc[-1]) if kind else estimate_alpha(days, values)
    return AR1(float(np.sqrt(np.mean(ar1_innovations(decay(days, alpha), values) ** 2))), alpha=alpha)


@dataclass(frozen=True, eq=False)
class Wild:
    """The residuals' own innovations with random signs, which keeps their heavy tails and when they fell."""

    innovations: Array
    left: Array
    carried: Array

    @classmethod
    def of(cls, process: AR1, residuals: Any) -> "Wild":
        days, values = as_days(residuals.index), residuals.to_numpy()
        left = decay(days, process.decay_time)
        carried = decay(days, process.carry_time if isinstance(process, ARMA11) else 0)
        return cls(accumulate(-carried, values - left * previous(values)), left, carried)

    def __call__(self, rng: np.random.Generator, times: Any) -> Array:
        flipped = self.innovations * (2 * rng.integers(2, size=len(self.innovations)) - 1)
        return accumulate(self.left, flipped + self.carried * previous(flipped))
