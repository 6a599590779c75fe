"""The twin of a real model: its optimum as the truth, its own times, and fresh noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.pastas_fit import NoiseChoice, choose_noise_model
from ..values import Array, CalibError
from .noise import Noise, Process, check_noise
from .original import Original


@dataclass(frozen=True, eq=False)
class Twin:
    truth: dict[str, float]
    head: pd.Series
    _original: Original
    _later_noise: Array

    @property
    def clean(self) -> pd.Series:
        return self._original.clean.iloc[: len(self.head)].copy()

    def model(self, noise_model: NoiseChoice = "auto") -> pastas_api.Model:
        """A copy of the original on these heads, which a solve starts from the stored initial values."""
        model = self._original.with_heads(self.head)
        pastas_api.set_noise_model(model, choose_noise_model(noise_model, self._original.noise_model))
        return model

    @property
    def solve_settings(self) -> dict[str, Any]:
        """Keywords for `Model.solve`."""
        return self._original.settings | ({"tmax": self.head.index[-1]} if len(self._later_noise) else {})

    def simulation(self, tmin: Any = None, tmax: Any = None) -> pd.Series:
        """The truth for `ci_simulation`; by default over the calibration window."""
        return self._original.solved.simulate(self._original.optimum.to_numpy(), **self._window(tmin, tmax))

    def contribution(self, name: str, tmin: Any = None, tmax: Any = None, **options: Any) -> pd.Series:
        """The truth for `ci_contribution`."""
        options |= self._window(tmin, tmax)
        return self._original.solved.get_contribution(name, p=self._parameters_of(name), **options)

    def step_response(self, name: str, cutoff: float = 0.95, **options: Any) -> pd.Series:
        """The truth for `ci_step_response`, until it reaches `cutoff` of its end.

        A band is as long as its own fit's response, so the far tail would often be missing.
        """
        response = self._original.solved.get_step_response(name, p=self._parameters_of(name), **options)
        if not isinstance(response, pd.Series):
            raise CalibError(f"The stress model {name!r} has no single step response. For a well, pass istress=.")
        size = response.abs().to_numpy()
        return response.iloc[: np.argmax(size >= cutoff * size[-1]) + 1]

    @property
    def held_out(self) -> pd.Series:
        """The truth for `prediction_interval`: noisy heads after the split, on the model's time grid."""
        if not len(self._later_noise):
            raise CalibError("This twin has no held-out heads. Make it with synthetic.like(model, split='2012').")
        times = self._original.clean.index[len(self.head) :]
        grid = self.simulation(tmax=self._original.settings["tmax"])
        nearest, first = np.unique(grid.index.get_indexer(times, method="nearest"), return_index=True)
        return (grid.iloc[nearest] + self._later_noise[first]).rename(self.head.name)

    def _window(self, tmin: Any, tmax: Any) -> dict[str, Any]:
        if tmax is None and len(self._later_noise):
            tmax = self.head.index[-1]
        return {"tmin": tmin, "tmax": tmax}

    def _parameters_of(self, name: str) -> Array:
        stresses = self._original.solved.stressmodels
        if name not in stresses:
            raise CalibError(f"The model has no stress model {name!r}. It has {', '.join(stresses)}.")
        return np.asarray(self._original.optimum[stresses[name].parameters.index])


def choose_noise(original: Original, choice: Any) -> tuple[Noise, Any]:
    """What to draw from, and the process that knows its true parameters."""
    if isinstance(choice, str):
        if choice not in ("gaussian", "wild"):
            raise CalibError(f"noise={choice!r} is not known. Write 'gaussian', 'wild', None or a process.")
        return original.wild if choice == "wild" else original.noise, original.noise
    check_noise(choice)
    return choice, choice


def make_twin(original: Original, process: Any, noise: Array, split: Any) -> Twin:
    truth = {name: float(original.optimum[name]) for name in original.free if name not in original.noise_names}
    if isinstance(process, Process):
        own_names = {f"noise_{name.rpartition('_')[2]}": name for name in original.noise_names}
        for name, value in process.truth.items():
            if name not in own_names or own_names[name] in original.free:
                truth[own_names.get(name, name)] = value
    count = len(noise) if split is None else original.earlier_count(split)
    return Twin(truth, (original.clean + noise).iloc[:count], original, noise[count:])


def describe(original: Original, choice: Any, process: Any, split: Any) -> dict[str, str]:
    """What a reader must know to judge a twin's verdict."""
    if isinstance(choice, str):
        sizes = ", ".join(f"{name.removeprefix('noise_')}={days:.3g} days" for name, days in process.truth.items())
        kind = "the residuals' innovations with random signs" if choice == "wild" else "Gaussian"
        noise = f"{kind}, {type(process).__name__} with sigma={process.sigma:.3g}, {sizes}, from the residuals"
    else:
        noise = f"as given, {choice if isinstance(choice, Process) else getattr(choice, '__name__', choice)}"
    shown = original.settings | {"freq": original.solved.settings["freq"]} | ({} if split is None else {"tmax": split})
    settings = ", ".join(f"{key}={_brief(value)}" for key, value in shown.items() if value is not None)
    return {"source": original.source, "noise": noise, "start": original.start, "solve": settings}


def _brief(value: Any) -> str:
    return "given" if np.ndim(value) else str(value).removesuffix(" 00:00:00")
