"""Intervals that hold what they claim: a profile likelihood, with its critical value from twins."""

import math
from collections.abc import Callable
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from ..fits import pastas_api
from ..stats import profile
from ..stats.autoregression import deviance
from ..stats.intervals import half_width
from ..text import listed
from .likelihood import Likelihood
from .original import Original
from .profiler import TWINS, Profiler
from .quantities import Quantity

# In deviance: a gain that is worth telling, and one that white noise gives once in a thousand records.
_BETTER, _CORRELATED = 1.0, 10.0
_MOST_RESTARTS = 4
_STEPWISE = (
    "It depends on fixed parameters alone or moves in steps, so there is no interval. Free them, or make it smooth."
)

Call = Callable[[Profiler], Any]
Run = Callable[[Profiler, list[Call]], list[Any]]


class Corrected(NamedTuple):
    low: float
    high: float
    note: str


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
                factors = map(profile.inflation, np.transpose(found), linear.T)
                critical = {name: chi2 * factor for name, factor in zip(names, factors, strict=True) if factor >= 1}
                ends = dict(
                    zip(critical, run(profiler, [methodcaller("ends", *one) for one in critical.items()]), strict=True)
                )
            except profile.BetterOptimum as better:
                start = better.x
            else:
                return {name: _interval(profiler, name, ends.get(name)) for name in names} | refused
    return refused | dict.fromkeys(
        names,
        Corrected(math.nan, math.nan, "The likelihood has many optima, so there is no interval. Simplify the model."),
    )


def _interval(profiler: Profiler, name: str, ends: list[profile.End] | None) -> Corrected:
    likelihood = profiler.likelihood
    if not ends:
        return Corrected(math.nan, math.nan, "It cannot be computed on most twins, so there is no interval.")
    notes, at_optimum = [], likelihood.on_bounds(profiler.best.x)
    for side, end in zip(("lower", "upper"), ends, strict=True):
        holding = likelihood.on_bounds(end.solution.x)
        if end.is_open:
            bound = "its own bound" if name in holding else f"the bound of {listed(holding)}" if holding else ""
            notes.append(f"This record cannot determine the {side} end{bound and f', which is set by {bound}'}.")
        elif met := [other for other in holding if other not in (name, *at_optimum)]:
            notes.append(f"The {side} end relies on the bound of {listed(met)}.")
    if (others := [other for other in at_optimum if other != name]) and not notes:
        notes.append(f"It relies on the bound of {listed(others)}, where the best fit lies.")
    if count := likelihood.left_out:
        notes.append(f"It leaves out {count} of the heads, as outliers that the fit's loss discounts.")
    words = (own.meaning, own.caveat) if (own := likelihood.quantities.get(name)) else ()
    text = " ".join(filter(None, [*notes, _about_the_fit(profiler, name), *words]))
    return Corrected(ends[0].solution.value, ends[1].solution.value, text)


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
