"""Results of lmfit, statsmodels and SciPy, against formulas and against each other."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats

from pytest_coverage_calib import CalibError, Estimate, assert_recovers
from pytest_coverage_calib.fits.derived import derive
from pytest_coverage_calib.fits.readers import interval, read_fit

X = np.arange(12.0)
DESIGN = np.column_stack([np.ones(12), X])
Y = 1 + 2 * X + np.random.default_rng(0).normal(size=12)
LINE = stats.linregress(X, Y)
RESIDUALS = Y - LINE.intercept - LINE.slope * X
TRUTH = {"a": 1, "b": 2}
SCALED = stats.t.ppf(0.975, 10) * LINE.stderr
DECLARED = stats.norm.ppf(0.975) / np.sqrt(((X - X.mean()) ** 2).sum())


@pytest.fixture
def lmfit():
    return pytest.importorskip("lmfit")


@pytest.fixture
def sm():
    return pytest.importorskip("statsmodels.api")


def read(fit, truth=TRUTH):
    return read_fit(fit, truth, 0.95)


def reach(fit, name):
    low, high = interval(name, fit[name], 0.95)[2:]
    return pytest.approx((high - low) / 2, rel=1e-4)


def misfit(p):
    return Y - p["a"] - p["b"] * X


class TestLmfit:
    @pytest.mark.parametrize(("scale", "expected"), [(True, SCALED), (False, DECLARED)])
    @pytest.mark.parametrize("way", ["model", "minimizer", "least_squares", "own jacobian"])
    def test_scaling_is_told_wherever_it_shows(self, lmfit, way, scale, expected):
        start = lmfit.create_params(a=0.5, b=1)
        if way == "model":
            result = lmfit.Model(lambda x, a, b: a + b * x).fit(Y, start, x=X, scale_covar=scale)
        elif way == "minimizer":
            result = lmfit.Minimizer(misfit, start, scale_covar=scale)
            result.minimize()
        else:
            options = {"method": way} if way == "least_squares" else {"Dfun": lambda p: -DESIGN}
            result = lmfit.minimize(misfit, start, scale_covar=scale, **options)
        fit = read(result)
        assert (fit.source, reach(fit, "b")) == ("lmfit", expected)
        assert np.abs(fit.residuals) == pytest.approx(np.abs(RESIDUALS), abs=1e-5)

    def test_a_result_that_cannot_tell_is_marked_and_taken_as_the_default(self, lmfit):
        fit = read(lmfit.minimize(misfit, lmfit.create_params(a=0.5, b=1)))
        assert (fit.source, reach(fit, "b")) == ("lmfit-minimizer", SCALED)

    def test_a_minimizer_that_has_not_run_is_refused(self, lmfit):
        with pytest.raises(CalibError, match="not fitted anything"):
            read(lmfit.Minimizer(misfit, lmfit.create_params(a=0.5, b=1)))

    def test_tied_parameters_are_read_if_they_have_a_truth(self, lmfit):
        start = lmfit.create_params(a=0.5, b=1, at={"value": 9, "vary": False}, end={"expr": "a + at * b"})
        result, truth = lmfit.minimize(misfit, start), TRUTH | {"end": 19}
        assert list(read(result)) == ["a", "b"]
        variance = RESIDUALS @ RESIDUALS / 10 * ([1, 9] @ np.linalg.inv(DESIGN.T @ DESIGN) @ [1, 9])
        assert read(result, truth)["end"].stderr ** 2 == pytest.approx(variance, rel=1e-4)
        fit, truths = derive(result, {"slope": lambda p: (p["end"] - p["a"]) / p["at"]}, truth, 0.95)
        assert (reach(fit, "slope"), truths) == (SCALED, {"slope": 2})
        with pytest.raises(KeyError, match="is given a, b, at"):
            derive(result, {"twice": lambda p: 2 * p["end"]}, TRUTH, 0.95)


class TestStatsmodels:
    def test_derived_quantities_keep_the_degrees_of_freedom_and_the_residuals(self, sm):
        fit, _ = derive(sm.OLS(Y, DESIGN).fit(), {"slope": lambda p: p["x1"]}, {"const": 1, "x1": 2}, 0.95)
        assert (fit.source, reach(fit, "slope")) == ("statsmodels", SCALED)
        assert fit.residuals == pytest.approx(RESIDUALS)

    @pytest.mark.filterwarnings("ignore")
    @pytest.mark.parametrize(
        ("solve", "allows"),
        [
            (lambda sm: sm.OLS(pd.Series(Y), pd.DataFrame(DESIGN)).fit(), False),
            (lambda sm: sm.OLS(Y, DESIGN).fit(cov_type="HC3"), False),
            (lambda sm: sm.WLS(Y, DESIGN, 1 + X).fit(), False),
            (lambda sm: sm.GLS(Y, DESIGN, 1 + X).fit(), False),
            (lambda sm: sm.GLM(Y, DESIGN).fit(), False),
            (lambda sm: sm.RLM(Y, DESIGN).fit(), False),
            (lambda sm: sm.QuantReg(Y, DESIGN).fit(), False),
            (lambda sm: sm.Poisson(Y.round(), DESIGN).fit(disp=0), False),
            (lambda sm: sm.RecursiveLS(Y, DESIGN).fit(), False),
            (lambda sm: sm.OLS(Y, DESIGN).fit(cov_type="HAC", cov_kwds={"maxlags": 2}), True),
            (lambda sm: sm.OLS(Y, DESIGN).fit(cov_type="cluster", cov_kwds={"groups": X // 3}, use_t=True), True),
            (lambda sm: sm.GLS(Y, DESIGN, 0.5 ** np.abs(X - X[:, None])).fit(), True),
            (lambda sm: sm.GLSAR(Y, DESIGN, rho=1).iterative_fit(), True),
            (lambda sm: sm.GEE(Y, DESIGN, X // 3).fit(), True),
            (lambda sm: sm.tsa.AutoReg(Y, 1).fit(), True),
            (lambda sm: sm.tsa.ARIMA(RESIDUALS, order=(1, 0, 0)).fit(), True),
        ],
    )
    def test_each_model_gives_its_own_intervals_also_when_derived(self, sm, solve, allows):
        result = solve(sm)
        fit, ends = read(result), np.asarray(result.conf_int())
        assert np.array([interval(name, fit[name], 0.95)[2:] for name in fit]) == pytest.approx(ends)
        same, _ = derive(result, {"last": lambda p: p.iloc[-1]}, {"last": 0}, 0.95)
        assert reach(same, "last") == np.ptp(ends[-1]) / 2
        assert (same.has_noise_model, fit.residuals.ndim) == (allows, 1)

    def test_a_mixed_models_variance_is_that_of_the_analysis_of_variance(self, sm):
        rng = np.random.default_rng(0)
        y = rng.normal(0, 3, (20, 1)) + rng.normal(0, 2, (20, 4))
        result = sm.MixedLM(y.ravel(), np.ones((80, 1)), np.repeat(np.arange(20), 4)).fit()
        fit = read(result)
        between = fit["Group Var"]
        assert between.value == pytest.approx(y.mean(1).var(ddof=1) - y.var(1, ddof=1).mean() / 4, rel=1e-3)
        assert (between.low, between.high) == pytest.approx(result.conf_int()[1] * result.scale)
        assert fit.covariance[1, 1] == pytest.approx(between.stderr**2)
        assert fit.has_noise_model

    def test_fixed_parameters_are_left_out(self, sm):
        fit = read(sm.tsa.ARIMA(RESIDUALS, order=(1, 0, 0)).fit_constrained({"const": 0}))
        assert list(fit) == ["ar.L1", "sigma2"]
        assert np.sqrt(fit.covariance.diagonal()) == pytest.approx([estimate.stderr for estimate in fit.values()])

    def test_parameters_without_a_name_of_their_own_are_refused(self, sm):
        with pytest.raises(CalibError, match="a name of its own"):
            read(sm.OLS(Y, pd.DataFrame(DESIGN, columns=["x", "x"])).fit())
        with pytest.raises(CalibError, match="a table of parameters"):
            read(sm.MNLogit(X % 3, DESIGN).fit(disp=0))


class TestScipy:
    @pytest.mark.parametrize("jac", ["2-point", lambda p: sparse.csr_matrix(-DESIGN)])
    def test_least_squares_gives_the_intervals_of_a_regression(self, jac):
        fit = read(optimize.least_squares(lambda p: Y - DESIGN @ p, [0.5, 1], jac))
        assert (fit.source, fit.converged, reach(fit, "b")) == ("least_squares", True, SCALED)
        assert fit.residuals == pytest.approx(RESIDUALS, abs=1e-4)

    def test_least_squares_shows_its_troubles(self):
        assert not read(optimize.least_squares(lambda p: Y - DESIGN @ p**3, [9, 9], max_nfev=2)).converged
        assert read(optimize.least_squares(lambda p: Y - DESIGN @ p, [0, 0], bounds=(-9, [9, 1])))["b"].at_bound
        assert np.isnan(read(optimize.least_squares(lambda p: Y - p[0], [1, 1]))["b"].stderr)
        assert np.isnan(read(optimize.least_squares(lambda p: Y - p.sum(), [1, 1], lambda p: -(DESIGN**0)))["b"].stderr)
        assert np.isnan(read(optimize.least_squares(lambda p: p - 1, [0, 0]))["b"].stderr)
        assert_recovers(optimize.least_squares(lambda p: DESIGN @ (p - [1, 2]), [0.5, 1]), TRUTH)

    def test_results_without_a_covariance_are_refused(self):
        with pytest.raises(CalibError, match="robust loss"):
            read(optimize.least_squares(lambda p: Y - DESIGN @ p, [0, 1], loss="soft_l1"))
        with pytest.raises(CalibError, match="only least_squares"):
            read(optimize.minimize(lambda p: p @ p, [1, 1]))

    def test_a_labelled_pair_goes_by_its_labels(self):
        covariance = pd.DataFrame(np.diag([1.0, 4.0]), list("ab"), list("ab"))
        fit = read((pd.Series({"b": 20, "a": 10}), covariance))
        assert {name: (one.value, one.stderr) for name, one in fit.items()} == {"a": (10, 1), "b": (20, 2)}

    @pytest.mark.parametrize("values", [np.ma.array([1, 2], mask=[0, 1]), pd.array([1, None]), [1, pd.NA], [1, None]])
    def test_a_missing_value_is_no_estimate(self, values):
        assert np.isnan(read((values, np.eye(2)))["b"].value)


@pytest.mark.parametrize("covariance", [[[1, 0], [0, -0.5]], [[1, -3], [-3, 1]]])
def test_a_negative_variance_fails_what_is_derived_from_it(covariance):
    fit, _ = derive(([1, 2], covariance), {"sum": lambda p: p.sum()}, TRUTH, 0.95)
    assert np.isnan(fit["sum"].stderr)


def test_a_quantity_named_after_a_parameter_has_its_own_truth():
    assert derive(([1, 2], np.eye(2)), {"b": lambda p: 1000 * p["b"]}, TRUTH, 0.95)[1] == {"b": 2000}


@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_standard_errors_are_right_at_any_scale(unit):
    fit, _ = derive(([1, 2], np.diag([9, 16])), {"sum": lambda p: unit * p.sum()}, TRUTH, 0.95)
    assert fit["sum"].stderr / unit == pytest.approx(5)
    assert interval("a", Estimate(0, draws=unit * X), 0.95)[1] / unit == pytest.approx(13**0.5)
