"""Finds intervals that hold on real wells: a profile likelihood, widened by twins and by the record's own years."""

import math
from collections.abc import Callable
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..stats import profile
from ..stats.autoregression import deviance
from ..stats.intervals import half_width
from ..stats.scatter import FEWEST_YEARS, widening
from ..text import listed
from ..values import TO_GET_IT, Array
from .likelihood import Likelihood
from .original import Original
from .own_years import scatters_at
from .profiler import TWINS, Profiler
from .quantities import About, Quantity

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
_NO_LEVEL = (
    "The interval is wider than the heads ever vary, since the model cannot tell their level in the long run. "
    "Report the measured figure if there is one, and look for a missing stress."
)
_ON_ITS_BOUND = "The best fit lies on its own bound, which cuts this interval off. Lift it, unless it is physical."

Call = Callable[[Profiler], Any]
Run = Callable[[Profiler, list[Call]], list[Any]]


class Corrected(NamedTuple):
    """A corrected interval, with `remarks` that its reader must know. An end that `is_open` is not determined."""

    low: float
    high: float
    remarks: list[str]
    estimate: float = math.nan
    """For GHG and GLG, which follow the readings."""
    measured: float = math.nan
    is_open: tuple[bool, bool] = (False, False)
    better: dict[str, float] | None = None
    """The free parameters at the optimum that the interval is around, if that is better than the stored one."""

    def note(self, about: About | None) -> str:
        words = [*self.remarks, *((about.meaning, about.caveat) if about and not math.isnan(self.low) else ())]
        return " ".join(filter(None, words)) + (f" {TO_GET_IT}{code_for(self.better)}" if self.better else "")


def code_for(start: dict[str, float]) -> str:
    return f"for name, value in {start!r}.items(): model.set_parameter(name, initial=value)"


def _without_interval(why: str) -> Corrected:
    return Corrected(math.nan, math.nan, [why])


def _without_slope(likelihood: Likelihood, name: str) -> Corrected:
    if likelihood.quantities[name].about.kind == "drawdown" and likelihood.quantity(name, likelihood.stored) == 0:
        return Corrected(0.0, 0.0, ["By the fitted response, this pump has no effect in these years."])
    return _without_interval(_STEPWISE)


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
        asked, refused = names, {name: _without_slope(likelihood, name) for name in stepwise}
        if not (names := [name for name in names if name not in refused]):
            return refused
        optima = profile.optima(likelihood, [likelihood.stored, *likelihood.other_starts()])
        start, chi2 = optima[0].x, half_width(level) ** 2
        for _ in range(_MOST_RESTARTS):
            profiler = Profiler(likelihood, names, start, optima)
            try:
                wider = widenings(profiler, names)
                factors = _inflations(profiler, seed, run, with_fits=not wider)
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
                return {
                    name: refused.get(name) or _with_readings(profiler, name, intervals[name], level) for name in asked
                }
    return refused | dict.fromkeys(
        names,
        _without_interval("The likelihood has many optima, so there is no interval. Simplify the model."),
    )


def _inflations(profiler: Profiler, seed: int, run: Run, *, with_fits: bool) -> list[float]:
    """Find each name's Bartlett factor. Twins that need fits add little where the scatter widens the interval too."""
    if not with_fits:
        return [max(float(mean), 1) for mean in profiler.linear_trials(seed).mean(axis=0)]
    calls: list[Call] = [methodcaller("trial", noise) for noise in profiler.twins(seed, TWINS).T]
    linear, *found = run(profiler, [methodcaller("linear_trials", seed), *calls])
    return list(map(profile.inflation, np.transpose(found), linear.T, strict=True))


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
    if measured := extreme.measured(likelihood.times[used], heads, state.simulation, noise):
        is_of_some = measured.fortnightly_years < extreme.years and not math.isnan(measured.value)
        remarks = [
            f"The measured one is of the {measured.fortnightly_years} years with fortnightly readings."
        ] * is_of_some
        shift, least, interval = measured.shift, measured.half_width(level), interval._replace(measured=measured.value)
    else:
        remarks, shift, least = [_UNREAD], 0, 0
    centre, drift = likelihood.quantity(name, x), half_width(level) * extreme.drift * state.sigma
    below, above = (
        float(np.hypot(np.maximum(arm, least), drift)) for arm in (centre - interval.low, interval.high - centre)
    )
    estimate = centre + shift
    if below + above > np.ptp(heads):
        remarks, interval = [*remarks, _NO_LEVEL], interval._replace(is_open=(True, True))
    return interval._replace(
        low=estimate - below,
        high=estimate + above,
        remarks=interval.remarks + remarks,
        estimate=estimate if measured else math.nan,
    )


