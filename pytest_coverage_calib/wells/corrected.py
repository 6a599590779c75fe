"""Finds intervals that hold on real wells: a profile likelihood, widened by twins and by the record's own years."""

import math
from collections.abc import Callable
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from ..fits import pastas_api
from ..stats import profile
from ..stats.autoregression import deviance
from ..stats.intervals import half_width
from ..stats.scatter import FEWEST_YEARS, widening
from ..text import listed
from .likelihood import Likelihood
from .original import Original
from .own_years import scatters_at
from .profiler import TWINS, Profiler
from .quantities import Quantity

# In deviance: a gain that is worth telling, and one that white noise gives once in a thousand records.
_BETTER, _CORRELATED = 1.0, 10.0
_MOST_RESTARTS = 4
_STEPWISE = (
    "It depends on fixed parameters alone or moves in steps, so there is no interval. Free them, or make it smooth."
)
_TOO_SHORT = (
    f"A record of under {FEWEST_YEARS} years cannot show how far its years differ, so this interval may be too narrow: "
    "longer ones often need twice the width."
)

_UNREAD = "Too few years have monthly readings to compare it with, so it may be further off than this interval says."
_ON_ITS_BOUND = "The best fit lies on its own bound, which cuts this interval off. Lift it, unless it is physical."

Call = Callable[[Profiler], Any]
Run = Callable[[Profiler, list[Call]], list[Any]]


class Corrected(NamedTuple):
    """A corrected interval, and what its reader must know."""

    low: float
    high: float
    note: str
    estimate: float = math.nan
    """For GHG and GLG, which follow the readings."""
    measured: float = math.nan


def run_here(profiler: Profiler, calls: list[Call]) -> list[Any]:
    with pastas_api.quietly():
        return [call(profiler) for call in calls]


def correct(
    original: Original, names: list[str], quantities: dict[str, Quantity], level: float, seed: int, run: Run = run_here
) -> dict[str, Corrected]:
    """Find the corrected interval of each of `names`, which are free parameters and quantities."""
    with pastas_api.quietly():
        likelihood = Likelihood(original, quantities)
        stepwise = [
            name for name in names if name in quantities and not likelihood.gradient(name, likelihood.stored).any()
        ]
        refused = dict.fromkeys(stepwise, Corrected(math.nan, math.nan, _STEPWISE))
        if not (names := [name for name in names if name not in refused]):
            return refused
        start, chi2 = likelihood.stored, half_width(level) ** 2
        for _ in range(_MOST_RESTARTS):
            profiler = Profiler(likelihood, names, start)
            try:
                calls: list[Call] = [methodcaller("trial", noise) for noise in profiler.twins(seed, TWINS).T]
                linear, *found = run(profiler, [methodcaller("linear_trials", seed), *calls])
                factors = map(profile.inflation, np.transpose(found), linear.T, strict=True)
                wider = widenings(profiler, names)
                critical = {
                    name: chi2 * factor * wider.get(name, 1) ** 2
                    for name, factor in zip(names, factors, strict=True)
                    if factor >= 1
                }
                ends = dict(
                    zip(critical, run(profiler, [methodcaller("ends", *one) for one in critical.items()]), strict=True)
                )
            except profile.BetterOptimum as better:
                start = better.x
            else:
                intervals = {name: _interval(profiler, name, ends.get(name), is_widened=bool(wider)) for name in names}
                return {name: _with_readings(profiler, name, one, level) for name, one in intervals.items()} | refused
    return refused | dict.fromkeys(
        names,
        Corrected(math.nan, math.nan, "The likelihood has many optima, so there is no interval. Simplify the model."),
    )


def widenings(profiler: Profiler, names: list[str]) -> dict[str, float]:
    """Find the factor that each name's scatter asks for. There are none if the record is too short to show it."""
    likelihood, x = profiler.likelihood, profiler.best.x
    found = scatters_at(likelihood, x, x[-1], list(dict.fromkeys([*likelihood.names, *names])))
    of_all = [found[name].ratio for name in likelihood.names if name in found]
    return {name: widening(found[name].ratio, of_all) for name in found}


