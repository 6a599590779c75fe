"""GHG and GLG: the mean, over whole years from April, of the three most extreme heads of the 14th and 28th."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..stats.autoregression import ar1_series, decay
from ..stats.forecast import drift_of_mean
from ..stats.intervals import half_width
from ..synthetic.global_random import stream
from ..values import Array
from .span import Span

_NOISE_SERIES = 16
_EXTREMES, _DATES, LEAST_YEARS = 3, 24, 8
# A reading stands for a date within this time. A year needs as many as Pastas' own GHG and GLG ask for.
_NEAR, _LEAST_READINGS = pd.Timedelta(days=8), 16
# Monthly readings give no GHG or GLG, but do show how far the model is off at the extremes.
_NEAR_IF_MONTHLY = pd.Timedelta(days=16)
_LEAST_YEARS_READ = 4


class Measured(NamedTuple):
    """How far the readings of some `years` lie above the model at the extremes, and that shift's error.

    `value` is the figure of the period's years with fortnightly readings, and NaN if those are too few.
    """

    shift: float
    error: float
    years: int
    value: float
    fortnightly_years: int

    def half_width(self, level: float) -> float:
        return half_width(level, self.years - 1) * self.error


def _dates_of_whole_years(first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    days = pd.date_range(first.ceil("D"), last.floor("D"))
    days = days[days.day.isin([14, 28])]
    year = days.year - (days.month < 4)
    return days[year.isin([first for first, count in year.value_counts().items() if count == _DATES])]


class Extreme:
    """The GHG, with a `sign` of 1, or the GLG of a model over a period."""

    def __init__(self, sign: int, span: Span) -> None:
        self.dates = _dates_of_whole_years(span.first, span.last)
        self._calibrated = _dates_of_whole_years(span.calibration[0], span.calibration[-1])
        self.years, self._sign, self._start = len(self.dates) // _DATES, sign, span.calibration[0]
        self._steps, self._calibration, self._at = map(self._days, (span.grid, span.calibration, self.dates))
        self._innovations = stream(0).standard_normal((max(len(self.dates), len(self._calibrated)), _NOISE_SERIES))
        self._outside = span.days_from_heads(self.dates)

    @property
    def years_without_heads(self) -> int:
        """How many of its years lie mostly outside the calibration, or in a gap of it."""
        return int(np.sum((self._outside != 0).reshape(-1, _DATES).mean(axis=1) > 0.5))

    @property
    def drift(self) -> float:
        """How far the level may have wandered in the years without heads, in sizes of the noise."""
        return drift_of_mean(self._outside, self._calibration[-1])

    def expected(self, simulation: Array, sigma: float, alpha: float) -> float:
        """Give the figure that heads on the span's grid have on average, with AR(1) noise of this size and decay."""
        clean = np.interp(self._at, self._steps, simulation)
        return float(self._yearly(self._with_noise(self._at, clean, sigma, alpha)).mean())

    def measured(
        self, times: pd.DatetimeIndex, heads: Array, simulation: Array, noise: tuple[float, float]
    ) -> Measured | None:
        """Compare the readings with what the calibration's `simulation` gives at the same times; None if too few.

        `heads` may have several records, one in each row, which are averaged. A year of the period counts with its own
        difference if it has readings, and else with the mean of all years that have.
        """
        dates = self._calibrated
        if len(dates) < _LEAST_YEARS_READ * _DATES:
            return None
        nearest = times.get_indexer(dates, method="nearest")
        distance, read = np.asarray(abs(times[nearest] - dates)), np.atleast_2d(heads)[:, nearest]
        at, is_chosen = self._days(times[nearest]), dates[::_DATES].isin(self.dates)
        expected = self._with_noise(at, np.interp(at, self._calibration, simulation), *noise)
        is_read = distance <= _NEAR_IF_MONTHLY
        shifts = self._of_years_read(read, is_read) - self._of_years_read(expected, is_read)
        if (years := int(np.isfinite(shifts).sum())) < _LEAST_YEARS_READ:
            return None
        own = shifts[is_chosen & np.isfinite(shifts)]
        unread = self.years - len(own)
        shift = float(own.sum() + unread * np.nanmean(shifts)) / self.years
        error = float(np.nanstd(shifts, ddof=1)) * math.sqrt(1 / min(years, self.years) + unread / self.years**2)
        fortnightly = self._of_years_read(read, distance <= _NEAR)[is_chosen]
        count = int(np.isfinite(fortnightly).sum())
        value = float(np.nanmean(fortnightly)) if count >= _LEAST_YEARS_READ else math.nan
        return Measured(shift, error, years, value, count)

    def _of_years_read(self, heads: Array, is_read: Array) -> Array:
        counted = is_read.reshape(-1, _DATES).sum(axis=1) >= _LEAST_READINGS
        return np.where(counted, self._yearly(np.where(is_read, heads, -self._sign * np.inf)), np.nan)

    def _days(self, times: pd.DatetimeIndex) -> Array:
        return np.asarray((times - self._start) / pd.Timedelta(days=1))

    def _with_noise(self, at: Array, clean: Array, sigma: float, alpha: float) -> Array:
        # The same series every time, each with both signs, so that this is smooth and nearly exact.
        noise = sigma * ar1_series(decay(at, alpha), self._innovations[: len(at)]).T
        return np.asarray(clean + self._sign * np.vstack([noise, -noise]))

    def _yearly(self, heads: Array) -> Array:
        """Average the extremes of each year over all records."""
        ordered = np.sort(self._sign * heads.reshape(len(heads), -1, _DATES))
        return np.asarray(self._sign * ordered[..., -_EXTREMES:].mean(axis=(0, 2)))
