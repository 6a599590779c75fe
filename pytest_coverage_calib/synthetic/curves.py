"""The true curves of simulated heads, which Pastas' bands should hold."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from ..fits.dates import unambiguous
from ..fits.pastas_api import Model
from ..values import Array, CalibError


class TrueCurves(ABC):
    head: pd.Series

    @property
    @abstractmethod
    def _made_by(self) -> tuple[Model, pd.Series]:
        """The model that simulated the heads, and the true value of each of its parameters."""

    def simulation(self, tmin: Any = None, tmax: Any = None) -> pd.Series:
        """The truth for `ci_simulation`; by default from the first head to the last."""
        (model, values), tmin, tmax = self._made_by, unambiguous(tmin), unambiguous(tmax)
        return self._cut(model.simulate(values.to_numpy(), tmin=tmin, tmax=tmax), tmin, tmax)

    def contribution(self, name: str, tmin: Any = None, tmax: Any = None, **options: Any) -> pd.Series:
        """The truth for `ci_contribution`."""
        options |= {"tmin": unambiguous(tmin), "tmax": unambiguous(tmax), "p": self._parameters_of(name)}
        return self._cut(self._made_by[0].get_contribution(name, **options), tmin, tmax)

    def step_response(self, name: str, cutoff: float = 0.95, **options: Any) -> pd.Series:
        """The truth for `ci_step_response`, until it reaches `cutoff` of its end.

        A band is as long as its own fit's response, so the far tail would often be missing.
        """
        response = self._made_by[0].get_step_response(name, p=self._parameters_of(name), **options)
        if not isinstance(response, pd.Series):
            raise CalibError(f"The stress model {name!r} has no single step response. For a well, pass istress=.")
        size = response.abs().to_numpy()
        return response.iloc[: np.argmax(size >= cutoff * size[-1]) + 1]

    def block_response(self, name: str, cutoff: float = 0.95, **options: Any) -> pd.Series:
        """The truth for `ci_block_response`, for as long as `step_response` is."""
        steps = len(self.step_response(name, cutoff, **options))
        return self._made_by[0].get_block_response(name, p=self._parameters_of(name), **options).iloc[:steps]

    def _cut(self, series: pd.Series, tmin: Any, tmax: Any) -> pd.Series:
        first, last = self.head.index[[0, -1]]
        return series.loc[first if tmin is None else None : last if tmax is None else None]

    def _parameters_of(self, name: str) -> Array:
        model, values = self._made_by
        if name not in model.stressmodels:
            raise CalibError(f"The model has no stress model {name!r}. It has {', '.join(model.stressmodels)}.")
        return np.asarray(values[model.stressmodels[name].parameters.index])
