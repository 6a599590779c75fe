"""Results of SciPy's statistics, iminuit, uncertainties and others, against the formulas of a straight line."""

import numpy as np
import pytest
from scipy import optimize, stats

from pytest_coverage_calib import CalibError, assert_recovers, run_study
from pytest_coverage_calib.fits.derived import derive
from pytest_coverage_calib.fits.readers import interval, read_fit, read_truth
from pytest_coverage_calib.reports.causes import likely_cause

X = np.arange(8.0)
DESIGN = np.column_stack([np.ones(8), X])
Y = 1 + 2 * X + np.random.default_rng(0).normal(size=8)
BEST, (SQUARES,) = np.linalg.lstsq(DESIGN, Y, rcond=None)[:2]
UNSCALED = np.linalg.inv(DESIGN.T @ DESIGN)
ERRORS = np.sqrt(UNSCALED.diagonal() * SQUARES / 6)
NORMAL, STUDENT = stats.norm.ppf(0.95), stats.t.ppf(0.95, 6)


def ends(result, truth):
    fit = read_fit(result, read_truth(truth), 0.9)
    return {name: interval(name, fit[name], 0.9)[2:] for name in fit}


def around(names, values, margins):
    rows = zip(names, values, margins, strict=True)
    return {name: pytest.approx((value - margin, value + margin), rel=1e-3) for name, value, margin in rows}


def test_a_list_of_truths_takes_the_names_of_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    study = run_study(lambda calib, _: calib.record(sm.OLS(Y, DESIGN).fit(), [1, 2]), runs=2, params=["x1"])
    assert {name: set(rows.truth) for name, rows in study.replicates.groupby("parameter")}["x1"] == {2}
    assert_recovers(sm.OLS(1 + 2 * X, DESIGN).fit(), np.array([1, 2]))
    assert derive(sm.OLS(Y, DESIGN).fit(), {"end": lambda p: 7 * p["x1"]}, read_truth([1, 2]), 0.9)[1] == {"end": 14}
    with pytest.raises(CalibError, match=r"list of 1, but the fit has 2 free parameters \(const, x1\)"):
        ends(sm.OLS(Y, DESIGN).fit(), [2])


@pytest.mark.parametrize("method", ["lm", "trf"])
def test_the_full_output_of_curve_fit(method):
    output = optimize.curve_fit(lambda x, a, b: a + b * x, X, Y, method=method, full_output=True)
    assert ends(output, {"a": 1, "b": 2}) == around("ab", BEST, NORMAL * ERRORS)
    fit = read_fit(output, {"a": 1, "b": 2}, 0.9)
    assert fit.converged and fit.residuals @ fit.residuals == pytest.approx(SQUARES)


def test_linregress_has_students_intervals():
    line, expected = stats.linregress(X, Y), around(["intercept", "slope"], BEST, STUDENT * ERRORS)
    assert ends(line, {"intercept": 1, "slope": 2}) == ends(line, [2, 1]) == expected
    assert list(ends(line, {"slope": 2})) == ["slope"]
    assert_recovers(stats.linregress(X, 1 + 2 * X), [2, 1])


@pytest.mark.parametrize("points", [3, 40, 5000])
@pytest.mark.parametrize("slope", [0, 1e3])
def test_linregress_shows_its_degrees_of_freedom(points, slope):
    x, noise = np.random.default_rng(0).normal(size=(2, points))
    assert read_fit(stats.linregress(x, slope * x + noise), {}, 0.9)["slope"].df == points - 2


