import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pytest_coverage_calib import AR1, CalibError, Estimate, assert_recovers, fit_pastas, run_study
from pytest_coverage_calib.fits import pastas_api
from pytest_coverage_calib.fits.readers import interval, read_fit

X = np.arange(12.0)
Y = 1 + 2 * X + np.random.default_rng(0).normal(size=12)
LINE = stats.linregress(X, Y)


def ends(fit, name, truth=None, level=0.9):
    return interval(name, read_fit(fit, truth or {}, level)[name], level)[2:]


def slope_interval(quantile):
    return pytest.approx((LINE.slope - quantile * LINE.stderr, LINE.slope + quantile * LINE.stderr), rel=1e-5)


def test_a_pair_gives_normal_intervals_named_by_the_truth():
    pair = optimize.curve_fit(lambda x, a, b: a + b * x, X, Y)
    assert ends(pair, "b", {"a": 1, "b": 2}) == slope_interval(stats.norm.ppf(0.95))
    with pytest.raises(CalibError, match="popt has 2 values but the truth has 1"):
        read_fit(pair, {"a": 1}, 0.9)
    with pytest.raises(CalibError, match="not standard errors"):
        read_fit((pair[0], pair[1].diagonal()), {"a": 1, "b": 2}, 0.9)


def test_lmfit_gives_students_intervals_and_leaves_out_fixed_parameters():
    lmfit = pytest.importorskip("lmfit")
    model = lmfit.Model(lambda x, a, b, c: a + b * x + c)
    result = model.fit(Y, model.make_params(a=0, b=1, c={"value": 0, "vary": False}), x=X)
    assert list(read_fit(result, {}, 0.9)) == ["a", "b"]
    assert ends(result, "b") == slope_interval(stats.t.ppf(0.95, 10))


def test_statsmodels_gives_its_own_intervals():
    api = pytest.importorskip("statsmodels.api")
    assert ends(api.OLS(Y, api.add_constant(X)).fit(), "x1") == slope_interval(stats.t.ppf(0.95, 10))
    frame = pd.DataFrame({"one": 1.0, "slope": X})
    assert ends(api.OLS(Y, frame).fit(), "slope") == slope_interval(stats.t.ppf(0.95, 10))


def test_draws_give_their_central_quantiles():
    assert ends({"a": Estimate(40, draws=np.arange(101))}, "a") == pytest.approx((5, 95))


def test_assert_recovers_names_what_is_off():
    fit = {"a": Estimate(1.0, 1), "b": Estimate(2.1, 1), "c": Estimate(np.nan, 1)}
    with pytest.raises(AssertionError, match=r"b is 2.1, not 2: off by 0.05\n  c is nan"):
        assert_recovers(fit, {"a": 1, "b": 2, "c": 0})
    with pytest.raises(CalibError, match="the truth has a"):
        assert_recovers(fit, {"a": 1})


@pytest.mark.pastas
class TestPastas:
    @pytest.fixture
    def data(self, draws, weather):
        return draws.heads(weather.rain, A=400, n=1.1, a=100, d=20, noise=AR1(0.1, rho=0.9), tmin="1990", tmax="1992")

    def test_free_parameters_are_read_and_noise_is_nuisance(self, data):
        model = data.model()
        model.set_parameter("rain_n", initial=1.1, vary=False)
        model.solve(report=False, fit_constant=False)
        fit = read_fit(model, {}, 0.95)
        assert {name: estimate.nuisance for name, estimate in fit.items()} == {
            "rain_A": False,
            "rain_a": False,
            "noise_alpha": True,
        }
        assert (fit["rain_a"].value, fit["rain_a"].stderr) == tuple(
            model.parameters.loc["rain_a", ["optimal", "stderr"]]
        )
        assert fit.converged

    def test_a_fit_that_ran_out_of_steps_has_failed(self, data):
        study = run_study(lambda calib, _: calib.record(fit_pastas(data, max_nfev=2 + calib.index % 2), data.truth))
        assert study.result.failed_fits == {"no convergence": study.runs}

    def test_a_model_that_is_not_solved_as_it_stands_is_refused(self, data):
        solved = fit_pastas(data, noise_model=False)
        for model in (data.model(), solved.copy()):
            with pytest.raises(CalibError, match="has not been solved"):
                read_fit(model, {}, 0.95)
        pastas_api.attach(solved, "ArNoiseModel")
        with pytest.raises(CalibError, match="changed after it was solved"):
            read_fit(solved, {}, 0.95)

    def test_a_solver_of_the_users_must_say_whether_it_converged(self, data):
        model = fit_pastas(data)

        class Own(type(model.solver)):
            def solve(self, **options):
                solved = super().solve(**options)
                self.result = None
                return solved

        model.solver.__class__ = Own
        model.solve(report=False)
        with pytest.raises(CalibError, match=r"solver Own .* sets no `result`"):
            read_fit(model, {}, 0.95)
        for success in (True, False):
            model.solver.result = {"success": success}
            fit = read_fit(model, {}, 0.95)
            assert (fit.source, fit.converged) == ("pastas", success)
