"""The default weather: made-up days that resemble De Bilt. `data/make_weather.py` writes the file."""

from importlib.resources import files
from typing import NamedTuple

import pandas as pd


class Weather(NamedTuple):
    """Rain and evaporation in m/day."""

    rain: pd.Series
    evap: pd.Series


def default_weather() -> Weather:
    """Made-up days like De Bilt's, for 1980 to 2019: about 840 mm of rain and 565 of evaporation a year."""
    with (files(__package__) / "weather.csv").open("rb") as file:
        table = pd.read_csv(file, comment="#")
    table.index = pd.date_range("1980-01-01", periods=len(table), freq="D", unit="ns")
    return Weather((table["rain"] / 10_000).rename("rain"), (table["evap"] / 10_000).rename("evap"))
