"""The whole judge, in simulation. Larger risks than the defaults make a breach visible in few checks."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulation import judge, normal_fits, outcomes, plausible

from pytest_coverage_calib import Bias

RISKS = {"alpha": 0.02, "beta": 0.05}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("coverage", "correlation", "keywords"),
    [
        ([0.95], 0, {}),
        ([0.95] * 5, 0, {}),
        ([0.95] * 5, 0.95, {}),
        ([0.95] * 50, 0.3, {}),
        ([0.6827] * 5, 0, {"target": 0.6827, "tol": 0.05}),
        ([0.99], 0, {"target": 0.99}),
        ([0.35, 0.95], 0, {"expect": {"p0": (0.2, 0.5)}}),
        ([0.95] * 5, 0, {"runs": 100}),
        ([0.95] * 5, 0, {"runs": 1000}),
        ([0.95], 0, {"bias": Bias(abs=0.1)}),
    ],
)
@pytest.mark.slow
def test_a_calibrated_check_fails_at_most_alpha(rng, coverage, correlation, keywords):
    times = 100 if len(coverage) == 50 else 500
    verdicts, _ = outcomes(times, lambda: normal_fits(rng, coverage, correlation=correlation), **RISKS, **keywords)
    red = verdicts.count("fail") if keywords.get("runs") == 100 else times - verdicts.count("pass")
    assert plausible(red, times, RISKS["alpha"])


@pytest.mark.parametrize(
    ("fits", "keywords"),
    [
        ({"coverage": [0.89]}, {}),
        ({"coverage": [0.99]}, {}),
        ({"coverage": [0.89] + [0.95] * 4, "correlation": 0.9}, {}),
        ({"coverage": [0.99] + [0.95] * 49}, {}),
        ({"coverage": [0.5827]}, {"target": 0.6827, "tol": 0.05}),
        ({"coverage": [0.65]}, {"expect": {"*": (0.2, 0.5)}}),
        ({"coverage": [0.1]}, {"expect": {"*": (0.2, 0.5)}}),
        ({"coverage": [0.89]}, {"runs": 150}),
        ({"coverage": [0.95], "bias": 0.5}, {"tol": None}),
        ({"coverage": [0.95], "bias": -0.5}, {"tol": None, "runs": 100}),
        ({"coverage": [0.95], "bias": 0.2}, {"bias": Bias(abs=0.1)}),
        ({"coverage": [0.95], "failing": 0.06}, {"tol": None}),
        ({"coverage": [0.99], "failing": 0.025}, {}),
        ({"coverage": [0.99999], "failing": 0.05}, {}),
    ],
)
@pytest.mark.slow
def test_a_fault_of_twice_the_tolerance_passes_at_most_beta(rng, fits, keywords):
    times = 100 if len(fits["coverage"]) == 50 else 500
    verdicts, _ = outcomes(times, lambda: normal_fits(rng, **fits), **RISKS, **keywords)
    assert plausible(verdicts.count("pass"), times, RISKS["beta"])


@pytest.mark.long
def test_at_the_default_risks_five_calibrated_parameters_take_at_most_450_fits(rng):
    verdicts, runs = outcomes(1500, lambda: normal_fits(rng, [0.95] * 5))
    assert plausible(1500 - verdicts.count("pass"), 1500, 0.001)
    assert runs <= 450


@pytest.mark.long
def test_parameters_a_point_off_the_target_settle_sooner_than_on_walds_own_line(rng):
    """That line, aimed at the target itself, takes 575 fits here."""
    assert outcomes(1000, lambda: normal_fits(rng, [0.94] * 4))[1] <= 545


def test_covering_a_third_of_the_time_fails_within_30_fits(rng):
    verdicts, runs = outcomes(300, lambda: normal_fits(rng, [0.33] * 5, correlation=0.99))
    assert set(verdicts) == {"fail"}
    assert runs <= 30


def test_a_few_wrong_optima_do_not_hide_a_bias(rng):
    def draw(start, size):
        return rng.normal(1, 1, (size, 1)) + 1000 * (rng.random((size, 1)) < 0.02), 1.96

    assert set(outcomes(200, lambda: draw, tol=None)[0]) == {"fail"}


@given(st.integers(0, 2**32), st.floats(0.9, 0.985), st.floats(0, 0.3), st.floats(0, 0.035), st.integers(7, 200))
def test_a_pass_agrees_with_its_table_and_the_batches_do_not_matter(seed, coverage, bias, failing, chunk):
    error, half = normal_fits(np.random.default_rng(seed), [coverage, 0.95], bias, failing=failing)(0, 1000)
    result, other = (
        judge(lambda start, size: (error[start : start + size], half), chunk=c).result() for c in (chunk, 999)
    )
    assert repr(result) == repr(other)
    if result.verdict == "pass":
        for one in result.parameters:
            assert 0.92 - 1e-9 <= one.coverage <= one.coverage_with_failed <= 0.98 + 1e-9
            assert abs(one.bias) <= 0.25
            assert one.counts["failed"] <= 0.03 * result.runs + 1e-9


@pytest.mark.parametrize("concentration", [0.05, 3, 100], ids=["all or nothing", "lumpy", "even"])
@pytest.mark.parametrize(
    ("mean", "wrong", "risk"), [(0.95, "fail", "alpha"), (0.89, "pass", "beta"), (0.99, "pass", "beta")]
)
def test_bands_keep_both_risks_however_dependent_their_points(rng, concentration, mean, wrong, risk):
    def draw(start, size):
        return rng.beta(concentration * mean, concentration * (1 - mean), (size, 2))

    verdicts = Counter(outcomes(200, lambda: draw, band=True, **RISKS)[0])
    assert plausible(verdicts[wrong], 200, RISKS[risk])
    assert not verdicts["undecided"]


def compare(stored, draw):
    return judge(draw, stored, baseline=True, **RISKS)


def stored_run(rng, columns=2):
    error = rng.standard_normal((1000, columns))
    saved = judge(lambda start, size: (error[start : start + size], 1.96), baseline=True)
    return error, saved.to_baseline("simulated")


def test_fits_that_differ_only_by_chance_fail_their_baseline_at_most_alpha(rng):
    """The hardest case: every new fit is independent of the stored one."""
    failures = 0
    for _ in range(150):
        _, baseline = stored_run(rng)
        failures += compare(baseline, normal_fits(rng, [0.95] * 2)).verdict == "fail"
    assert plausible(failures, 150, RISKS["alpha"])


@pytest.mark.parametrize(("shift", "half_width"), [(0, 0.9 * 1.96), (0.2, 1.96)], ids=["narrower", "shifted"])
def test_a_baseline_catches_what_the_target_can_miss(rng, shift, half_width):
    def verdicts():
        error, baseline = stored_run(rng, 1)

        def draw(start, size):
            return error[start : start + size] + shift, half_width

        return judge(draw).verdict, judge(draw, baseline, baseline=True).verdict

    against_target, against_baseline = zip(*(verdicts() for _ in range(40)), strict=True)
    assert "pass" in against_target
    assert set(against_baseline) == {"fail"}


@pytest.mark.parametrize("change", ["width", "estimate", "coverage"])
def test_a_change_of_twice_the_margin_passes_its_baseline_at_most_beta(rng, change):
    error, baseline = stored_run(rng, 1)

    def draw(start, size):
        old, chance = error[start : start + size], rng.random((size, 1))
        if change == "width":
            return old, np.where(chance < 0.3, 1.96 * 1.06, 1.96)
        if change == "estimate":
            return old + 0.12 * (chance < 0.3), 1.96
        return old, np.where(chance < 0.06 / np.mean(np.abs(error) <= 1.96), 1e-9, 1.96)

    verdicts = [compare(baseline, draw).verdict for _ in range(400)]
    assert plausible(verdicts.count("pass"), 400, RISKS["beta"])
