"""What each way of testing risks, for a parameter whose true coverage is known."""

import numpy as np
from commands import header, row
from pytest_probability.stats import confidence_sequence
from scipy import stats
from simulation import normal_fits, outcomes

CHECKS = 10_000
CONFIDENCE = {0.89: 0.97, 0.01: 0.98}  # For each bar, as in workloads/bench_probability.py.


def fixed_count(runs, coverage):
    """The chance that the share of hits lies within 3 points of 95%."""
    return np.diff(stats.binom(runs, coverage).cdf([np.ceil(0.92 * runs) - 1, np.floor(0.98 * runs)]))[0]


def probability_gate(bar, rate, most=2000):
    """Exactly: the chance that one gate of bench_probability.py passes."""
    mass, passed, fails_to, passes_from = np.ones(1), 0.0, -1, 0
    for runs in range(1, most + 1):
        mass = np.convolve(mass, [1 - rate, rate])
        while passes_from <= runs and confidence_sequence(passes_from, runs, CONFIDENCE[bar])[0] <= bar:
            passes_from += 1
        while confidence_sequence(fails_to + 1, runs, CONFIDENCE[bar])[1] < bar:
            fails_to += 1
        passed += mass[passes_from:].sum()
        mass[passes_from:] = mass[: fails_to + 1] = 0
    return passed


def simulated(coverage, times=CHECKS):
    rng = np.random.default_rng(0)
    verdicts, runs = outcomes(times, lambda: normal_fits(rng, coverage))
    return verdicts.count("pass") / times, runs


def run():
    header("Way", "Red when calibrated", "Green with one at 89%", "Green with one at 99%")
    for way, runs, parameters in (("Loop or pool, judged at 92% to 98%", 1000, 4), ("pytest-stochastic", 972, 1)):
        row(
            way,
            *(
                f"{p:.2%}"
                for p in (
                    1 - fixed_count(runs, 0.95) ** parameters,
                    fixed_count(runs, 0.89),
                    fixed_count(runs, 0.99),
                )
            ),
        )
    healthy = (probability_gate(0.89, 0.95) * probability_gate(0.01, 0.05)) ** 4
    row(
        "pytest-probability",
        *(f"{p:.2%}" for p in (1 - healthy, probability_gate(0.89, 0.89), probability_gate(0.01, 0.01))),
    )
    green = [simulated([first, 0.95, 0.95, 0.95])[0] for first in (0.95, 0.89, 0.99)]
    row("A check", *(f"{p:.2%}" for p in (1 - green[0], *green[1:])))

    header("True coverage of all four parameters", "Red", "Mean fits")
    for coverage in (0.33, 0.81, 0.89, 0.92, 0.93, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99):
        green, runs = simulated([coverage] * 4, 2000)
        row(f"{coverage:.0%}", f"{1 - green:.1%}", f"{runs:.0f}")
