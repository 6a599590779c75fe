from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from pytest_coverage_calib import AR1, CalibError, Estimate, White, fit_polynomial, run_study

CUBIC, X = [0.02, 0.02, 0.1, 2.7], np.arange(0, 10, 0.25)


def test_both_least_squares_intervals_match_numpy(draws):
    sigma = np.linspace(1, 3, 40)
    data = draws.polynomial(CUBIC, X, noise=White(2), sigma=sigma)
    for interval, cov in (("declared", "unscaled"), ("rescaled", True)):
        values, covariance = np.polyfit(X, data.y, 3, w=1 / sigma, cov=cov)
        fit = fit_polynomial(data, interval=interval)
        assert list(fit) == ["c3", "c2", "c1", "c0"]
        np.testing.assert_allclose([estimate.value for estimate in fit.values()], values)
        np.testing.assert_allclose(fit.covariance, covariance)


def test_correlated_errors_are_covered_as_theory_says():
    def body(calib, synthetic):
        data = synthetic.polynomial([1, 2], X, noise=AR1(2, rho=0.7))
        calib.record(fit_polynomial(data, interval="declared"), data.truth)

    assert run_study(body, runs=4000).summary.coverage.tolist() == pytest.approx([0.95] * 2, abs=0.012)


def test_the_bootstrap_equals_a_plain_loop_over_the_same_resamples(draws):
    sigma = np.linspace(1, 3, 40)
    data = draws.polynomial(CUBIC, X, noise=White(2), sigma=sigma)
    fit = fit_polynomial(data, interval="bootstrap", resamples=200, rng=np.random.default_rng(1))
    picks = np.random.default_rng(1).integers(40, size=(200, 40), dtype=np.uint16)
    looped = [np.polyfit(X[rows], data.y[rows], 3, w=1 / sigma[rows]) for rows in picks]
    np.testing.assert_allclose(np.transpose([estimate.draws for estimate in fit.values()]), looped, rtol=1e-7)


def test_resamples_without_a_unique_fit_are_drawn_again(draws):
    data = draws.polynomial([1, 2, 3], np.arange(5), noise=White(1))
    found = fit_polynomial(data, interval="bootstrap", rng=np.random.default_rng(0))["c2"].draws
    assert len(found) == 1000
    assert np.abs(found - 1).max() < 10


@pytest.mark.long
def test_the_cubics_table_is_reproduced_within_monte_carlo_error(published):
    def body(calib, synthetic):
        data = synthetic.polynomial(CUBIC, X, noise=White(4.5), sigma=3)
        for interval in ("declared", "rescaled"):
            calib.record(fit_polynomial(data, interval=interval), data.truth, label=interval)
        fit = fit_polynomial(data, interval="bootstrap", rng=calib.rng)
        calib.record(fit, data.truth, label="percentile")
        calib.record({name: Estimate(e.value, e.stderr) for name, e in fit.items()}, data.truth, label="normal")

    coverage = run_study(body, runs=5000).summary.coverage
    for label, row in published["cubic"]["coverage"].items():
        theirs = np.array(row) / 100
        error = np.sqrt(theirs * (1 - theirs) * (1 / 5000 + 1 / published["cubic"]["replicates"]))
        assert (np.abs(coverage.filter(like=label).to_numpy() - theirs) < 3.5 * error).all(), label
    assert coverage["declared/c3"] == pytest.approx(2 * stats.norm.cdf(1.96 * 3 / 4.5) - 1, abs=0.02)


@pytest.mark.parametrize(
    ("sigma", "options", "message"),
    [
        (1, {"interval": "bootstrap"}, "Pass rng=calib.rng"),
        (AR1(1, rho=0.5).declared_sigma(X), {"interval": "bootstrap", "rng": np.random.default_rng(0)}, "correlated"),
        (1, {"interval": "boot"}, "Choose from"),
        (1, {"degree": 39}, "too few for degree 39"),
        (-1, {}, "above 0"),
        (np.ones(3), {}, "for 40 points"),
        (np.ones((40, 40)), {}, "positive definite"),
    ],
)
def test_mistakes(sigma, options, message):
    with pytest.raises(CalibError, match=message):
        fit_polynomial(SimpleNamespace(x=X, y=X**2, sigma=sigma, truth={"c1": 0, "c0": 0}), **options)
