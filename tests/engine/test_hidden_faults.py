"""Faults that could hide from the rules, and healthy estimators that could be taken for faulty."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators import normal
from scipy import stats

from pytest_coverage_calib import Bias, CalibError, Estimate, run_study


def study_of(estimate, truth=0.0, **keywords):
    """`estimate` is given a normal and a uniform draw."""
    return run_study(
        lambda calib, _: calib.record({"a": estimate(calib.rng.normal(), calib.rng.random())}, {"a": truth}), **keywords
    )


def said(study):
    return " ".join(repr(study).split())


def two_records(first, second):
    def body(calib, _):
        for name, share in (("a", first), ("b", second)):
            value = calib.rng.normal()
            calib.record({name: Estimate(math.nan if calib.rng.random() < share else value, 1)}, {name: 0})

    return body


@pytest.mark.parametrize("mode", ["target", "save", "baseline"])
@pytest.mark.parametrize("tol", [0.2, None])
def test_a_later_record_that_fails_is_counted_and_blamed(tmp_path, mode, tol):
    options = {} if mode == "target" else {"baseline": tmp_path / "run.txt", "runs": 300}
    if mode == "baseline":
        run_study(two_records(0, 0), save=True, tol=tol, **options)
    study = run_study(two_records(0, 0.12), save=mode == "save", tol=tol, **options)
    a, b = study.result.parameters
    assert (study.verdict, a.failing, "failed fits" in b.failing) == ("fail", [], True)
    assert f"{study.replicates.estimate.isna().sum()} of {study.runs} fits of b failed" in said(study)


def test_records_that_fail_in_turn_add_up():
    study = run_study(two_records(0.022, 0.022), tol=None, runs=3000)
    lost = study.replicates.estimate.isna().groupby(study.replicates.replicate).any().sum()
    assert study.summary.failed.max() < 0.03 * 3000
    assert f"{lost} of 3000 fits failed" in said(study)


def test_a_stretch_of_a_band_without_a_point_is_a_failed_fit():
    def body(calib, _):
        middle = calib.rng.normal(size=40)
        middle[30:] += math.nan if calib.rng.random() < 0.1 else 0
        calib.record_band("heads", (middle - 1.96, middle + 1.96), np.zeros(40))

    study = run_study(body, expect={"*": (0.5, 1)}, runs=400)
    assert [one.name for one in study.result.parameters if one.failing] == ["heads:4/4"]
    assert run_study(body, expect={"*": (0.5, 1)}, runs=400, ignore="heads:4/4").verdict == "pass"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("limit", [Bias(abs=1), Bias(rel=0.02)])
def test_a_limit_in_units_is_about_the_real_mean_error(limit, seed):
    study = study_of(lambda z, u: Estimate(50 + 0.1 * z + 200 * (u < 0.04), 0.12), 50, bias=limit, seed=seed)
    assert (study.verdict, study.result.parameters[0].failing) == ("fail", ["bias"])
    assert f"too high, by {study.replicates.estimate.mean() - 50:.3g} on average; 1 is allowed" in said(study)


@pytest.mark.parametrize("limit", [0.25, Bias(abs=0.1), Bias(rel=0.1)])
@pytest.mark.parametrize(("value", "verdict"), [(70.1, "fail"), (1.0, "undecided")])
def test_an_estimate_that_never_moves_never_passes(limit, value, verdict):
    def body(calib, _):
        calib.record({"a": Estimate(calib.rng.normal(1, 0.1), 0.1), "b": Estimate(value, 1)}, {"a": 1, "b": 1})

    study = run_study(body, tol=None, bias=limit)
    assert (study.verdict, study.summary.verdict["b"]) == (verdict, verdict)


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize("share", [0.3, 0.48, 0.52, 0.8, 0.97])
def test_estimates_that_leave_a_bound_are_neither_clipped_nor_flagged(share, flagged):
    bound = stats.norm.ppf(share)
    study = study_of(lambda z, u: Estimate(max(z, bound + 1e-9 * u), 1, at_bound=flagged and z < bound), runs=400)
    estimates = study.replicates.estimate
    assert study.summary.bias["a"] == pytest.approx(estimates.mean() / estimates.std())
    assert "wrong optimum" not in said(study)


@pytest.mark.parametrize("flagged", [True, False])
def test_wrong_optima_beside_a_bound_do_not_hide_its_bias(flagged):
    def estimate(z, u):
        return Estimate(1e4 + z, 1) if u < 0.02 else Estimate(2 + 1e-9 * u, 1, at_bound=flagged)

    study = study_of(estimate, tol=None, runs=500)
    assert study.verdict == "fail"


@pytest.mark.parametrize("scale", [1e160, 1e-170])
@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (1, "fail")])
def test_the_unit_changes_no_verdict_and_no_figure(tmp_path, scale, shift, verdict):
    def studies(unit):
        stored = tmp_path / f"{unit}.txt"
        study_of(lambda z, u: Estimate(unit * z, unit), baseline=stored, save=True, runs=200)
        for options in ({"tol": None}, {"bias": Bias(abs=0.3 * unit)}, {"baseline": stored}):
            yield study_of(lambda z, u: Estimate(unit * (z + shift), unit), **options)

    for plain, scaled in zip(studies(1), studies(scale), strict=True):
        assert (scaled.verdict, scaled.runs) == (verdict, plain.runs)
        for figures, unit in ((["bias", "se_over_sd", "widen"], 1), (["empirical_se", "model_se"], scale)):
            np.testing.assert_allclose(scaled.summary[figures] / unit, plain.summary[figures])
        if change := plain.result.parameters[0].change:
            assert vars(scaled.result.parameters[0].change) == pytest.approx(vars(change), abs=1e-3)


def test_a_long_run_of_equal_counts_is_neither_refused_nor_a_bias():
    """Poisson counts with exact intervals, which start as one such check in 150 does."""
    counts = iter([0] * 50 + [1] * 5 + ([0] * 9 + [1]) * 200)

    def body(calib, _):
        count = next(counts)
        low, high = stats.gamma.ppf(0.025, count) if count else 0, stats.gamma.ppf(0.975, count + 1)
        calib.record({"rate": Estimate(count, low=low, high=high)}, {"rate": 0.1})

    assert run_study(body, expect={"*": (0.92, 1)}).verdict == "pass"
    with pytest.raises(CalibError, match="draws no noise"):
        study_of(lambda z, u: Estimate(0, 1), expect={"*": (0.92, 1)})


def test_a_sweep_that_goes_wrong_late_fails(tmp_path):
    def sweep(late):
        return lambda calib, _: normal(calib, stderr=late if calib.index > 500 else 1)

    assert run_study(sweep(0.1)).verdict == "fail"
    assert run_study(sweep(1), baseline=tmp_path / "run.txt", save=True).verdict == "pass"
    assert run_study(sweep(0.1), baseline=tmp_path / "run.txt").verdict == "fail"
    same = run_study(sweep(1), baseline=tmp_path / "run.txt")
    assert (same.verdict, same.runs) == ("pass", 1000)
    assert "cannot pass before the end of its baseline" in said(same)


@pytest.mark.parametrize("past_the_verdict", [False, True])
def test_only_a_read_of_the_index_before_the_verdict_counts_whoever_ran_it(past_the_verdict):
    plain = study_of(lambda z, u: Estimate(z, 1))
    draws = study_of(lambda z, u: Estimate(z, 1), runs=800).replicates.estimate

    def body(calib, _):
        z = calib.rng.normal()
        if z == draws[plain.runs - 1 + past_the_verdict]:
            assert calib.index
        calib.record({"a": Estimate(z, 1)}, {"a": 0})

    with ThreadPoolExecutor(3) as pool:
        for study in (run_study(body), run_study(body, executor=pool)):
            assert study.runs == (plain.runs if past_the_verdict else plain.result.cap)
            assert ("reads calib.index" in said(study)) != past_the_verdict
