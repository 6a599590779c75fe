"""The atlas' stresses and times. They are formulas, so that no change in a random generator can move them."""

import numpy as np
import pandas as pd

from ..synthetic.weather import default_weather

_WEATHER = default_weather()
# Two years of warm-up, four of heads, and one to forecast. Pastas' non-linear recharge needs mm/day.
RAIN, EVAP = (1000 * series["1987-12":"1994"] for series in _WEATHER)
LONG_RAIN = 1000 * _WEATHER.rain[:"1994"]
_DAYS = np.arange(len(RAIN))


def _wave(period: float) -> pd.Series:
    return pd.Series(np.sin(2 * np.pi * _DAYS / period), RAIN.index)


def _switched(period: float, name: str) -> pd.Series:
    return (1.0 * (_wave(period) > 0.1) + 0.5 * (_wave(period / 4.3) > 0.1)).rename(name)


RIVER = (0.5 * _wave(331) + 0.3 * _wave(67) + 0.2 * _wave(17)).rename("river")
WELL, FAR_WELL = _switched(410, "well"), _switched(290, "far_well")
TEMPERATURE = (4 * EVAP - 3 + 4 * _wave(23)).rename("temperature")

WEEKLY = pd.date_range("1990-01-01", "1993-12-31", freq="7D", unit="ns")
DAILY = pd.date_range("1990-01-01", "1991-12-31", unit="ns")
# From 1 to 15 days apart, at any hour.
IRREGULAR = WEEKLY[0] + pd.to_timedelta(np.cumsum(1 + 14 * (np.arange(180) * 0.618034 % 1)), "D").round("h")


def untidy(stress: pd.Series, name: str) -> pd.Series:
    """Make a stress that starts in the warm-up, has a gap, and ends before the heads do."""
    part = stress["1989-11":"1993-09"].rename(name)
    return part.mask((part.index >= "1991-05-10") & (part.index < "1991-06-25"))
