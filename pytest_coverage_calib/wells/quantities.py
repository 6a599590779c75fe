"""Quantities that follow from a model's parameters: the user's own functions, and ready-made ones."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.derived import call_quantity
from ..limits import READY_MADE
from ..values import Array, CalibError
from .extremes import LEAST_YEARS, Extreme
from .period import CALIBRATION, OutOfReach, Period, check_period, years_of
from .remembering import Remembered
from .span import Span

WITH_NOISE = frozenset({"GHG", "GLG"})
_SHARE, _MEANS_KEPT, _ROUNDING = 0.95, 20, 1e-12
_HELD_UNSEEN = "9 in 10"  # docs/validation.md has the test.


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


class About(NamedTuple):
    """What a quantity is, for its reader. `kind` is the name that was asked for, and `of` its stress or well field."""

    kind: str
    years: str
    meaning: str = ""
    caveat: str = ""
    """What a reader must know even of a pass."""
    of: str = ""


class Quantity(NamedTuple):
    function: Callable[[ModelState], float]
    about: About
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


def has_years(quantities: Collection[str]) -> bool:
    return not _OVER_YEARS.keys().isdisjoint(quantities)


def check_period_of(quantities: Collection[str], period: Any) -> Period:
    """Read a period, and refuse one that would change nothing."""
    if (read := check_period(period)) != CALIBRATION and not has_years(quantities):
        raise CalibError(
            f"period={period!r} chooses the years of GHG, GLG, recharge and drawdown, but none of those is among the "
            "quantities. Add one, or leave period= out."
        )
    return read


def quantities_of(model: pastas_api.Model, given: Any, period: Period = CALIBRATION) -> dict[str, Quantity]:
    """Make the rows of each quantity, or raise `OutOfReach` for one that this model does not have."""
    found: dict[str, Quantity] = {}
    names, span = model.parameters.index, cache(partial(Span, model, period))
    for name, function in check_quantities(given).items():
        if name in names:
            raise CalibError(f"The quantity {name} has the name of a parameter. Give it another.")
        if function:
            found[name] = Quantity(partial(_users_quantity, name, function, names), About(name, _years_fitted(model)))
            continue
        try:
            if not (made := _OVER_YEARS[name](span()) if name in _OVER_YEARS else _response_times(model)):
                raise OutOfReach(f"That needs {_NEEDS[name]}.")
        except OutOfReach as cause:
            raise Lacking(model.name, name, str(cause)) from None
        found |= {f"{name}_{part}" if part else name: quantity for part, quantity in made.items()}
    return found


class Lacking(OutOfReach):
    def __init__(self, model: str, name: str, why: str) -> None:
        super().__init__(model, name, why)
        self.why = why

    def __str__(self) -> str:
        return "The model {!r} has no {}. {}".format(*self.args)


def _years_fitted(model: pastas_api.Model) -> str:
    return years_of(*(pd.Timestamp(model.settings[end]) for end in ("tmin", "tmax")))


def _alone_or_named[Value](by_stress: dict[str, Value]) -> dict[str, Value]:
    """Leave out the stress's name where there is only one."""
    return dict(zip([""], by_stress.values(), strict=True)) if len(by_stress) == 1 else by_stress


def _users_quantity(name: str, function: Callable[[Any], Any], names: Any, state: ModelState) -> float:
    return call_quantity(name, function, pd.Series(state.values, names, copy=True))


def _indices(model: pastas_api.Model, name: str) -> Array:
    return np.asarray(model.parameters.index.get_indexer(model.stressmodels[name].parameters.index))


def _extreme(sign: int, span: Span) -> dict[str, Quantity]:
    def value(state: ModelState) -> float:
        heads = span.heads(state.values) if span.is_beyond else state.simulation
        return extreme.expected(heads, state.sigma, state.alpha)

    if (extreme := Extreme(sign, span)).years < LEAST_YEARS:
        raise OutOfReach(
            f"That needs at least {LEAST_YEARS} whole years from April to March, and {span.years} has "
            f"{extreme.years}. Begin period= earlier, or write period={LEAST_YEARS} for the last {LEAST_YEARS}."
        )
    years, outside = years_of(extreme.dates[0], extreme.dates[-1]), extreme.years_without_heads
    caveat = (
        f"The model was fitted to no heads from {outside} of these {extreme.years} years. For such years, corrected "
        f"95% intervals held the measured figure in {_HELD_UNSEEN} of the real wells that were tested."
    )
    about = About(
        "GHG" if sign > 0 else "GLG", years, f"Of heads with their noise, from {years}.", caveat * bool(outside)
    )
    return {"": Quantity(value, about, extreme)}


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

    years, found = _years_fitted(model), {}
    for name in pastas_api.with_response(model):
        for label, distance in pastas_api.responses_of(model, name).items():
            meaning = f"The days in which {label} has 95% of its effect, by the heads of {years}."
            function = partial(value, name, _indices(model, name), distance)
            found[label] = Quantity(function, About("t95", years, meaning, of=label))
    return _alone_or_named(found)


