"""GHG and GLG: the mean, over whole years from April, of the three most extreme heads of the 14th and 28th."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..stats.autoregression import ar1_series, decay
from ..stats.intervals import half_width
from ..synthetic.global_random import stream
from ..values import Array

_NOISE_SERIES = 16
_EXTREMES, _DATES, LEAST_YEARS = 3, 24, 8
# A reading stands for a date within this time. A year needs as many as Pastas' own GHG and GLG ask for.
_NEAR, _LEAST_READINGS = pd.Timedelta(days=8), 16
# Monthly readings give no GHG or GLG, but do show how far the model is off at the extremes.
_NEAR_IF_MONTHLY = pd.Timedelta(days=16)
_LEAST_YEARS_READ = 4


class Measured(NamedTuple):
    """How far the readings of some `years` lie above the model at the extremes, and that shift's error.

    `value` is the figure of the years with fortnightly readings, and NaN if those are too few.
    """

    shift: float
    error: float
    years: int
    value: float
    fortnightly_years: int

    def half_width(self, level: float) -> float:
        return half_width(level, self.years - 1) * self.error


class Extreme:
    """The GHG, with a `sign` of 1, or the GLG of a model that is simulated at the times `grid`."""

    def __init__(self, sign: int, grid: pd.DatetimeIndex) -> None:
        days = pd.date_range(grid[0].ceil("D"), grid[-1].floor("D"))
        days = days[days.day.isin([14, 28])]
        year = days.year - (days.month < 4)
        self.dates = days[year.isin([first for first, count in year.value_counts().items() if count == _DATES])]
        self.years, self._sign, self._start = len(self.dates) // _DATES, sign, grid[0]
        self._steps, self._at = self._days(grid), self._days(self.dates)
        self._innovations = stream(0).standard_normal((len(self.dates), _NOISE_SERIES))

    @property
    def has_enough_years(self) -> bool:
        return self.years >= LEAST_YEARS

    def expected(self, simulation: Array, sigma: float, alpha: float) -> float:
        """Give the figure that these heads have on average, with AR(1) noise of this size and decay time."""
        return float(self._yearly(self._with_noise(self._at, simulation, sigma, alpha)).mean())

    def measured(
        self, times: pd.DatetimeIndex, heads: Array, simulation: Array, noise: tuple[float, float]
    ) -> Measured | None:
        """Compare the readings with what is `expected` of the model at the same times; None if they are too few.

        `heads` may have several records, one in each row, which are averaged.
        """
        nearest = times.get_indexer(self.dates, method="nearest")
        distance, read = abs(times[nearest] - self.dates), np.atleast_2d(heads)[:, nearest]
        expected = self._with_noise(self._days(times[nearest]), simulation, *noise)
        is_read = np.asarray(distance <= _NEAR_IF_MONTHLY)
        shifts = self._of_years_read(read, is_read) - self._of_years_read(expected, is_read)
        if (years := len(shifts)) < _LEAST_YEARS_READ:
            return None
        fortnightly = self._of_years_read(read, np.asarray(distance <= _NEAR))
        value = float(fortnightly.mean()) if len(fortnightly) >= _LEAST_YEARS_READ else math.nan
        error = float(shifts.std(ddof=1)) / math.sqrt(years)
        return Measured(float(shifts.mean()), error, years, value, len(fortnightly))

    def _of_years_read(self, heads: Array, is_read: Array) -> Array:
        counted = is_read.reshape(-1, _DATES).sum(axis=1) >= _LEAST_READINGS
        return np.asarray(self._yearly(np.where(is_read, heads, -self._sign * np.inf))[counted])

    def _days(self, times: pd.DatetimeIndex) -> Array:
        return np.asarray((times - self._start) / pd.Timedelta(days=1))

    def _with_noise(self, at: Array, simulation: Array, sigma: float, alpha: float) -> Array:
        # The same series every time, each with both signs, so that this is smooth and nearly exact.
        noise = sigma * ar1_series(decay(at, alpha), self._innovations).T
        return np.asarray(np.interp(at, self._steps, simulation) + self._sign * np.vstack([noise, -noise]))

    def _yearly(self, heads: Array) -> Array:
        """Average the extremes of each year over all records."""
        ordered = np.sort(self._sign * heads.reshape(len(heads), -1, _DATES))
        return np.asarray(self._sign * ordered[..., -_EXTREMES:].mean(axis=(0, 2)))
