"""Heads that a Pastas model simulates at a given truth, for any component that Pastas has."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.dates import unambiguous
from ..fits.pastas_fit import NoiseChoice, choose_noise_model
from ..text import listed
from ..values import NOISE_PARAMETERS, CalibError, require_number
from .curves import TrueCurves
from .noise import Noise, Process
from .series import tidy_times
from .truth import Truth, noise_truth


class TrueModel(NamedTuple):
    """An unsolved copy of the user's model, the true `values` of all its parameters, and its heads without noise."""

    model: pastas_api.Model
    values: pd.Series
    free: list[str]
    solve: dict[str, Any]
    clean: pd.Series
    starts_at_the_mean: bool

    def truth_under(self, noise: Noise) -> Truth:
        of_noise = pastas_api.noise_names(self.model)
        free = {name: float(self.values[name]) for name in self.free if name not in of_noise}
        return Truth(free | noise_truth(noise, of_noise, self.free), noise, self.values.to_dict())


@dataclass(frozen=True, eq=False)
class ModelHeads(TrueCurves):
    """One simulated record of a model: its `head`, and the `truth` that it was made with."""

    head: pd.Series
    truth: dict[str, float]
    _true: TrueModel
    _noise: Noise

    @property
    def clean(self) -> pd.Series:
        return self._true.clean.copy()

    def model(self, noise_model: NoiseChoice = "auto") -> pastas_api.Model:
        """An unsolved copy of the model on these heads, by default with the noise model that it was given."""
        model = pastas_api.copy_with_heads(self._true.model, self.head)
        if self._true.starts_at_the_mean:
            model.set_parameter(model.constant.parameters.index[0], initial=float(self.head.mean()))
        if noise_model != "auto":
            matching = self._noise.noise_model if isinstance(self._noise, Process) else None
            own = pastas_api.noise_model_of(model)
            pastas_api.set_noise_model(model, choose_noise_model(noise_model, own or matching))
        return model

    @property
    def solve_settings(self) -> dict[str, Any]:
        """Keywords for `Model.solve`."""
        return dict(self._true.solve)

    @property
    def _made_by(self) -> tuple[pastas_api.Model, pd.Series]:
        return self._true.model, self._true.values


def true_model(model: Any, truth: Any, times: Any, solve: Mapping[str, Any]) -> TrueModel:
    if not pastas_api.is_model(model):
        raise CalibError(
            f"from_model was given a {type(model).__name__}. Pass a Pastas model; for a stored one, use synthetic.like."
        )
    own_heads = model.oseries.series_original.dropna()
    settings = {key: value for key, value in pastas_api.solve_settings(model).items() if value is not None}
    if times is None:
        index = tidy_times("The model's heads", own_heads.index)
    else:
        index = tidy_times("times", times.index if isinstance(times, pd.Series | pd.DataFrame) else times)
        settings = {key: value for key, value in settings.items() if key not in ("tmin", "tmax")}
    if len(index := index.unique().sort_values()) < 2:
        raise CalibError(f"There are {len(index)} times to simulate heads at. Pass more with times=.")
    settings |= solve
    for end in ("tmin", "tmax"):
        unambiguous(settings.get(end))
    with _in_pastas(index):
        copy = pastas_api.unsolved_copy(model)
        pastas_api.set_heads(copy, pd.Series(0.0, index, name="head"))
        pastas_api.set_window(copy, settings)
    _require_stresses_at(copy, index)
    table = pastas_api.parameter_table(copy)
    left_out = [] if settings.get("fit_constant", True) else _constant_of(copy)
    free = [name for name in pastas_api.free_names(copy) if name not in left_out]
    values = _true_values(table, truth, [*pastas_api.physical_names(copy), *left_out])
    with _in_pastas(index):
        clean = _heads_of(copy, values, index)
    starts = [table.at[name, "initial"] for name in _constant_of(copy) if name in free]
    return TrueModel(copy, values, free, settings, clean, any(math.isclose(one, own_heads.mean()) for one in starts))


@contextmanager
def _in_pastas(times: pd.DatetimeIndex) -> Iterator[None]:
    try:
        with pastas_api.quietly():
            yield
    except Exception as error:  # Pastas raises plain ones.
        raise CalibError(
            f"Pastas cannot simulate the model from {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d} "
            f"({pastas_api.with_place(error)}). Check its stresses, times= and the truth. If they used to work, look "
            "for a change in Pastas."
        ) from error


def _require_stresses_at(model: pastas_api.Model, times: pd.DatetimeIndex) -> None:
    """Refuse a stress of other years. Pastas would fill these with a constant, whose effect no fit can find."""
    for stress in pastas_api.stresses_of(model):
        first, last = stress.series.series_original.index[[0, -1]]
        if first > times[-1] or last < times[0] - model.settings["warmup"]:
            raise CalibError(
                f"A stress of {stress.stress_model} runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, so it cannot move "
                f"heads from {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}. Choose times= inside its years."
            )


def _constant_of(model: pastas_api.Model) -> list[str]:
    return list(model.constant.parameters.index) if model.constant else []


def _heads_of(model: pastas_api.Model, values: pd.Series, times: pd.DatetimeIndex) -> pd.Series:
    """Read the simulation at these times as a fit will. The model's heads are 0."""
    read = -model.residuals(values.to_numpy())
    heads = read.set_axis(read.index.as_unit("ns")).reindex(times).rename("head")
    if heads.hasnans:  # Pastas leaves out heads beyond its window, and all but one in a time step.
        simulated = model.simulate(values.to_numpy(), tmin=times[0], tmax=times[-1])
        heads = heads.fillna(pd.Series(np.interp(times.asi8, simulated.index.as_unit("ns").asi8, simulated), times))
    if not np.isfinite(heads).all():
        raise ValueError("some heads are not finite")
    return heads


def _true_values(table: pd.DataFrame, truth: Any, needed: list[str]) -> pd.Series:
    if not isinstance(truth, Mapping | pd.Series):
        raise CalibError(f"truth={truth!r:.60} cannot be used: write {{name: value}} for {listed(needed, 40)}.")
    given = {name: value for name, value in truth.items() if name in table.index or name not in NOISE_PARAMETERS}
    if unknown := [str(name) for name in given if name not in table.index]:
        raise CalibError(
            f"The truth has {listed(unknown)}, but the model has {listed(list(table.index), 40)}. Make the names agree."
        )
    if lacking := [name for name in dict.fromkeys(needed) if name not in given]:
        raise CalibError(f"The truth lacks {listed(lacking, 40)}, which the fit estimates. Add a value for each.")
    values = table["initial"].copy()
    for name, value in given.items():
        values[name] = require_number(f"truth[{name!r}]", value, "a number")
        low, high = table.at[name, "pmin"], table.at[name, "pmax"]
        if name in needed and (value < low or value > high):
            raise CalibError(
                f"The true {name} of {value:g} lies outside its bounds, {low:g} to {high:g}, so no fit could find it. "
                "Choose another value, check the stress's unit, or move the bound with model.set_parameter()."
            )
    return values
