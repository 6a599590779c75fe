"""Sizes of values in any unit. Plain squares overflow from 1e154, and vanish below 1e-162."""

import math

import numpy as np

from ..values import Array


def unit_of(values: Array) -> float:
    """A power of two near the largest value, so that dividing by it changes no digit."""
    return math.ldexp(0.5, math.frexp(float(np.abs(values).max()))[1])


def mean_and_sd(values: Array) -> tuple[float, float]:
    if values.min() == values.max():  # The rounding of a sum would give them a spread.
        return float(values[0]), 0.0
    unit = unit_of(values)
    with np.errstate(all="ignore"):
        scaled = values / unit
        return float(scaled.mean()) * unit, float(scaled.std(ddof=1)) * unit


def root_mean_square(values: Array) -> float:
    unit = unit_of(values)
    with np.errstate(all="ignore"):
        return math.sqrt(np.mean((values / unit) ** 2)) * unit