def _if_beyond(span: Span) -> str:
    share = float(np.mean(span.days_from_heads(span.grid[span.inside]) != 0))
    return f"The model was fitted to no heads from {share:.0%} of this period, and the interval is untested there." * (
        share > 0.1
    )


def _mean_of(span: Span, method: str, name: str, factor: float, **keywords: Any) -> Callable[[ModelState], float]:
    """Make the function for a mean that depends on one stress model's parameters alone."""
    part, mean = _indices(span.model, name), Remembered(partial(span.mean, method, name, **keywords), _MEANS_KEPT)
    # A pump that has stopped leaves only the rounding of the convolution.
    return lambda state: factor * value if abs(value := mean(state.values[part])) > _ROUNDING else 0.0


def _if_unphysical(model: pastas_api.Model, name: str) -> str:
    is_reversed = model.parameters["optimal"].get(f"{name}_f", 0) > 0 and pastas_api.is_a(
        model.stressmodels[name].recharge, "Linear"
    )
    return "Do not report this as recharge: evaporation adds water in this model, so it exceeds the rain. " * bool(
        is_reversed
    )


def _recharges(span: Span) -> dict[str, Quantity]:
    caveat = (
        "Heads hardly determine this flux: another recharge model may fit them as well with a far different one, and "
        f"held-out heads do not test that. {_if_beyond(span)}"
    ).strip()
    meaning, found = f"The mean in a year over {span.years}, in the rain's unit of length.", {}
    for name, one in span.model.stressmodels.items():
        if pastas_api.is_a(one, "RechargeModel") and not pastas_api.is_a(one, "TarsoModel"):
            if (days := pastas_api.days_per_rain(span.model, name)) is None:
                return {}
            about = About("recharge", span.years, meaning, _if_unphysical(span.model, name) + caveat, name)
            found[name] = Quantity(_mean_of(span, "get_stress", name, 365.25 / days), about)
    return _alone_or_named(found)


def _drawdown(span: Span, name: str, field: int | None) -> Callable[[ModelState], float]:
    if not span.model.transform:  # Only then do the contributions add up to the head.
        return _mean_of(span, "get_contribution", name, -1, istress=field)
    unpumped = pastas_api.unsolved_copy(span.model)
    for place, stress in enumerate(one for one in pastas_api.stresses_of(unpumped) if one.stress_model == name):
        if field in (None, place):
            pastas_api.replace_series(stress.series, 0 * stress.series.series_original)
    without = Span(unpumped, Period(span.first, span.last))
    return lambda state: float(np.mean((without.heads(state.values) - span.heads(state.values))[span.inside]))


def _drawdowns(span: Span) -> dict[str, Quantity]:
    def row(name: str, field: int | None, label: str) -> Quantity:
        about = About(
            "drawdown", span.years, f"The mean lowering by {label} over {span.years}.", _if_beyond(span), label
        )
        return Quantity(_drawdown(span, name, field), about)

    pumps = pastas_api.pumping(span.model)
    fields = ((name, *numbered) for name in pumps for numbered in enumerate(pastas_api.well_fields(span.model, name)))
    return _alone_or_named({name: row(name, None, name) for name in pumps}) | {
        f"{name}_{field}": row(name, place, field) for name, place, field in fields
    }


_OVER_YEARS: dict[str, Callable[[Span], dict[str, Quantity]]] = {
    "GHG": partial(_extreme, 1),
    "GLG": partial(_extreme, -1),
    "recharge": _recharges,
    "drawdown": _drawdowns,
}
_NEEDS = {
    "t95": "a stress with a response that takes time",
    "recharge": (
        "a RechargeModel and, if its rain is not daily, that rain's unit: set "
        "model.stressmodels[name].prec.metadata['unit'] to such as 'm/h' or 'mm/d'"
    ),
    "drawdown": "a WellModel, or a stress that lowers the head and has settings='well'",
}