def _interval(profiler: Profiler, name: str, ends: list[profile.End] | None, *, is_widened: bool) -> Corrected:
    likelihood = profiler.likelihood
    if not ends:
        return _without_interval("It cannot be computed on most twins, so there is no interval.")
    notes, is_open, at_optimum = [], [], likelihood.on_bounds(profiler.best.x)
    for side, end in zip(("lower", "upper"), ends, strict=True):
        holding = likelihood.on_bounds(end.solution.x)
        is_cut_off = name in at_optimum and name in holding and _is_at_the_optimum(profiler, name, end, ends)
        is_open.append(end.is_open and not is_cut_off)
        if is_cut_off:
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
    about_the_fit, is_better = _about_the_fit(profiler, name)
    return Corrected(
        ends[0].solution.value,
        ends[1].solution.value,
        notes + [about_the_fit] * bool(about_the_fit),
        is_open=(is_open[0], is_open[1]),
        better=_start_at(likelihood, profiler.best.x) if is_better else None,
    )


def _start_at(likelihood: Likelihood, x: Array) -> dict[str, float]:
    """Give start values for all free parameters. They are not rounded past a bound, which Pastas would refuse."""
    original = likelihood.original
    table = pastas_api.parameter_table(original.solved)
    values = pd.Series(likelihood.values(x), table.index)
    values[original.noise_names[:1]] = math.exp(x[-1])
    rounded = values.map(lambda value: float(f"{value:.7g}")).clip(table["pmin"], table["pmax"])
    return {str(name): float(rounded[name]) for name in original.free}


def _is_at_the_optimum(profiler: Profiler, name: str, end: profile.End, ends: list[profile.End]) -> bool:
    best = profiler.likelihood.quantity(name, profiler.best.x)
    return end is min(ends, key=lambda one: abs(one.solution.value - best))


def _about_the_fit(profiler: Profiler, name: str) -> tuple[str, bool]:
    """Say why the interval is not around the stored fit, if it is not, and whether that is a better optimum."""
    likelihood, best, original = profiler.likelihood, profiler.best, profiler.likelihood.original
    noise, value = likelihood.noise, f"{likelihood.quantity(name, best.x):.4g}"
    if name in likelihood.quantities and likelihood.quantities[name].extreme:  # It is moved to the readings later.
        value = "about the same"
    if original.noise_model is None:
        white, coloured = (deviance(noise.days, noise.residuals, alpha) for alpha in (0, noise.process.decay_time))
        if white - coloured > _CORRELATED:
            return f"The model lacks the noise model that it needs; with one, the estimate is {value}.", False
    is_same_objective = original.noise_model != "arma" and not pastas_api.misfit(original.solved)[1]
    is_held = any(name not in original.free or original.stated[name].on_bound for name in original.noise_names)
    # A gain from the decay time alone is none: that of `stored` is ours, and not the model's.
    stored = min(
        profile.deviance(likelihood, x) for x in (likelihood.stored, np.append(likelihood.stored[:-1], best.x[-1]))
    )
    if is_same_objective and stored - best.deviance > _BETTER and not (is_held and noise.overrules_model):
        return f"There is a better optimum than the stored one, where the estimate is {value}.", True
    if original.noise_model and noise.overrules_model:
        misfit = "The residuals do not bear out the model's noise parameters"
        return f"{misfit}; with their own, the estimate is {value}.", False
    return "", False
