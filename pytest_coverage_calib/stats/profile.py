"""Profile likelihoods of a least-squares problem, whose residuals are scaled to about 1."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from operator import mul
from typing import NamedTuple, Protocol

import numpy as np
from scipy import optimize

from ..values import Array

_PRECISION = 0.01  # Of the likelihood ratio.
_MOST_EVALUATIONS = 60
_MOST_STEPS = 16
_CLOSE_ENOUGH = 0.02  # In standard errors.
_SLACK = 0.1
# Stands in for what the data cannot identify, which may then move by ten units.
_RIDGE = 0.01
# A likelihood may be rough on a smaller scale.
_IMPROVEMENT = 0.5

Target = int | str
"""A coordinate, or the name of a quantity."""


class Problem(Protocol):
    lower: Array
    upper: Array
    size: int

    def residuals(self, x: Array) -> Array: ...
    def jacobian(self, x: Array, columns: Array) -> Array: ...
    def quantity(self, name: str, x: Array) -> float: ...
    def gradient(self, name: str, x: Array) -> Array: ...


class Solution(NamedTuple):
    """A point that a fit ended on. `deviance` is minus twice the log-likelihood, and `value` that of the target."""

    x: Array
    deviance: float
    value: float = math.nan


class End(NamedTuple):
    """One end of an interval. It is open if the likelihood does not fall far enough before a bound."""

    solution: Solution
    is_open: bool = False


class BetterOptimum(Exception):
    def __init__(self, x: Array) -> None:
        super().__init__(x)
        self.x = x


def value_of(problem: Problem, target: Target, x: Array) -> float:
    return problem.quantity(target, x) if isinstance(target, str) else float(x[target])


def gradient_of(problem: Problem, target: Target, x: Array) -> Array:
    return problem.gradient(target, x) if isinstance(target, str) else np.eye(len(x))[target]


def deviance(problem: Problem, x: Array) -> float:
    residuals = problem.residuals(x)
    return problem.size * math.log(max(float(residuals @ residuals), 1e-300))


def fit(problem: Problem, start: Array, target: Target | None = None, value: float = 0, slack: float = 0) -> Solution:
    """The best fit, or the best with the target at this value. A quantity is held there only to within `slack`."""
    x, free = np.clip(start, problem.lower, problem.upper), np.arange(len(start))
    if isinstance(target, int):
        x[target], free = value, np.delete(free, target)

    def at(part: Array) -> Array:
        whole = x.copy()
        whole[free] = part
        return whole

    def residuals(part: Array) -> Array:
        found = problem.residuals(at(part))
        return (
            np.append(found, (problem.quantity(target, at(part)) - value) / slack) if isinstance(target, str) else found
        )

    def jacobian(part: Array) -> Array:
        found = problem.jacobian(at(part), free)
        return np.vstack([found, problem.gradient(target, at(part)) / slack]) if isinstance(target, str) else found

    if not np.isfinite(residuals(x[free])).all():
        return Solution(x, math.inf, value)
    # In steps from the origin, where SciPy's first trust region has a radius of 1, and `xtol` is a share of the way.
    origin = x[free]
    found = optimize.least_squares(
        lambda step: residuals(origin + step),
        np.zeros(len(free)),
        lambda step: jacobian(origin + step),
        (problem.lower[free] - origin, problem.upper[free] - origin),
        method="dogbox",  # It can start on a bound, where "trf" barely moves.
        ftol=_PRECISION / problem.size,
        xtol=3e-3,
        max_nfev=_MOST_EVALUATIONS,
    )
    x = at(origin + found.x)
    return Solution(x, deviance(problem, x), math.nan if target is None else value_of(problem, target, x))


def optima(problem: Problem, starts: Iterable[Array]) -> list[Solution]:
    """Fit from each start. The best comes first, and that is the first start's unless another is plainly better."""
    own, *others = (fit(problem, start) for start in starts)
    others = [one for one in others if math.isfinite(one.deviance)]
    return sorted([own, *others], key=lambda one: one.deviance - _IMPROVEMENT * (one is own))


def ends_of(problem: Problem, best: Solution, rivals: list[Solution], target: Target, critical: float) -> list[End]:
    """Find the lower and the upper end. They take in any other optimum that is within the critical ratio."""
    ends = {side: end_of(problem, best, target, side, critical) for side in (-1, 1)}
    for rival, side in product(rivals, ends):
        room, value = critical - max(rival.deviance - best.deviance, 0), value_of(problem, target, rival.x)
        if room > 0 and side * (value - ends[side].solution.value) > 0:
            try:
                ends[side] = end_of(problem, rival, target, side, room)
            except BetterOptimum as better:
                if deviance(problem, better.x) < best.deviance - _IMPROVEMENT:
                    raise
                farthest = max(value, value_of(problem, target, better.x), key=partial(mul, side))
                ends[side] = End(rival._replace(value=farthest))
    return list(ends.values())


def linearised(problem: Problem, target: Target, x: Array) -> tuple[float, Array]:
    """The target's standard error, and how the coordinates move with it."""
    jacobian, gradient = problem.jacobian(x, np.arange(len(x))), gradient_of(problem, target, x)
    direction = np.linalg.solve(jacobian.T @ jacobian + _RIDGE * np.eye(len(x)), gradient)
    variance = float(gradient @ direction)
    return math.sqrt(variance), direction / (variance or 1)


