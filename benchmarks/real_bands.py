"""How often check_band is wrong, on bands whose coverage is known.

python benchmarks/real_bands.py [daily] [others] [biased] [held_out]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy import optimize, signal, stats

from pytest_coverage_calib import check_band
from pytest_coverage_calib.stats.held_out import Calibration, judge

REACH = stats.norm.ppf(0.975)
AT_FLOOR = REACH / stats.norm.ppf((1 + 0.665) / 2)
FIVE_YEARS = pd.date_range("2017", "2021-12-31")


def ar1(rng, rho, size):
    shocks = rng.standard_normal(size)
    shocks[1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], shocks)


def verdict(errors, times):
    return check_band(np.tile([-REACH, REACH], (len(times), 1)), pd.Series(errors, times)).verdict


def show(label, verdicts):
    counts = Counter(verdicts)
    shares = ", ".join(f"{name} {counts[name] / counts.total():.1%}" for name in ("pass", "undecided", "fail"))
    print(f"{label}: {shares} of {counts.total()}", flush=True)


def daily(rng):
    summer = np.where(FIVE_YEARS.month.isin([6, 7, 8]), 3, 1)
    cases = {"right": (1, 1000), "at the floor": (AT_FLOOR, 400), "3 times too narrow in summer": (summer, 50)}
    for rho in (0, 0.5, 0.9, 0.97, 0.99):
        for name, (size, runs) in cases.items():
            records = (size * ar1(rng, rho, len(FIVE_YEARS)) for _ in range(runs))
            show(f"five years, rho {rho}, {name}", (verdict(errors, FIVE_YEARS) for errors in records))


def others(rng):
    def noisy(size):
        return np.sqrt(0.7) * ar1(rng, 0.98, size) + np.sqrt(0.3) * rng.standard_normal(size)

    kinds = {
        "one year, rho 0.99": (FIVE_YEARS[:365], lambda size: ar1(rng, 0.99, size)),
        "three years of fortnights, daily rho 0.97": (FIVE_YEARS[:1095:14], lambda size: ar1(rng, 0.97**14, size)),
        "five years, rho 0.98 with 30% reading noise": (FIVE_YEARS, noisy),
    }
    for kind, (times, errors) in kinds.items():
        for name, size, runs in (("right", 1, 400), ("at the floor", AT_FLOOR, 400), ("3 times too wide", 1 / 3, 100)):
            show(f"{kind}, {name}", (verdict(size * errors(len(times)), times) for _ in range(runs)))


def biased(rng):
    """Bands of the right width in the wrong place, whose errors look like a long memory."""

    def offset_for(share):
        return optimize.brentq(lambda x: stats.norm.cdf(REACH - x) - stats.norm.cdf(-REACH - x) - share, 0, 9)

    offsets = {
        "shifted to the floor": offset_for(0.665),
        "shifted to 3.3%": offset_for(0.033),
        "drifting to 5 standard deviations": np.linspace(0, 5, len(FIVE_YEARS)),
        "3 standard deviations off in summer": 3 * FIVE_YEARS.month.isin([6, 7, 8]),
    }
    for rho in (0.9, 0.99):
        for name, offset in offsets.items():
            records = (offset + ar1(rng, rho, len(FIVE_YEARS)) for _ in range(200))
            show(f"five years, rho {rho}, {name}", (verdict(errors, FIVE_YEARS) for errors in records))


def held_out(rng):
    """The rule of check_held_out, on 180 fortnightly residuals and 60 later heads."""
    days = 14.0 * np.arange(240)
    seasons = (days[180:] // 91.3 % 4)[:, None] == np.arange(4)

    def one(alpha, size):
        past, later = np.split(ar1(rng, np.exp(-14 / alpha), len(days)), [180])
        limits = np.tile(past.mean() + REACH * past.std() * np.array([-1, 1]), (len(later), 1))
        calibration = Calibration(days[:180], past - past.mean())
        return judge(days[180:], size * later, limits, seasons, 0.95, 0.665, calibration).verdict

    for alpha in (2, 50, 200):
        for name, size, runs in (("right", 1, 400), ("at the floor", AT_FLOOR, 150)):
            show(f"held out, memory {alpha} days, {name}", (one(alpha, size) for _ in range(runs)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (daily, others, biased, held_out)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen](np.random.default_rng(0))
