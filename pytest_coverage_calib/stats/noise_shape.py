"""Finds how a well's noise differs from Gaussian noise of one size, as far as its residuals show that beyond chance."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..values import Array
from .structure import yearly_wave

_FALSE_ALARM = 0.01
_FEWEST = 30
# The logarithm of the factor by which a size may differ from the usual one.
_FARTHEST = 2.3


class Shape(NamedTuple):
    """The size of each innovation, if those differ; and the values to draw them from, if they are skewed."""

    sizes: Array | None = None
    values: Array | None = None

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Draw innovations whose mean square is 1."""
        standard = rng.standard_normal(count) if self.values is None else rng.choice(self.values, count)
        return standard if self.sizes is None else self.sizes * standard


def shape_of(days: Array, fitted: Array, innovations: Array) -> Shape:
    if len(days) < _FEWEST or not np.ptp(fitted):
        return Shape()
    head = (fitted - fitted.mean()) / fitted.std()
    sizes = _sizes(np.column_stack([np.ones(len(days)), yearly_wave(days), head, head**2]), innovations**2)
    standard = innovations if sizes is None else innovations / sizes
    standard = (standard - standard.mean()) / standard.std()
    is_skewed = special.chdtrc(1, len(days) * np.mean(standard**3) ** 2 / 6) < _FALSE_ALARM
    return Shape(sizes, standard if is_skewed else None)


def _sizes(design: Array, squares: Array) -> Array | None:
    """Fit the variance as the exponential of the design's columns, unless Koenker's test takes it for constant."""
    squares, solver = squares / squares.mean(), np.linalg.pinv(design)
    # On their roots, where one outlier weighs less.
    roots = np.sqrt(squares)
    explained = np.var(design @ (solver @ roots)) / np.var(roots)
    if not special.chdtrc(design.shape[1] - 1, len(squares) * explained) < _FALSE_ALARM:
        return None
    logs = np.zeros(len(squares))
    for _ in range(50):  # Fisher's scoring, in half steps.
        step = design @ (solver @ (squares * np.exp(-logs) - 1))
        logs = np.clip(logs + np.clip(step / 2, -1, 1), -2 * _FARTHEST, 2 * _FARTHEST)
    return np.asarray(np.sqrt(np.exp(logs) / np.exp(logs).mean()))