def linear_ratios(
    whiten: Callable[[Array, float], Array], slopes: Array, gradients: Array, noise: Array, steps: Array
) -> Array:
    """The likelihood ratios, as (series, target), if heads and targets were linear in the coordinates.

    `noise` has a series in each column. The last coordinate is the noise's own, and is tried at each of `steps`.
    """
    free, held = np.full(noise.shape[1], np.inf), np.full((len(gradients), noise.shape[1]), np.inf)
    for step in steps:
        design, series = whiten(slopes, step), whiten(noise, step)
        inverse = np.linalg.inv(design.T @ design + _RIDGE * np.eye(design.shape[1]))
        shifts = inverse @ (moments := design.T @ series)
        least = np.einsum("ij,ij->j", series, series) - np.einsum("ij,ij->j", moments, shifts)
        off = gradients[:, :-1] @ shifts + gradients[:, -1:] * step
        variances = np.einsum("ij,jk,ik->i", gradients[:, :-1], inverse, gradients[:, :-1])
        free, held = np.minimum(free, least), np.minimum(held, least + off**2 / np.maximum(variances, 1e-300)[:, None])
    return np.asarray(len(noise) * np.log(held / free).T)


def ratios(problem: Problem, truth: Array, targets: dict[Target, tuple[float, float]]) -> Array:
    """The likelihood ratio of each target at its true value, which comes with its standard error."""
    best = fit(problem, truth)
    held = [fit(problem, truth, target, value, _SLACK * stderr or 1) for target, (value, stderr) in targets.items()]
    if (rival := min(held, key=lambda one: one.deviance)).deviance < best.deviance - _PRECISION:
        best = fit(problem, rival.x)
    found = []
    for (target, (value, _)), one in zip(targets.items(), held, strict=True):
        # A quantity stops a little short of its value, on a parabola.
        free = value_of(problem, target, best.x)
        factor = (value - free) / (one.value - free) if one.value != free else 1.0
        found.append(max(one.deviance - best.deviance, 0) * min(max(factor, 1), 2) ** 2)
    return np.array(found)


def inflation(found: Array, linear: Array) -> float:
    """The mean of the twins' likelihood ratios (Bartlett's factor), and at least 1.

    `linear` starts with the same twins in the linear problem and goes on with many more, which takes out most chance.
    """
    usable = np.isfinite(found)
    if 2 * usable.sum() < len(found):
        return math.nan
    found, alike = found[usable], linear[: len(found)][usable]
    slope = np.clip(np.cov(found, alike)[0, 1] / max(alike.var(ddof=1), 1e-12), 0, 2)
    return max(float(found.mean() - slope * (alike.mean() - linear.mean())), 1.0)


def end_of(problem: Problem, best: Solution, target: Target, side: int, critical: float) -> End:
    """Walk away from the optimum until the likelihood ratio reaches `critical`."""
    stderr, direction = linearised(problem, target, best.x)
    centre, goal = value_of(problem, target, best.x), math.sqrt(critical)
    bound = side * math.inf if isinstance(target, str) else (problem.lower, problem.upper)[side > 0][target]
    inside, outside = best._replace(value=centre), None
    if not stderr or centre == bound:
        return End(inside, is_open=centre == bound)

    def root(one: Solution) -> float:
        if one.deviance < best.deviance - _IMPROVEMENT:
            raise BetterOptimum(one.x)
        return math.sqrt(max(one.deviance - best.deviance, 0))

    # No coordinate moves far in the first step, where the problem is far from linear.
    step = min(0.8 * goal * stderr, 0.7 / max(float(np.abs(direction).max()), 1e-300))
    for _ in range(_MOST_STEPS):
        value = inside.value + side * min(step, abs(bound - inside.value))
        start = inside.x + direction * (value - inside.value)
        start = start if math.isfinite(deviance(problem, np.clip(start, problem.lower, problem.upper))) else inside.x
        scale = max(min(stderr, step), abs(value - centre) / goal)
        # Between two known points a quantity is held more tightly, or a steep profile pushes it back every time.
        one = fit(
            problem,
            start,
            target,
            value,
            _SLACK * (min(scale, abs(outside.value - inside.value)) if outside else scale),
        )
        moved, rise = side * (one.value - inside.value), root(one) - root(inside)
        # Where the profile is flat, a small miss in the ratio is a long way in the value.
        miss, arm = abs(root(one) - goal), abs(one.value - centre)
        if miss < _CLOSE_ENOUGH and (miss * abs(moved) < 0.01 * arm * abs(rise) or miss < _CLOSE_ENOUGH / 10):
            return End(one)
        if root(one) > goal:
            outside = one
        elif not outside and (value == bound or moved < 0.2 * abs(value - inside.value)):
            last = one if moved > 0 else inside
            # A quantity is held only to within its slack, so a last small step may not move it.
            return End(last, is_open=value == bound or root(last) < goal - _SLACK)
        else:
            direction, inside = (one.x - inside.x) / (one.value - inside.value or math.inf), one
        if outside:
            share = (goal - root(inside)) / (root(outside) - root(inside))
            step = min(max(share, 0.1), 0.95) * abs(outside.value - inside.value)
        else:
            step = moved * min((goal - root(inside)) / max(rise, 1e-9) * 1.05, 2.5)
    # A likelihood that jumps has no point at which it is just critical.
    return End(outside) if outside else End(inside._replace(value=bound), is_open=True)
