"""The coverage rule against a separate, exact computation over all paths."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_coverage_calib.stats import design
from pytest_coverage_calib.stats.bias import bias_cap
from pytest_coverage_calib.stats.rules import FAIL, OK, CountRule, thresholds
from pytest_coverage_calib.stats.sides import Allowed

ALPHA, BETA = 0.001, 0.01
BANDS = [
    Allowed.around(0.95, 0.03),
    Allowed.around(0.95, 0.05),
    Allowed.around(0.99, 0.006),
    Allowed.around(0.6827, 0.05),
    Allowed.expected(0.2, 0.5, 0.95),
    Allowed.expected(0.9, 1, 0.95),
    Allowed.expected(0, 0.3, 0.95),
]


def cap_of(band, parameters):
    alarm = ALPHA / 2 / parameters
    return design.count_cap(frozenset([(tuple(band.sides.values()), alarm)]), BETA, bias_cap(0.25, alarm, BETA))


def regions(band, alarm, runs):
    """For each number of hits: inside the band, past a fail line, and settled at the low and the high edge."""
    hits = np.arange(runs + 1)
    inside = (hits >= runs * band.low - 1e-9) & (hits <= runs * band.high + 1e-9)
    fails, settled = np.zeros(runs + 1, bool), []
    withins = (hits >= runs * band.low - 1e-9, hits <= runs * band.high + 1e-9)

    def likelihood(coverage):
        return hits * math.log(coverage) + (runs - hits) * math.log(1 - coverage)

    for edge, other, within in zip((band.low, band.high), band.ruled_out, withins, strict=True):
        if other is None:
            settled.append(np.ones(runs + 1, bool))
            continue
        aim = (2 * band.centre + edge) / 3
        fails |= (likelihood(other) - likelihood(band.centre) >= math.log(4 / alarm)) & ~within
        settled.append((likelihood(other) - likelihood(aim) <= math.log(0.8 * BETA)) & within)
    return inside, fails, settled


def exact(band, alarm, cap, coverage, fixed=None):
    """The chances to pass and to fail, and the mean number of runs."""
    mass = np.zeros((2, 2, 1))
    mass[0, 0, 0] = 1
    passed = failed = mean = 0.0
    for runs in range(1, (fixed or cap) + 1):
        mean += mass.sum()
        mass = np.pad(mass * (1 - coverage), ((0, 0), (0, 0), (0, 1))) + np.pad(
            mass * coverage, ((0, 0), (0, 0), (1, 0))
        )
        inside, fails, (low, high) = regions(band, alarm, runs)
        mass[1, :, low] += mass[0, :, low]
        mass[0, :, low] = 0
        mass[:, 1, high] += mass[:, 0, high]
        mass[:, 0, high] = 0
        if runs >= cap:
            return passed + mass[..., inside].sum(), failed + mass[..., ~inside].sum(), mean
        if fixed in (None, runs):
            passed, failed = passed + mass[1, 1, inside].sum(), failed + mass[..., fails].sum()
            mass[1, 1, inside] = mass[..., fails] = 0
    return passed, failed, mean


@pytest.mark.parametrize(
    ("target", "tol", "parameters", "cap"),
    [(0.95, 0.02, 5, 1960), (0.95, 0.03, 1, 760), (0.95, 0.03, 5, 890), (0.6827, 0.05, 5, 1400)],
)
def test_caps_match_an_earlier_separate_implementation(target, tol, parameters, cap):
    assert cap_of(Allowed.around(target, tol), parameters) == cap


@pytest.mark.parametrize("parameters", [1, 5, pytest.param(50, marks=pytest.mark.long)])
@pytest.mark.parametrize("band", BANDS, ids=str)
def test_both_risks_hold_exactly(band, parameters):
    alarm, cap = ALPHA / 2 / parameters, cap_of(band, parameters)
    assert exact(band, alarm, cap, band.centre)[1] <= alarm
    for coverage in filter(None, band.ruled_out):
        assert exact(band, alarm, cap, coverage)[0] <= BETA


@pytest.mark.parametrize("runs", [95, 150, 400])
@pytest.mark.parametrize("band", BANDS[:2], ids=str)
def test_both_risks_hold_exactly_with_few_runs(band, runs):
    alarm, cap = ALPHA / 10, cap_of(band, 5)
    assert exact(band, alarm, cap, band.centre, runs)[1] <= alarm
    assert all(exact(band, alarm, cap, coverage, runs)[0] <= BETA for coverage in band.ruled_out)


@pytest.mark.parametrize("parameters", [1, 5, 50])
@pytest.mark.parametrize("band", BANDS, ids=str)
def test_the_band_alone_keeps_both_risks_at_every_count_from_the_cap(band, parameters):
    runs = cap_of(band, parameters) + np.arange(1500)

    def inside(coverage):
        counts = stats.binom(runs, coverage)
        return counts.cdf(np.floor(runs * band.high + 1e-9)) - counts.cdf(np.ceil(runs * band.low - 1e-9) - 1)

    assert (1 - inside(band.centre)).max() <= ALPHA / 2 / parameters
    assert all(inside(coverage).max() <= BETA for coverage in filter(None, band.ruled_out))


@pytest.mark.parametrize("band", BANDS, ids=str)
def test_the_least_count_can_pass_and_no_smaller_one(band):
    least = design.least_runs(tuple(band.sides.values()), BETA)
    assert exact(band, 1e-4, math.inf, band.centre, least)[0] > 0
    assert exact(band, 1e-4, math.inf, band.centre, least - 1)[0] == 0


@given(st.sampled_from(BANDS), st.floats(0.05, 1), st.integers(0, 2**32), st.integers(1, 199))
def test_the_rule_follows_the_exact_computation_however_the_path_is_cut(band, coverage, seed, cut):
    hits = np.random.default_rng(seed).random(200) < coverage
    events = np.column_stack([~hits if edge == "low" else hits for edge in band.sides])
    rule = CountRule(list(band.sides.values()), *thresholds(1e-4, BETA))
    status = np.vstack([rule.advance(events[:cut]), rule.advance(events[cut:])])
    settled = np.zeros(2, bool)
    for runs, count in enumerate(np.cumsum(hits), 1):
        inside, fails, edges = regions(band, 1e-4, runs)
        settled |= [edge[count] for edge in edges]
        assert (status[runs - 1] == FAIL).any() == fails[count]
        assert (status[runs - 1] == OK).all() == (settled.all() and inside[count])


def test_a_wide_tolerance_does_not_open_the_upper_edge():
    assert Allowed.around(0.95, 0.2).high == 0.98
    assert Allowed.around(0.95, 0.03).ruled_out == (0.89, 0.99)
