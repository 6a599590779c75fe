"""Simulates a solved model over any period, so that within its calibration it stays the model that was fitted."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..values import Array
from .period import OutOfReach, Period, require_stresses, years_of
from .remembering import remembering

# Quarterly readings leave no gap.
_NEAR_DAYS = 60


class Span:
    """A period of a model. `grid` has the time steps of both it and the calibration, and `inside` marks its own.

    Pastas begins its warm-up a fixed time before the window, so that under a slow response the heads depend on the
    window. Here later years continue the calibration's simulation, and earlier ones are joined on to its start.
    """

    def __init__(self, model: pastas_api.Model, period: Period) -> None:
        self.model, self._optimum = model, model.parameters["optimal"].to_numpy(float)
        self.calibration: pd.DatetimeIndex = model.simulate(self._optimum).index
        self.first, self.last = period.ends(self.calibration)
        start, end, step = self.calibration[0], self.calibration[-1], self.calibration[1] - self.calibration[0]
        self._earlier: dict[str, Any] = {"tmin": self.first, "tmax": start} if self.first <= start - step else {}
        self._later: dict[str, Any] = {"tmax": self.last} if self.last >= end + step else {}
        self.is_beyond = bool(self._earlier or self._later)
        if self.is_beyond:
            require_stresses(model, self.calibration, self.first, self.last)
        self.grid = self._series(_heads(self._optimum), joined=False).index if self.is_beyond else self.calibration
        self.inside = np.asarray((self.first <= self.grid) & (self.grid <= self.last))
        if not self.inside.any():
            raise OutOfReach(f"The model has no time step from {self.first} to {self.last}. Choose a longer period.")

    @property
    def years(self) -> str:
        return years_of(self.first, self.last)

    def days_from_heads(self, times: pd.DatetimeIndex) -> Array:
        """Count the days from the nearest fitted head to these times: negative before it, and 0 if it is near."""
        read = self.model.observations().index
        days = np.asarray((times - read[read.get_indexer(times, method="nearest")]) / pd.Timedelta(days=1))
        return np.where(np.abs(days) > _NEAR_DAYS, days, 0)

    def heads(self, values: Array) -> Array:
        """Simulate on the whole grid."""
        return np.asarray(self._series(_heads(values), joined=True))

    def mean(self, method: str, name: str, values: Array, **keywords: Any) -> float:
        """Average a stress model's `get_stress` or `get_contribution`, at its own parameters, over the period."""

        def series(model: pastas_api.Model, window: dict[str, Any]) -> pd.Series:
            return getattr(model, method)(name, p=values, **window, **keywords)

        return float(self._series(series, joined=False).loc[self.first : self.last].mean())

    @cached_property
    def _models(self) -> list[pastas_api.Model]:
        """A model for each window, since a stress is resampled whenever that changes."""
        windows = self._later, self._earlier
        return [remembering(pastas_api.unsolved_copy(self.model) if window else self.model) for window in windows]

    def _series(self, compute: Callable[[pastas_api.Model, dict[str, Any]], pd.Series], *, joined: bool) -> pd.Series:
        own = compute(self._models[0], self._later)
        if not self._earlier:
            return own
        before = compute(self._models[1], self._earlier)
        gap = own.iloc[0] - before.iloc[-1] if joined else 0
        return pd.concat([before[before.index < own.index[0]] + gap, own])


def _heads(values: Array) -> Callable[[pastas_api.Model, dict[str, Any]], pd.Series]:
    return lambda model, window: model.simulate(values, **window)
