"""Quantities that follow from a model's parameters: the user's own functions, and ready-made ones."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.derived import call_quantity
from ..limits import READY_MADE
from ..values import Array, CalibError
from .extremes import LEAST_YEARS, Extreme

WITH_NOISE = frozenset({"GHG", "GLG"})
_SHARE = 0.95


@dataclass
class ModelState:
    """A model at some values of all its parameters, with the size and decay time of its `noise_of_heads`."""

    model: pastas_api.Model
    values: Array
    sigma: float
    alpha: float
    simulate: Callable[[], Array] | None = None

    @cached_property
    def simulation(self) -> Array:
        return self.simulate() if self.simulate else np.asarray(self.model.simulate(self.values))


class Quantity(NamedTuple):
    function: Callable[[ModelState], float]
    meaning: str = ""
    caveat: str = ""
    """What a reader must know even of a pass."""
    extreme: Extreme | None = None


def check_quantities(given: Any) -> dict[str, Any]:
    """Each name with its function, or with None if it is ready-made."""
    if not isinstance(given, Mapping):
        listed = [given] if isinstance(given, str) else given or ()
        given = dict.fromkeys(listed) if isinstance(listed, list | tuple) else {"": given}
    for name, function in given.items():
        if function and str(name).upper() in WITH_NOISE:
            raise CalibError(
                f"A function of the parameters gives the {name} of heads without noise, which real heads go beyond. "
                f"Write [{name.upper()!r}] for that of heads with their noise, or name yours 'noise-free {name}'."
            )
        if not (callable(function) or (function is None and name in READY_MADE)):
            raise CalibError(
                f"{name or function!r} is not a quantity. Choose from {', '.join(READY_MADE)}, or write "
                "{'name': lambda p: ...} with a function of the parameters."
            )
    return dict(given)


def quantities_of(model: pastas_api.Model, given: Any, *, may_lack: bool = False) -> dict[str, Quantity]:
    found: dict[str, Quantity] = {}
    names = model.parameters.index
    for name, function in check_quantities(given).items():
        if name in names:
            raise CalibError(f"The quantity {name} has the name of a parameter. Give it another.")
        if function:
            found[name] = Quantity(partial(_users_quantity, name, function, names))
        elif made := _MAKERS[name](model):
            found |= {name if len(made) == 1 else f"{name}_{part}": quantity for part, quantity in made.items()}
        elif not may_lack:
            raise CalibError(f"The model {model.name!r} has no {name}: that needs {_NEEDS[name]}.")
    return found


def why_lacking(name: str) -> str:
    return f"This model has none: that needs {_NEEDS.get(name, 'a parameter that it lacks')}."


def _users_quantity(name: str, function: Callable[[Any], Any], names: Any, state: ModelState) -> float:
    return call_quantity(name, function, pd.Series(state.values, names, copy=True))


def _indices(model: pastas_api.Model, name: str) -> Array:
    return np.asarray(model.parameters.index.get_indexer(model.stressmodels[name].parameters.index))


def _extreme(sign: int, model: pastas_api.Model) -> dict[str, Quantity]:
    if not (extreme := Extreme(sign, model.simulate().index)).has_enough_years:
        return {}
    meaning = f"Of heads with their noise, from April {extreme.dates[0].year} to March {extreme.dates[-1].year}."
    return {"": Quantity(lambda at: extreme.expected(at.simulation, at.sigma, at.alpha), meaning, extreme=extreme)}


def _response_time(response: Any, values: Array) -> float:
    """The first day on which the step response reaches 95% of where it ends."""
    # A gain of 0 leaves the shape as it is.
    step, first, last = pastas_api.step_response(response, np.append(values[0] or 1, values[1:]))
    with np.errstate(all="ignore"):
        gain = step(np.array([last], dtype=float))[0]
        for _ in range(3):
            days = np.geomspace(first, last, 150).clip(first, last)
            shares = step(days) / gain
            if not (reached := int(np.argmax(shares >= _SHARE))):
                return float(first * _SHARE / shares[0]) if shares[0] >= _SHARE else math.nan
            first, last = days[reached - 1 : reached + 1]
    return float(np.interp(_SHARE, shares[reached - 1 : reached + 1], [first, last]))


def _response_times(model: pastas_api.Model) -> dict[str, Quantity]:
    def value(name: str, part: Array, distance: list[float], state: ModelState) -> float:
        response = state.model.stressmodels[name].rfunc
        return _response_time(response, np.append(state.values[part[: response.nparam]], distance))

    return {
        label: Quantity(
            partial(value, name, _indices(model, name), distance), f"The days in which {label} has 95% of its effect."
        )
        for name in pastas_api.with_response(model)
        for label, distance in pastas_api.responses_of(model, name).items()
    }


def _recharges(model: pastas_api.Model) -> dict[str, Quantity]:
    def value(name: str, part: Array, days: float, state: ModelState) -> float:
        return 365.25 / days * float(state.model.get_stress(name, p=state.values[part]).mean())

    caveat = (
        "Heads hardly determine this flux: another recharge model may fit them as well with a far different one, and "
        "held-out heads do not test that."
    )
    meaning = "The mean in a year, in the rain's unit of length."
    found = {}
    for name, one in model.stressmodels.items():
        if pastas_api.is_a(one, "RechargeModel") and not pastas_api.is_a(one, "TarsoModel"):
            if (days := pastas_api.days_per_rain(model, name)) is None:
                return {}
            found[name] = Quantity(partial(value, name, _indices(model, name), days), meaning, caveat)
    return found


def _drawdowns(model: pastas_api.Model) -> dict[str, Quantity]:
    def value(name: str, part: Array, state: ModelState) -> float:
        if not state.model.transform:  # Only then do the contributions add up to the head.
            return -float(state.model.get_contribution(name, p=state.values[part]).mean())
        without_gain = state.values.copy()
        without_gain[part[0]] = 0
        return float(np.mean(state.model.simulate(without_gain).to_numpy() - state.simulation))

    return {
        name: Quantity(partial(value, name, _indices(model, name)), f"The mean lowering by {name} over the record.")
        for name in pastas_api.pumping(model)
    }


_MAKERS: dict[str, Callable[[pastas_api.Model], dict[str, Quantity]]] = {
    "GHG": partial(_extreme, 1),
    "GLG": partial(_extreme, -1),
    "t95": _response_times,
    "recharge": _recharges,
    "drawdown": _drawdowns,
}
_NEEDS = {
    **dict.fromkeys(("GHG", "GLG"), f"a calibration period of at least {LEAST_YEARS} whole years from April to March"),
    "t95": "a stress with a response that takes time",
    "recharge": (
        "a RechargeModel and, if its rain is not daily, that rain's unit: set "
        "model.stressmodels[name].prec.metadata['unit'] to such as 'm/h' or 'mm/d'"
    ),
    "drawdown": "a WellModel, or a stress that lowers the head and has settings='well'",
}