def test_a_t_test_gives_the_interval_of_the_mean():
    expected = around(["mu"], [Y.mean()], [stats.t.ppf(0.95, 7) * stats.sem(Y)])
    test = stats.ttest_1samp(Y, 100)
    assert ends(test, {"mu": 8}) == ends({"mu": test}, {"mu": 8}) == expected
    assert read_fit(test, {"mu": 8}, 0.9)["mu"].stderr == pytest.approx(stats.sem(Y))
    assert ends(stats.ttest_1samp(np.column_stack([X, Y]), 0), {"x": 0, "mu": 8})["mu"] == expected["mu"]
    with pytest.raises(CalibError, match="one-sided"):
        ends(stats.ttest_1samp(Y, 0, alternative="less"), [8])
    with pytest.raises(CalibError, match="is not a fit that can be read"):
        ends(stats.mannwhitneyu(X, Y), [0])


def test_a_bootstrap_keeps_its_own_interval():
    def both(sample, axis):
        return np.stack([sample.mean(axis), sample.std(axis)])

    result = stats.bootstrap((Y,), both, n_resamples=200, random_state=0)
    assert list(ends(result, {"mean": 8, "sd": 5}).values()) == list(zip(*result.confidence_interval, strict=True))
    result = stats.bootstrap((Y,), np.mean, n_resamples=200, random_state=0)
    assert ends(result, {"mean": 8}) == {"mean": tuple(result.confidence_interval)}


def test_minuit_gives_hesses_errors_of_its_free_parameters():
    iminuit = pytest.importorskip("iminuit")
    minuit = iminuit.Minuit(lambda c, a, b: ((Y - a - b * X - c) ** 2).sum(), c=0, a=0, b=1)
    minuit.fixed["c"] = True
    for _ in range(2):  # Before any fit, and after one without a covariance.
        with pytest.raises(CalibError, match=r"migrad\(\) and hesse\(\)"):
            ends(minuit, [1, 2])
        minuit.simplex()
    minuit.migrad()
    expected = around("ab", BEST, NORMAL * np.sqrt(UNSCALED.diagonal()))
    assert ends(minuit, {"b": 2, "a": 1}) == ends(minuit, [1, 2]) == expected
    assert read_fit(minuit, {}, 0.9).covariance == pytest.approx(UNSCALED, rel=1e-3)
    minuit.limits["b"] = 0, 1.5
    assert read_fit(minuit.migrad(), {}, 0.9)["b"].at_bound


def test_ufloats_keep_their_correlation():
    a, b = pytest.importorskip("uncertainties").correlated_values(BEST, UNSCALED)
    assert ends({"a": a, "b": b}, {}) == around("ab", BEST, NORMAL * np.sqrt(UNSCALED.diagonal()))
    mix = np.array([[1, 0], [1, 7]])
    assert read_fit({"a": a, "end": a + 7 * b}, {}, 0.9).covariance == pytest.approx(mix @ UNSCALED @ mix.T)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({"c": [2], "a": [0], "b": [1]}, ["a", "b", "c"]),
        ({"b": [2, 0], "a": 1}, ["b[1]", "a", "b[0]"]),
    ],
)
def test_emcee_goes_by_its_parameter_names(given, names):
    sampler = pytest.importorskip("emcee").EnsembleSampler(8, 3, lambda p: 0.0, parameter_names=given)
    sampler.run_mcmc(np.random.default_rng(0).normal([10, 20, 30], 1e-3, (8, 3)), 3)
    fit = read_fit(sampler, dict.fromkeys(names[::-1], 0), 0.9, burn=0)
    assert {name: round(one.value) for name, one in fit.items()} == dict(zip(names, [10, 20, 30], strict=True))


def test_an_error_that_lmfit_did_not_propagate_is_named():
    lmfit = pytest.importorskip("lmfit")

    def body(calib, _):
        y, start = 1 + 2 * X + calib.rng.normal(size=8), lmfit.create_params(a=0.5, b=1, end={"expr": "round(b, 3)"})
        calib.record(lmfit.minimize(lambda p: y - p["a"] - p["b"] * X, start), {"a": 1, "b": 2, "end": 2})

    assert "lmfit did not propagate the error" in likely_cause(run_study(body, runs=20).result).text
