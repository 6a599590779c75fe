"""Tails, other levels and correlations, against theory and in simulation."""

import numpy as np
import pandas as pd
import pytest
from posteriors import FAULTS, conjugate
from scipy import stats
from simulation import jointly_normal, plausible

from pytest_coverage_calib import CalibError, Estimate, Fit, run_study, summarize
from pytest_coverage_calib.engine.judging.check import Check
from pytest_coverage_calib.engine.settings import Settings
from pytest_coverage_calib.stats.chains import RANK_POINTS, autocorrelation_time, rank_band

ALL = {"tails": True, "levels": (0.5, 0.8), "joint": True}
RISKS = {"alpha": 0.05, "beta": 0.1}


def pair(real=0.9, claimed=0.9):
    def body(calib, synthetic):
        errors = calib.rng.multivariate_normal([0, 0], [[1, real], [real, 1]]) * [1, 1000]
        calib.record((errors, np.array([[1, 1000 * claimed], [1000 * claimed, 1e6]])), {"a": 0, "b": 0})

    return body


def one_sided(calib, synthetic):
    value = calib.rng.normal()
    calib.record({"mu": Estimate(value, low=value - 1.645, high=value + 5)}, {"mu": 0})


def heavy(calib, synthetic):
    """Right at 95% alone."""
    calib.record({"mu": Estimate(calib.rng.standard_t(3), stats.t.ppf(0.975, 3) / 1.96)}, {"mu": 0})


def central(calib, synthetic):
    calib.record({"mu": Estimate(calib.rng.normal(), 1)}, {"mu": 0})


@pytest.mark.parametrize(
    ("body", "keywords", "words"),
    [
        (one_sided, {"tails": True}, "mu: the intervals lie below the truth in 0.0% and above it in"),
        (heavy, {"levels": (0.5,)}, "mu at 50%: the 50% intervals hold the truth in"),
        (pair(claimed=0), {"joint": True}, "a - b: the 80% intervals of this pair's combined error hold in"),
        (pair(real=0), {"joint": True}, "The fits claim a correlation of 0.90, and their errors have"),
    ],
)
def test_what_passes_at_one_level_fails_here(body, keywords, words):
    assert run_study(body).verdict == "pass"
    study = run_study(body, **keywords)
    assert study.verdict == "fail"
    assert words in study.result.findings[0]


def test_the_coverage_of_each_view_is_that_of_theory():
    found = run_study(pair(0.6, 0.2), runs=4000, **ALL).summary.coverage
    for name, ratio in (("a + b", 2.4 / 3.2), ("a - b", 1.6 / 0.8)):
        assert found[name] == pytest.approx(2 * stats.norm.cdf(stats.norm.ppf(0.9) * ratio**0.5) - 1, abs=0.02)
    assert (found["a at 50%"], found["b at 80%"]) == pytest.approx((0.5, 0.8), abs=0.025)


def test_the_simulated_views_are_those_that_a_check_records():
    recorded = run_study(pair(), runs=3, **ALL)._check.table.layout.columns
    simulated = jointly_normal(np.random.default_rng(0), 2)(0, 3).layout.columns
    assert [(one.level, len(one.of)) for one in recorded] == [(one.level, len(one.of)) for one in simulated]


def verdict_of(draw):
    check = Check(Settings.parse(ALL, **RISKS))
    while not check.done:
        check.read(draw(check.table.size, min(300, check.judge.limit - check.table.size)))
    return check.judge.ruling


@pytest.mark.parametrize(("size", "times"), [(1, 200), (5, 100), pytest.param(20, 60, marks=pytest.mark.slow)])
def test_with_all_three_a_calibrated_check_fails_at_most_alpha(size, times):
    rng = np.random.default_rng(size)
    verdicts = [verdict_of(jointly_normal(rng, size)) for _ in range(times)]
    assert plausible(times - verdicts.count("pass"), times, RISKS["alpha"])


@pytest.mark.parametrize("fault", ["often", "seldom", "level", "pair"])
def test_twice_the_tolerance_passes_at_most_beta(fault):
    rng = np.random.default_rng(0)
    verdicts = [verdict_of(jointly_normal(rng, 2, fault)) for _ in range(100)]
    assert plausible(verdicts.count("pass"), 100, RISKS["beta"])


@pytest.mark.parametrize(
    ("before", "after", "keywords", "words"),
    [
        (pair(), pair(claimed=0.5), {"joint": True}, "a - b"),
        (pair(), pair(), ALL, "A pass rules out"),
    ],
)
def test_against_a_baseline(tmp_path, before, after, keywords, words):
    run_study(before, baseline=tmp_path / "b.txt", save=True, runs=600, **keywords)
    study = run_study(after, baseline=tmp_path / "b.txt", **keywords)
    assert study.verdict == ("pass" if keywords is ALL else "fail")
    assert words in " ".join(study.result.findings)


