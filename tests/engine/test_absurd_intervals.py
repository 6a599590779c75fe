"""Intervals that cover well enough, but that nobody would call right; and right ones that only look odd."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from simulation import Simulated

from pytest_coverage_calib import Bias, CalibError, Width, run_study
from pytest_coverage_calib.engine.column import Column
from pytest_coverage_calib.engine.judging.gates import GATES
from pytest_coverage_calib.engine.judging.gates.ends import EndsGate
from pytest_coverage_calib.engine.recording.batch import Batch
from pytest_coverage_calib.engine.recording.record import Record
from pytest_coverage_calib.engine.settings import Settings
from pytest_coverage_calib.fits.bands import reduce_band
from pytest_coverage_calib.reports.findings import worded
from pytest_coverage_calib.stats.measures import widening_by_errors

Z = stats.norm.ppf(0.975)
RUNS = 2000


def judged(fits, chunk=450, **keywords):
    """`fits` has the estimates, their two ends and the truth."""
    estimate, low, high, truth = (values[:, None] for values in np.broadcast_arrays(*fits))
    record = np.broadcast_arrays(estimate, truth, (high - low) / (2 * Z), low, high, (low <= truth) & (truth <= high))
    record += (np.zeros_like(low),) * 2
    check = Simulated(Settings.parse(keywords))
    while not check.done:
        start = check.table.size
        rows = slice(start, min(start + chunk, check.judge.limit))
        check.read(Batch.of(start, [Column.parameter("a")], Record(*(values[rows] for values in record))))
    return check


def one_sided(rng, far=80, sign=1, unit=1.0):
    """Covers exactly 95%."""
    mean = rng.standard_normal(RUNS)
    low, high = np.sort([mean - sign * 1.645, mean + sign * far], axis=0)
    return unit * mean, unit * low, unit * high, 0.0


def log_normal(rng):
    log = 3 * rng.standard_normal(RUNS)
    return np.exp(log), np.exp(log - 3 * Z), np.exp(log + 3 * Z), 1.0


def variance_of_three_points(rng):
    variance = rng.chisquare(2, RUNS)
    return variance / 2, variance / stats.chi2.ppf(0.975, 2), variance / stats.chi2.ppf(0.025, 2), 1.0


def student_of_two_points(rng):
    mean, half = rng.standard_normal(RUNS), stats.t.ppf(0.975, 1) * np.abs(rng.standard_normal(RUNS))
    return mean, mean - half, mean + half, 0.0


def profile_that_is_mostly_open(rng):
    """A decay time whose rate the data hardly tell from 0, so that its upper end is mostly the bound."""
    rate = rng.normal(1, 1, RUNS)
    return *(1 / np.maximum(values, 1e-4) for values in (rate, rate + Z, rate - Z)), 1.0


def score_interval_of_a_rare_event(rng):
    count = rng.poisson(-np.log(0.95), RUNS).astype(float)
    half = Z * np.sqrt(count + Z**2 / 4)
    return count, count + Z**2 / 2 - half, count + Z**2 / 2 + half, -np.log(0.95)


def normal(rng):
    mean = rng.standard_normal(RUNS)
    return mean, mean - Z, mean + Z, 0.0


RIGHT = [
    normal,
    log_normal,
    variance_of_three_points,
    student_of_two_points,
    profile_that_is_mostly_open,
    score_interval_of_a_rare_event,
]


@pytest.mark.parametrize("tol", [0.03, 0.05])
@pytest.mark.parametrize(("far", "sign", "unit"), [(80, 1, 1), (80, -1, 1e-170), (25, 1, 1e160)])
def test_an_end_that_is_always_far_fails_although_the_coverage_is_exact(far, sign, unit, tol):
    rng = np.random.default_rng(0)
    for _ in range(5):
        result = judged(one_sided(rng, far, sign, unit), tol=tol).result()
        (fault,) = result.grounds.faults
        assert (result.verdict, fault.aspects) == ("fail", ["upper end" if sign > 0 else "lower end"])
        assert fault.distance == pytest.approx(far, rel=0.2)


def test_an_end_that_is_near_in_a_few_runs_fails_too():
    far = np.where(np.arange(RUNS) % 100 == 20, 5, 80)
    assert judged(one_sided(np.random.default_rng(0), far)).verdict == "fail"


def test_an_end_fails_no_sooner_than_a_right_one_would_have_missed_however_the_runs_are_cut():
    fits = one_sided(np.random.default_rng(0))
    (runs,) = {judged(fits, chunk).table.size for chunk in (7, 100, 450)}
    assert 2 * stats.binom.pmf(0, runs, 0.025) <= 0.001 / 100


def test_a_one_sided_interval_passes_with_what_the_failure_advises_and_too_few_runs_name_the_end():
    fits = one_sided(np.random.default_rng(0))
    assert "expect={'a': (0.92, 1)}" in judged(fits).result().findings[0]
    assert judged(fits, expect={"a": (0.92, 1)}).verdict == "pass"
    short = judged(fits, runs=300).result()
    assert short.verdict == "undecided"
    assert "its upper end far beyond" in short.findings[-1]
    assert "far beyond" not in worded(replace(short, ruling=None, unfinished="no time")).parameters[0].reason


@pytest.mark.parametrize("right", RIGHT)
def test_right_intervals_get_the_same_verdict_after_the_same_runs_as_without_the_rule(right, monkeypatch):
    def outcomes():
        checks = (judged(right(np.random.default_rng(seed)), bias=None, tol=0.05) for seed in range(20))
        return [(check.verdict, check.table.size) for check in checks]

    with_rule = outcomes()
    others = [kind for kind in GATES if kind is not EndsGate]
    monkeypatch.setattr("pytest_coverage_calib.engine.judging.judge.GATES", others)
    assert with_rule == outcomes()


def test_a_pass_rests_on_any_few_runs():
    check = judged(normal(np.random.default_rng(0)))
    (gate,) = (gate for gate in check.judge.gates if isinstance(gate, EndsGate))
    supports = gate.supports(check.table.size, np.zeros(2, bool))
    assert [(one.runs.all(), one.replays(0.003)) for one in supports] == [(True, 3)] * 2


@pytest.mark.parametrize("kind", [Bias, Width])
@pytest.mark.parametrize(("given", "meant"), [(1, "0.01"), (5, "0.05"), (20, "0.2")])
def test_a_percentage_is_refused_with_the_share_that_was_meant(kind, given, meant):
    with pytest.raises(CalibError, match=f"rel={given} cannot be used.*write rel={meant};"):
        kind(rel=given)


@pytest.mark.parametrize("keywords", [{"target": 95}, {"tol": 3}, {"levels": [50]}, {"expect": {"*": (92, 98)}}])
def test_no_keyword_takes_a_percentage(keywords):
    with pytest.raises(CalibError, match="fraction"):
        Settings.parse(keywords)


def test_joint_with_one_name_says_that_no_pair_was_judged():
    def body(calib, synthetic):
        calib.record(([calib.rng.normal()], [[1.0]]), {"a": 0})

    assert "joint=True judged no pair" in run_study(body, joint=True, bias=None, tol=0.1).result.findings[-1]


def test_an_interval_beside_its_estimate_is_off_centre_and_one_that_is_narrow_is_not():
    mean, low, high, truth = normal(np.random.default_rng(0))
    beside = judged((mean, low + 15, high + 15, truth)).result()
    assert "off-centre: their middle lies 15 above the estimate" in beside.findings[0]
    assert "as wide" not in beside.findings[0]
    assert "as wide" in judged((mean, mean - 0.5, mean + 0.7, truth)).result().findings[0]


def test_the_factor_of_a_band_that_never_misses_comes_from_its_distance_to_the_truth():
    middle = np.random.default_rng(0).standard_normal(5000)
    whole = reduce_band("b", (middle - 28 * Z, middle + 28 * Z), 0 * middle, 0.95, None).stretches[""]
    factor = widening_by_errors(np.array([whole.distance]), np.array([whole.high - whole.low]) / 2, 0.95)
    assert 1 / factor == pytest.approx(28, rel=0.05)