def _with_readings(profiler: Profiler, name: str, interval: Corrected, level: float) -> Corrected:
    """Move a GHG or GLG by the mean yearly difference between the readings and the model, whose noise is Gaussian."""
    likelihood, x = profiler.likelihood, profiler.best.x
    if not (extreme := likelihood.quantities[name].extreme if name in likelihood.quantities else None):
        return interval
    state, used = likelihood.state(x), likelihood.weights > 0
    heads, noise = likelihood.heads[used], (state.sigma, state.alpha)
    if not (measured := extreme.measured(likelihood.times[used], heads, state.simulation, noise)):
        return interval._replace(note=f"{interval.note} {_UNREAD}")
    estimate, least = likelihood.quantity(name, x) + measured.shift, measured.half_width(level)
    low, high = (
        min(interval.low + measured.shift, estimate - least),
        max(interval.high + measured.shift, estimate + least),
    )
    is_of_some = measured.fortnightly_years < extreme.years and not math.isnan(measured.value)
    some = f" The measured one is of the {measured.fortnightly_years} years with fortnightly readings." * is_of_some
    return Corrected(low, high, interval.note + some, estimate, measured.value)


def _interval(profiler: Profiler, name: str, ends: list[profile.End] | None, *, is_widened: bool) -> Corrected:
    likelihood = profiler.likelihood
    if not ends:
        return Corrected(math.nan, math.nan, "It cannot be computed on most twins, so there is no interval.")
    notes, at_optimum = [], likelihood.on_bounds(profiler.best.x)
    for side, end in zip(("lower", "upper"), ends, strict=True):
        holding = likelihood.on_bounds(end.solution.x)
        if name in at_optimum and name in holding and _is_at_the_optimum(profiler, name, end, ends):
            notes.append(_ON_ITS_BOUND)
        elif end.is_open:
            bound = "its own bound" if name in holding else f"the bound of {listed(holding)}" if holding else ""
            notes.append(f"This record cannot determine the {side} end{bound and f', which is set by {bound}'}.")
        elif met := [other for other in holding if other not in (name, *at_optimum)]:
            notes.append(f"The {side} end relies on the bound of {listed(met)}.")
    if (others := [other for other in at_optimum if other != name]) and not notes:
        notes.append(f"It relies on the bound of {listed(others)}, where the best fit lies.")
    if not is_widened:
        notes.append(_TOO_SHORT)
    if count := likelihood.left_out:
        notes.append(f"It leaves out {count} of the heads, as outliers that the fit's loss discounts.")
    words = (own.meaning, own.caveat) if (own := likelihood.quantities.get(name)) else ()
    text = " ".join(filter(None, [*notes, _about_the_fit(profiler, name), *words]))
    return Corrected(ends[0].solution.value, ends[1].solution.value, text)


def _is_at_the_optimum(profiler: Profiler, name: str, end: profile.End, ends: list[profile.End]) -> bool:
    best = profiler.likelihood.quantity(name, profiler.best.x)
    return end is min(ends, key=lambda one: abs(one.solution.value - best))


def _about_the_fit(profiler: Profiler, name: str) -> str:
    likelihood, best, original = profiler.likelihood, profiler.best, profiler.likelihood.original
    value, noise = likelihood.quantity(name, best.x), likelihood.noise
    if original.noise_model is None:
        white, coloured = (deviance(noise.days, noise.residuals, alpha) for alpha in (0, noise.process.decay_time))
        if white - coloured > _CORRELATED:
            return f"The model lacks the noise model that it needs; with one, the estimate is {value:.4g}."
    elif noise.overrules_model:
        return (
            f"The residuals do not bear out the model's noise parameters; with their own, the estimate is {value:.4g}."
        )
    is_same_objective = original.noise_model != "arma" and not pastas_api.misfit(original.solved)[1]
    # A gain from the decay time alone is none: that of `stored` is ours, and not the model's.
    stored = min(
        profile.deviance(likelihood, x) for x in (likelihood.stored, np.append(likelihood.stored[:-1], best.x[-1]))
    )
    if is_same_objective and stored - best.deviance > _BETTER:
        return f"There is a better optimum than the stored one, at {value:.4g}; solve the model again from there."
    return ""
