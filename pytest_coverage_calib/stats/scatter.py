"""Measures the error that a record's own years show, by a jackknife over blocks of time. It needs no fit.

The fit is taken as linear around its optimum, and solved again without each block. If the noise is as the fit assumes,
those estimates scatter as the standard error says. On real wells they scatter more.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ..values import Array

FEWEST_YEARS, _HEADS_IN_A_YEAR = 5, 4
_YEAR = 365.25
# Stands in for what the data cannot identify, as in `profile`.
_RIDGE = 0.01
# These three were chosen on half of the real wells of docs/validation.md, and tested on the other half.
_POOLED, _ALLOWANCE, _MOST_FOR_SLOW_ERRORS = 0.7, 1.2, 2.0


class Scatter(NamedTuple):
    """One target's scatter, as a ratio to what right noise gives.

    `error` is its jackknife standard error. The squared `ratio` of right noise is a sum of chi-squares with `weights`,
    over one with `freedom` degrees of freedom.
    """

    ratio: float
    error: float
    weights: Array
    freedom: int

    def chance(self, ratio: float) -> float:
        """Bound the chance that right noise gives this ratio or more, by Chernoff's inequality."""
        if not ratio > 1:
            return 1.0

        def log_bound(tilt: float) -> float:
            own = float(np.log1p(-2 * tilt * self.weights).sum())
            return -(own + self.freedom * math.log1p(2 * tilt * ratio**2 / self.freedom)) / 2

        return math.exp(optimize.minimize_scalar(log_bound, bounds=(0, 0.4999 / self.weights.max())).fun)


def scatter_of(days: Array, residuals: Array, slopes: Array, gradients: Array) -> list[Scatter | None]:
    """Measure the scatter of each target, which has a row of `gradients`; None where the record cannot show it.

    `residuals` and `slopes` are whitened, and scaled so that the residuals are about 1.
    """
    size, count = slopes.shape
    if not _has_enough_years(days) or size <= 2 * count:
        return [None] * len(gradients)
    information = slopes.T @ slopes + _RIDGE * np.eye(count)
    hat = np.linalg.solve(information, slopes.T)
    residuals = residuals - slopes @ (hat @ residuals)
    variance, found = float(residuals @ residuals) / (size - count), list[Scatter | None]()
    partitions = _partitions(days)
    for gradient in gradients:
        moves = np.vstack([_moves(blocks, slopes, information, gradient) for blocks in partitions])
        moves -= (moves @ slopes) @ hat  # Residuals are what the fit has left of the noise.
        weights = np.maximum(np.linalg.eigvalsh(moves @ moves.T), 0)
        if not weights.sum() * variance > 0:
            found.append(None)
            continue
        ratio = math.sqrt(float(np.sum((moves @ residuals) ** 2)) / weights.sum() / variance)
        plain = math.sqrt(variance * float(gradient @ np.linalg.solve(information, gradient)))
        found.append(Scatter(ratio, ratio * plain, weights / weights.sum(), size - count))
    return found


def widening(ratio: float, of_all: list[float]) -> float:
    """Give the factor on a standard error, from its target's scatter and that of all the model's parameters.

    A few blocks measure a scatter only roughly, so it is pooled and gets an allowance. Where it is above 1, errors last
    longer than the noise model knows, and those that outlast the blocks go unseen: it then counts twice.
    """
    pooled = math.sqrt((1 - _POOLED) * ratio**2 + _POOLED * float(np.mean(np.square(of_all or [ratio]))))
    return max(_ALLOWANCE * pooled * min(max(pooled, 1), _MOST_FOR_SLOW_ERRORS), 1)


def _has_enough_years(days: Array) -> bool:
    """Count the years that have heads: a gap shows nothing, and nor does a stray reading."""
    if (days[-1] - days[0]) / _YEAR < FEWEST_YEARS - 0.1:
        return False
    _, heads = np.unique(_partitions(days)[0], return_counts=True)
    return bool(np.sum(heads >= min(_HEADS_IN_A_YEAR, np.median(heads))) >= FEWEST_YEARS)


def _partitions(days: Array) -> list[Array]:
    """Number the block of each time: for blocks of a year, two years and a quarter of the record, at two offsets."""
    part, years = (days - days[0]) / (days[-1] - days[0] + 1), (days[-1] - days[0]) / _YEAR
    counts = round(years), max(round(years / 2), 3), 4
    return [((part * count + offset) % count).astype(int) for count in counts for offset in (0, 0.5)]


def _moves(blocks: Array, slopes: Array, information: Array, gradient: Array) -> Array:
    """Give a row for each block, which times the residuals is its term of the jackknife's standard error."""
    inside = blocks == np.unique(blocks)[:, None]
    moves = np.zeros(inside.shape)
    for row, own in zip(moves, inside, strict=True):
        row[own] = slopes[own] @ np.linalg.solve(information - slopes[own].T @ slopes[own], gradient)
    return np.asarray((moves - moves.mean(axis=0)) * math.sqrt(1 - 1 / len(moves)))
