"""Write the default weather: forty made-up years that resemble De Bilt.

    python data/make_weather.py pytest_coverage_calib/synthetic/weather.csv

The monthly figures below are rounded from KNMI's daily record for De Bilt, 1980-2019 (CC BY 4.0).
The file is frozen: users' baselines depend on every value in it.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

RAIN_PER_YEAR, EVAP_PER_YEAR = 840, 565
RAIN_BY_MONTH = [2.3, 1.9, 2.1, 1.4, 1.9, 2.3, 2.7, 2.4, 2.5, 2.7, 2.6, 2.6]
EVAP_BY_MONTH = [0.26, 0.54, 1.06, 1.97, 2.74, 3.03, 3.12, 2.64, 1.71, 0.92, 0.39, 0.21]
WET_SHARE_BY_MONTH = [0.62, 0.56, 0.54, 0.47, 0.47, 0.50, 0.50, 0.49, 0.51, 0.56, 0.62, 0.63]

SPELL_MEMORY = 0.42
AMOUNT_SHAPE = 0.9
HEADER = "# Made-up daily weather like that of De Bilt, from 1980-01-01, in 0.1 mm.\nrain,evap\n"


def seasonal(days: pd.DatetimeIndex, by_month: list[float]) -> np.ndarray:
    return np.interp(days.day_of_year, (np.arange(12) + 0.5) * 365.25 / 12, by_month, period=365.25)


def wandering(rng: np.random.RandomState, size: int, memory_days: float) -> np.ndarray:
    """A standard normal series that forgets in about `memory_days`."""
    kept = np.exp(-1 / memory_days)
    values = rng.standard_normal(size)
    for day in range(1, size):
        values[day] = kept * values[day - 1] + np.sqrt(1 - kept**2) * values[day]
    return values


def make_weather() -> pd.DataFrame:
    # NumPy promises never to change the legacy generator's stream.
    rng = np.random.RandomState(0)
    days = pd.date_range("1980-01-01", "2019-12-31")
    years, weeks = wandering(rng, len(days), 300), wandering(rng, len(days), 4)
    usual_share = seasonal(days, WET_SHARE_BY_MONTH)
    wet_share = usual_share + 0.03 * years

    wet = np.zeros(len(days), dtype=bool)
    for day, chance in enumerate(rng.random_sample(len(days))):
        wet[day] = chance < (1 - SPELL_MEMORY) * wet_share[day] + SPELL_MEMORY * wet[day - 1]

    amounts = rng.gamma(AMOUNT_SHAPE, size=len(days)) * np.exp(0.04 * years + 0.55 * np.minimum(weeks, 1.2))
    rain = wet * amounts * seasonal(days, RAIN_BY_MONTH) / usual_share
    sunshine = np.where(wet, 0.8, 1.2) * np.exp(-0.05 * years - 0.1 * weeks) * rng.beta(5, 3, len(days))
    evap = sunshine * seasonal(days, EVAP_BY_MONTH)

    def in_tenths(values: np.ndarray, per_year: float) -> np.ndarray:
        return np.rint(values * 10 * per_year * 40 / values.sum()).astype(int)

    return pd.DataFrame({"rain": in_tenths(rain, RAIN_PER_YEAR), "evap": in_tenths(evap, EVAP_PER_YEAR)}, days)


if __name__ == "__main__":
    rows = make_weather().to_csv(header=False, index=False, lineterminator="\n")
    Path(sys.argv[1]).write_bytes((HEADER + rows).encode())
