"""The optimum of a likelihood, its twins, and the walk to the ends of an interval."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..fits.pastas_api import AssumedNoise
from ..stats import profile
from ..synthetic.global_random import stream
from ..values import Array
from .likelihood import Likelihood
from .residual_noise import estimate_noise

TWINS = 32
_LINEAR_TWINS, _MOST_CELLS = 2000, 5_000_000
_ALPHA_STEPS = np.sinh(np.linspace(-3, 3, 19)) / 4
_STREAM = 17


class Profiler:
    """Finds a likelihood's optimum, the ratios of twins that have it as their truth, and the ends of intervals."""

    def __init__(
        self, likelihood: Likelihood, names: list[str], start: Array, rivals: Iterable[profile.Solution] = ()
    ) -> None:
        self.likelihood, self.best, self._rivals = likelihood, profile.fit(likelihood, start), list(rivals)
        self.targets = {name: likelihood.target(name) for name in names}
        x, original = self.best.x, likelihood.original
        self._clean, self._noise = likelihood.fitted(x), likelihood.noise
        if original.noise_model != "arma" and not self._noise.is_weighted:
            residuals = pd.Series(likelihood.heads - self._clean, likelihood.times)
            assumed = AssumedNoise(math.exp(x[-1]), None, free=True)
            self._noise = estimate_noise(residuals, np.ones(len(residuals)), assumed)
        self.truths = {
            target: (profile.value_of(likelihood, target, x), profile.linearised(likelihood, target, x)[0])
            for target in self.targets.values()
        }

    def twins(self, seed: int, count: int) -> Array:
        """Draw the noise of each twin, in a column. The first ones are the same for any count."""
        innovations = stream(seed, _STREAM).standard_normal((count, len(self._clean))).T
        return self._noise.coloured(innovations, self.likelihood.days)

    def trial(self, noise: Array) -> Array:
        """Each name's likelihood ratio at the truth of one twin."""
        return profile.ratios(self.likelihood.on(self._clean + noise), self.best.x, self.truths)

    def linear_trials(self, seed: int) -> Array:
        likelihood, x = self.likelihood, self.best.x
        gradients = np.array([profile.gradient_of(likelihood, target, x) for target in self.truths])
        steps = np.unique(np.clip(x[-1] + _ALPHA_STEPS, likelihood.lower[-1], likelihood.upper[-1])) - x[-1]

        def whiten(series: Array, step: float) -> Array:
            return likelihood.whitened(series, x[-1] + step)

        count = max(min(_LINEAR_TWINS, _MOST_CELLS // len(self._clean)), 4 * TWINS)
        return profile.linear_ratios(whiten, likelihood.slopes(x), gradients, self.twins(seed, count), steps)

    def ends(self, name: str, critical: float) -> list[profile.End]:
        """Find the lower and the upper end of an interval, with their values in the parameter's own units."""
        target = self.targets[name]
        ends = profile.ends_of(self.likelihood, self.best, self._rivals, target, critical)
        if isinstance(target, int):
            ends = [end._replace(solution=self._in_units(end.solution, target)) for end in ends]
        return sorted(ends, key=lambda end: end.solution.value)

    def _in_units(self, solution: profile.Solution, column: int) -> profile.Solution:
        x = solution.x.copy()
        x[column] = solution.value
        return solution._replace(value=float(self.likelihood.parameters(x)[column]))
