"""Noise processes. Each is called with a generator and the times, and returns one value for each time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..fits.dates import unambiguous
from ..fits.pastas_api import NoiseModel
from ..stats.autoregression import accumulate, ar1_series, decay
from ..values import Array, CalibError, require_number, require_positive

type Noise = Callable[[np.random.Generator, Any], Any] | None


def as_days(times: Any) -> Array:
    """Turn dates into days since the first; numbers are days already."""
    values = np.asarray(times)
    if values.dtype.kind in "OUS":
        import pandas as pd

        values = np.asarray(pd.to_datetime(list(map(unambiguous, values.tolist())), utc=True).tz_convert(None))
    if values.dtype.kind in "mM":
        values = (values - values[:1]) / np.timedelta64(1, "D")
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise CalibError(f"The times must be a sequence of dates or numbers with none missing, not {times!r:.80}.")
    return values.astype(float, copy=False)


@dataclass(frozen=True)
class Process(ABC):
    """Noise of standard deviation `sigma`. With `df`, its innovations follow Student's t."""

    sigma: float
    df: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_positive("sigma", self.sigma)
        if self.df is not None:
            require_number("df", self.df, "above 2, or the noise has no variance", lambda df: df > 2)

    def __call__(self, rng: np.random.Generator, times: Any) -> Array:
        size = len(times)
        if self.df is None:
            return self.colour(rng.standard_normal(size), times)
        return self.colour(rng.standard_t(self.df, size) * math.sqrt(1 - 2 / self.df), times)

    @abstractmethod
    def colour(self, innovations: Array, times: Any) -> Array:
        """The noise that innovations of variance 1 give, for one series or one in each column."""

    @property
    def truth(self) -> dict[str, float]:
        """The values that Pastas' noise model should find."""
        return {}

    @property
    def noise_model(self) -> NoiseModel:
        return None

    def declared_sigma(self, times: Any) -> float | Array:
        """The true error: a number, or the covariance matrix of correlated noise."""
        if self.noise_model is None:
            return self.sigma
        factor = self.colour(np.eye(len(times)), times)
        return np.asarray(factor @ factor.T)


@dataclass(frozen=True)
class White(Process):
    """Independent noise."""

    def colour(self, innovations: Array, times: Any) -> Array:
        return self.sigma * innovations


@dataclass(frozen=True)
class AR1(Process):
    """Noise whose correlation is `rho` after one day, or decays in `alpha` days.

    It is stationary from the first point, and exact on irregular steps.
    """

    rho: float | None = None
    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.rho is None) == (self.alpha is None):
            raise CalibError(f"{self!r} needs exactly one of rho= (per day) and alpha= (in days).")
        if self.rho is None:
            require_positive("alpha", self.alpha)
        else:
            require_number("rho", self.rho, "at least 0 and under 1", lambda rho: 0 <= rho < 1)

    @property
    def decay_time(self) -> float:
        return self.alpha or _decay_time(self.rho or 0)

    @property
    def truth(self) -> dict[str, float]:
        return {"noise_alpha": self.decay_time} if self.decay_time else {}

    @property
    def noise_model(self) -> NoiseModel:
        return "ar" if self.decay_time else None

    def colour(self, innovations: Array, times: Any) -> Array:
        days = as_days(times)
        if (days[1:] > days[:-1]).all():
            return self._colour_in_order(self.sigma * innovations, days)
        distinct, position = np.unique(days, return_inverse=True)
        if len(distinct) < len(days):
            raise CalibError("A time occurs twice, where correlated noise would be identical. Keep each time once.")
        return np.asarray(self._colour_in_order(self.sigma * innovations, distinct)[position])

    def _colour_in_order(self, innovations: Array, days: Array) -> Array:
        return ar1_series(decay(days, self.decay_time), innovations)


@dataclass(frozen=True)
class ARMA11(AR1):
    """AR(1) noise that also carries over `theta` of yesterday's innovation; `beta` is that as a decay time.

    This is the recursion of Pastas' ArmaNoiseModel. On regular steps it is stationary from the first point;
    on irregular steps `sigma` is the root of the mean variance.
    """

    theta: float | None = None
    beta: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.theta is None) == (self.beta is None):
            raise CalibError(f"{self!r} needs exactly one of theta= (per day) and beta= (in days).")
        if self.theta is None:
            require_number("beta", self.beta, "a number of days, negative for a negative theta")
        else:
            require_number("theta", self.theta, "between -1 and 1", lambda theta: abs(theta) < 1)

    @property
    def carry_time(self) -> float:
        return self.beta or _decay_time(self.theta or 0)

    @property
    def truth(self) -> dict[str, float]:
        return super().truth | {"noise_beta": self.carry_time}

    @property
    def noise_model(self) -> NoiseModel:
        return "arma"

    def _colour_in_order(self, innovations: Array, days: Array) -> Array:
        if len(days) == 1:
            return innovations
        left, carried = decay(days, self.decay_time), decay(days, self.carry_time)
        # Kalman's innovations form: a stationary start then needs no draws from before the first time.
        added = 1 + carried**2 + 2 * left * carried
        added[0] = added[1] / (1 - left[1] ** 2)
        scale = np.sqrt(_innovation_variances(added[0], carried))
        shocks = (scale * innovations.T).T
        shocks[1:] += (carried[1:] / scale[:-1] * innovations[:-1].T).T
        return accumulate(left, shocks) / math.sqrt(accumulate(left**2, added).mean())


def _innovation_variances(first: float, carried: Array) -> Array:
    found = [variance := float(first)]
    for square in (carried[1:] ** 2).tolist():
        found.append(variance := 1 + square * (1 - 1 / variance))
        if variance - 1 < 1e-15:
            break
    return np.pad(found, (0, len(carried) - len(found)), constant_values=1)


def _decay_time(per_day: float) -> float:
    return math.copysign(1 / math.log(abs(per_day)), per_day) if per_day else 0.0


def check_noise(noise: Any) -> None:
    if noise is not None and (not callable(noise) or isinstance(noise, type)):
        raise CalibError(
            f"noise={noise!r} is not a noise process. Write White(0.1), AR1(0.1, rho=0.9), None, or a "
            "function of (rng, times)."
        )


def draw(
    noise: Callable[[np.random.Generator, Any], Any], rng: np.random.Generator, times: Any, what: str = ""
) -> Array:
    values = np.asarray(noise(rng, times), dtype=float)
    if values.shape != (len(times),) or not np.isfinite(values).all():
        what = what or f"The noise {noise!r}"
        raise CalibError(
            f"{what} gave values of shape {values.shape}, {np.sum(~np.isfinite(values))} of them "
            f"not finite. It must give {len(times)} finite numbers, one for each time."
        )
    return values