def test_misses_that_move_to_one_side_fail_a_baseline_that_was_saved_without_tails(tmp_path):
    def skewed(calib, synthetic):
        value = calib.rng.normal()
        calib.record({"mu": Estimate(value, low=value - 1.655, high=value + 2.265)}, {"mu": 0})

    def lopsided(calib, synthetic):
        value = calib.rng.normal()
        calib.record({"mu": Estimate(value, low=value - 2.265, high=value + 1.655)}, {"mu": 0})

    run_study(lopsided, baseline=tmp_path / "b.txt", save=True)
    study = run_study(skewed, baseline=tmp_path / "b.txt", tails=True)
    assert "The misses of mu changed: below the truth" in study.result.findings[0]


@pytest.mark.parametrize(
    ("body", "keywords", "message"),
    [
        (one_sided, {"levels": [0.5]}, "mu has only low and high"),
        (central, {"joint": True}, "needs the covariance of mu"),
        (central, {"tails": True, "expect": {"*": (0.8, 0.9)}}, "could never pass"),
        (
            lambda c, _: [c.record(([c.rng.normal()], [[1]]), {n: 0}) for n in "ab"] and None,
            {"joint": True},
            "by itself",
        ),
        (central, {"levels": [50]}, "a fraction such as"),
        (central, {"tails": True, "tol": None}, "takes its limits from tol"),
        (lambda c, _: c.record_band("b", ([0, 0], [2, 2]), c.rng.random(2)), {"joint": True}, "only bands"),
    ],
)
def test_what_cannot_be_judged_is_an_error(body, keywords, message):
    with pytest.raises(CalibError, match=message):
        run_study(body, **keywords)


def test_a_covariance_frame_goes_by_its_labels():
    frame = pd.DataFrame([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]], list("abc"), list("abc"))

    def body(calib, synthetic):
        errors = calib.rng.multivariate_normal([0, 0, 0], frame)
        fit = Fit({name: Estimate(e, 1) for name, e in zip("abc", errors, strict=True)}, frame.iloc[::-1, ::-1])
        calib.record(fit, dict.fromkeys("abc", 0))
        calib.record_derived(fit, {"gap": lambda p: p["a"] - p["b"]}, dict.fromkeys("abc", 0))

    assert run_study(body, joint=True).verdict == "pass"


def test_intervals_that_may_be_too_wide_may_be_so_in_every_view():
    def body(calib, synthetic):
        calib.record((0.7 * calib.rng.normal(size=2), np.eye(2)), {"a": 0, "b": 0})

    assert run_study(body, expect={"*": (0.92, 1)}, **ALL).verdict == "pass"


def test_a_quantity_of_draws_has_their_quantiles():
    def body(calib, synthetic):
        draws = calib.rng.normal() + calib.rng.normal(size=1000)
        calib.record_derived({"a": Estimate(draws.mean(), draws=draws)}, {"x": lambda p: np.exp(p["a"])}, {"a": 0})

    row = run_study(body, runs=1).replicates.iloc[0]
    assert np.log(row.high / row.low) == pytest.approx(2 * 1.96, rel=0.08)


def test_a_table_has_tails_but_no_other_levels():
    table = run_study(one_sided, runs=2000).replicates
    assert summarize(table, tails=True).verdict["mu"] == "fail"
    with pytest.raises(CalibError, match="one level"):
        summarize(table, levels=[0.5])


def test_an_impossible_covariance_is_a_failed_fit():
    def body(calib, synthetic):
        estimates = {name: Estimate(calib.rng.normal(), 1) for name in "ab"}
        calib.record(Fit(estimates, np.array([[1, 1.5], [1.5, 1]])), {"a": 0, "b": 0})

    assert list(run_study(body, joint=True).result.failed_fits) == ["the covariance gives a - b no interval"]


@pytest.mark.parametrize("fault", FAULTS)
def test_an_exact_posterior_passes_and_each_fault_fails(fault):
    study = run_study(conjugate(fault), **ALL)
    assert study.verdict == ("pass" if fault == "exact" else "fail")
    assert "Likely cause: the chains" not in repr(study)
    if fault == "too narrow":
        assert "Ranks: a" in [axes.get_title(loc="left") for axes in study.plot().axes]


def test_too_few_draws_are_named():
    assert "20 draws are too few for the quantiles" in " ".join(repr(run_study(conjugate("exact", 20))).split())


def test_an_undecided_check_says_what_it_has_ruled_out():
    def floor(seed):
        return run_study(
            lambda c, _: c.record({"mu": Estimate(c.rng.normal(), 0.654)}, {"mu": 0}), runs=30, seed=seed, beta=0.1
        )

    # That standard error covers 80%.
    assert plausible(sum(floor(seed).result.coverage_floor > 0.8 for seed in range(100)), 100, 0.1)
    assert "So far, a coverage under" in repr(run_study(central, runs=30))


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
def test_the_autocorrelation_time_of_an_ar1_chain(rho):
    from scipy import signal

    chain = signal.lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(5000, 16)), axis=0)
    assert autocorrelation_time(chain) == pytest.approx((1 + rho) / (1 - rho), rel=0.12)


def test_the_band_for_ranks_holds_at_all_points_together():
    low, high = rank_band(200)
    curves = (np.random.default_rng(1).random((2000, 200, 1)) <= RANK_POINTS).mean(axis=1)
    assert ((low <= curves) & (curves <= high)).all(axis=1).mean() == pytest.approx(0.95, abs=0.02)
