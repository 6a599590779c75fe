"""Heads from rain through a known response, computed without Pastas so that its faults cannot cancel."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, special

from ..fits import pastas_api
from ..fits.pastas_fit import NoiseChoice, choose_noise_model
from ..values import Array, CalibError, require_number, require_positive
from .series import between, frequency, tidy_stress, tidy_times

_CUTOFF = 0.999
_PASTAS_WARMUP_DAYS = 3650


class Recipe(NamedTuple):
    name: str
    A: float
    a: float
    d: float
    n: float | None
    f: float | None
    tmin: Any
    tmax: Any

    @property
    def truth(self) -> dict[str, float]:
        values = {f"{self.name}_{key}": getattr(self, key) for key in "Anaf"} | {"constant_d": self.d}
        return {name: float(value) for name, value in values.items() if value is not None}

    @property
    def memory(self) -> float:
        """The days after which the response is cut off."""
        return float(special.gammaincinv(self.n or 1, _CUTOFF)) * self.a


class Aquifer(NamedTuple):
    """All that is the same in every replicate."""

    recipe: Recipe
    rain: pd.Series
    evap: pd.Series | None
    clean: pd.Series


@dataclass(frozen=True, eq=False)
class Heads:
    head: pd.Series
    truth: dict[str, float]
    _aquifer: Aquifer
    _noise_model: pastas_api.NoiseModel

    @property
    def clean(self) -> pd.Series:
        return self._aquifer.clean.copy()

    def model(self, noise_model: NoiseChoice = "auto") -> pastas_api.Model:
        """The matching Pastas model, unsolved."""
        recipe, rain, evap, _ = self._aquifer
        model = pastas_api.new_model(
            self.head, rain, evap, name=recipe.name, gamma=recipe.n is not None, freq=frequency(rain.index)
        )
        pastas_api.set_noise_model(model, choose_noise_model(noise_model, self._noise_model))
        return model

    @property
    def solve_settings(self) -> dict[str, Any]:
        memory = math.ceil(self._aquifer.recipe.memory)
        return {"warmup": memory} if memory > _PASTAS_WARMUP_DAYS else {}


_recent: deque[tuple[Recipe, list[Any], Aquifer]] = deque(maxlen=4)


def aquifer_for(recipe: Recipe, rain: Any, evap: Any, times: Any) -> Aquifer:
    """Simulate the heads without noise, only once while the inputs' contents stay the same."""
    contents = [part for given in (rain, evap, times) for part in _contents(given)]
    for known_recipe, known_contents, aquifer in tuple(_recent):
        if known_recipe == recipe and all(map(_same, known_contents, contents, strict=False)):
            return aquifer
    aquifer = _simulate(_checked(recipe, evap), rain, evap, times)
    _recent.appendleft((recipe, [np.array(part) for part in contents], aquifer))
    return aquifer


def _contents(given: Any) -> list[Array]:
    index = given.index if hasattr(given, "iloc") else given
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):  # As numbers, with their unit and zone.
        return [np.asarray(None if index is given else given), index.array.view("i8"), np.asarray(str(index.dtype))]
    return [np.asarray(given), np.asarray(index), np.asarray("")]


def _same(known: Array, given: Array) -> bool:
    if known.dtype != given.dtype or known.shape != given.shape:
        return False
    if known.dtype.kind in "fiM" and known.itemsize == 8:  # As integers, NaN equals itself.
        return bool((known.view(np.int64) == given.view(np.int64)).all())
    return bool(known.tolist() == given.tolist())


def _checked(recipe: Recipe, evap: Any) -> Recipe:
    require_number("A", recipe.A, "a number")
    require_number("d", recipe.d, "a number")
    require_positive("a", recipe.a)
    if recipe.n is not None:
        require_positive("n", recipe.n)
    if evap is None:
        if recipe.f is not None:
            raise CalibError(f"f={recipe.f!r} scales the evaporation, but there is none. Pass evap= too.")
        return recipe
    wanted = "0 or negative, as in Pastas: the recharge is rain + f * evap"
    return recipe._replace(f=require_number("f", -1 if recipe.f is None else recipe.f, wanted, lambda f: f <= 0))


def _simulate(recipe: Recipe, rain: Any, evap: Any, times: Any) -> Aquifer:
    recharge = rain = tidy_stress("rain", rain)
    if evap is not None:
        evap = tidy_stress("evap", evap)
        recharge = (rain + recipe.f * evap).dropna()
        if len(recharge) < 2 or frequency(rain.index) != frequency(evap.index):
            raise CalibError(
                f"rain ({_span(rain)}) and evap ({_span(evap)}) do not share their times. Give both the same."
            )
    step = (recharge.index[1] - recharge.index[0]) / pd.Timedelta(days=1)
    length = max(math.ceil(recipe.memory / step), 3) - 1
    wanted = _wanted_times(recipe, recharge, times, length)
    response = np.diff(recipe.A * special.gammainc(recipe.n or 1, np.arange(length + 1) * step / recipe.a))
    size = fft.next_fast_len(len(recharge) + length, real=True)
    heads = recipe.d + fft.irfft(fft.rfft(recharge.to_numpy(), size) * fft.rfft(response, size), size)
    steps = (wanted - recharge.index[0]) / (recharge.index[1] - recharge.index[0])
    clean = np.interp(steps, np.arange(len(recharge)), heads[: len(recharge)])
    return Aquifer(recipe, rain, evap, pd.Series(clean, wanted, name="head"))


def _wanted_times(recipe: Recipe, recharge: pd.Series, times: Any, length: int) -> pd.DatetimeIndex:
    available = recharge.index
    if times is None:
        wanted = available[length - 1 :] if recipe.tmin is None else available
    else:
        wanted = tidy_times("times", getattr(times, "index", None) if _is_dated(times) else times).unique()
    wanted = between(wanted.sort_values().to_series(), recipe.tmin, recipe.tmax).index
    if length > len(available) or (len(wanted) and wanted[0] < available[length - 1]):
        earliest = f"start the heads at {available[length - 1]} or later, or " if length <= len(available) else ""
        raise CalibError(
            f"The warm-up is too short: the response lasts {recipe.memory:.0f} days, but the rain starts at "
            f"{available[0]}. To give every head its full history, {earliest}bring more rain."
        )
    beyond = between(pd.Series(0, [available[-1] + (available[1] - available[0])]), None, recipe.tmax)
    if not len(wanted) or wanted[-1] > available[-1] or (times is None and recipe.tmax is not None and len(beyond)):
        raise CalibError(
            f"The heads asked for (tmin={recipe.tmin!r}, tmax={recipe.tmax!r}, {len(wanted)} times) do not lie "
            f"within the rain ({_span(recharge)}). Move them, or bring more rain."
        )
    return wanted


def _is_dated(times: Any) -> bool:
    return isinstance(getattr(times, "index", None), pd.DatetimeIndex)


def _span(series: pd.Series) -> str:
    return f"{series.index[0]} to {series.index[-1]}, every {frequency(series.index)}"
