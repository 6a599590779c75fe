"""A twin is fitted as the user's model was, or is refused."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import RAIN, TIMES, solved, solved_on

from pytest_coverage_calib import AR1, CalibError, White, assert_recovers, check_held_out, fit_pastas, run_study
from pytest_coverage_calib.fits.pastas_api import attach

pytestmark = pytest.mark.pastas
PASTAS_1 = ps.__version__.startswith("1.")
OUTLIERS = np.isin(np.arange(len(TIMES)), [40, 110, 170, 300])


def with_outliers(rng, times):
    return rng.normal(0, 0.05, len(times)) + OUTLIERS * np.resize([0.8, -0.8, -0.8], len(times))


def refit_of_real_heads(draws, model, given=None, **options):
    """The twin's fit, of the user's heads to their last digit."""
    data = draws.like(given or model, None, **options)
    return fit_pastas(replace(data, head=model.observations().set_axis(data.head.index)))


def assert_same_fit(twin, model):
    assert twin.observations().index.tolist() == model.observations().index.tolist()
    assert [twin.settings[key] for key in ("tmin", "tmax")] == [model.settings[key] for key in ("tmin", "tmax")]
    np.testing.assert_allclose(*(fit.parameters[["optimal", "stderr"]].astype(float) for fit in (twin, model)), 2e-3)


def test_weights_that_only_change_the_standard_errors_are_recovered_or_asked_for(draws, tmp_path):
    weights = pd.Series(1.0 - OUTLIERS, TIMES)
    model = solved("Exponential", with_outliers, weights=weights)
    model.to_file(tmp_path / "model.pas")
    # A file rounds the series, so its twin is compared with Pastas' own solve of that file.
    loaded = ps.io.load(tmp_path / "model.pas")
    loaded.solve(weights=weights, report=False)
    for given, own in ((model, model), (tmp_path / "model.pas", loaded)):
        if PASTAS_1:
            assert_same_fit(refit_of_real_heads(draws, own, given), own)
        else:
            with pytest.raises(CalibError, match=r"cannot be reproduced.*weights="):
                draws.like(given)
        assert_same_fit(refit_of_real_heads(draws, own, given, solve={"weights": weights}), own)


def test_a_robust_loss_is_kept_or_asked_for(draws):
    robust = {"loss": "soft_l1", "f_scale": 0.15}
    model = solved("Exponential", White(0.05), **robust)
    if PASTAS_1:
        with pytest.raises(CalibError, match=r"standard errors of .* cannot be reproduced.*loss="):
            draws.like(model)
    assert_same_fit(refit_of_real_heads(draws, model, solve=robust if PASTAS_1 else None), model)


def test_an_unscaled_covariance_is_asked_for(draws):
    pytest.importorskip("lmfit")

    def use_lmfit(model):
        model.add_solver(ps.LmfitSolve()) if PASTAS_1 else ps.solver.Lmfit(model)

    model = solved("Exponential", White(0.05), prepare=use_lmfit, scale_covar=False)
    with pytest.raises(CalibError, match=r"standard errors of .* 0\.05\d* times the stored.*scale_covar="):
        draws.like(model)
    assert_same_fit(refit_of_real_heads(draws, model, solve={"scale_covar": False}), model)


def test_a_pastas_that_computes_other_standard_errors_is_named(draws, monkeypatch):
    model = solved("Exponential", seed=7)
    honest = ps.solver.LeastSquares.get_covariances
    monkeypatch.setattr(ps.solver.LeastSquares, "get_covariances", staticmethod(lambda *a, **k: honest(*a, **k) / 4))
    with pytest.raises(CalibError, match=r"0\.5 times the stored.*installed Pastas .* gives other results"):
        draws.like(model)


def add_the_rain_again(model):
    attach(model, "StressModel", RAIN, ps.Exponential(), name="again", settings="prec")
    for name in ("s_a", "again_a"):
        model.set_parameter(name, initial=60.0, vary=False)


@pytest.mark.parametrize("prepare", [lambda model: model.set_parameter("s_a", pmax=50.0), add_the_rain_again])
def test_parameters_on_a_bound_or_not_identified_still_have_a_twin(draws, tmp_path, prepare):
    model = solved("Exponential", prepare=prepare)
    model.to_file(tmp_path / "model.pas")
    assert draws.like(tmp_path / "model.pas").truth["s_A"] == model.parameters.optimal["s_A"]


EVENINGS = pd.date_range("2000-01-01 21:00", "2001-06-30 21:00")
GAPPED = TIMES[(TIMES < "1994-06") | ((TIMES > "1997") & (TIMES < "2000-06")) | (TIMES > "2001-06")]


@pytest.mark.parametrize(
    ("times", "solve"),
    [
        (GAPPED, {"tmin": "1995", "tmax": "2001", "warmup": 200}),
        (EVENINGS, {}),
        (EVENINGS, {"freq_obs": "14D"}),
        (pd.date_range("2001-01-01 05:00", "2001-06-30", freq="7h"), {}),
    ],
    ids=["gaps", "evenings", "thinned", "logger"],
)
def test_the_window_and_every_head_are_kept(draws, times, solve):
    model = solved_on(times, **solve)
    assert_same_fit(refit_of_real_heads(draws, model), model)
    data = draws.like(model, None, split=model.observations().index[-10])
    assert fit_pastas(data).observations().index.tolist() == data.head.index.tolist()


def test_a_change_model_keeps_its_transition(draws):
    model = solved("ChangeModel", tmin="1994-01-04", tmax="2001-11-20")
    data = draws.like(model, None)
    assert_recovers(fit_pastas(data), data.truth, rtol=1e-4)
    with pytest.raises(CalibError, match="ChangeModel's transition"):
        draws.like(model, split="2000")


@pytest.mark.filterwarnings("ignore")
def test_a_thinned_twin_warns_of_nothing(draws):
    model = solved("Exponential", freq_obs="30D")
    with warnings.catch_warnings(action="error"):
        assert fit_pastas(draws.like(model)).settings["freq_obs"] == "30D"


def test_a_start_at_the_optimum_is_said():
    def described():
        def body(calib, synthetic):
            data = synthetic.like(model)
            calib.record(fit_pastas(data), data.truth)

        return " ".join(repr(run_study(body, runs=2)).split())

    model = solved("Exponential")
    assert "These are the optimum" not in described()
    model.solve(initial=False, report=False, warmup=2000)
    assert "These are the optimum" in described()


def test_a_solver_need_not_keep_a_result(draws):
    class Forgetful(ps.solver.LeastSquares):
        def solve(self, *args, **keywords):
            found = super().solve(*args, **keywords)
            del self.result
            return found

    def use_it(model):
        model.add_solver(Forgetful()) if PASTAS_1 else Forgetful(model)

    model = solved(noise=AR1(0.05, alpha=20), prepare=use_it)
    assert_same_fit(refit_of_real_heads(draws, model), model)
    assert check_held_out(model, "1998").verdict == "pass"


def test_held_out_heads_with_a_weight_of_zero_do_not_count():
    broken = TIMES > "2001"
    solve = {"weights": pd.Series(1.0 - broken, TIMES)}
    model = solved("Exponential", lambda rng, times: rng.normal(0, 0.05, len(times)) + broken, **solve)
    outcome = check_held_out(model, "1997", solve=solve)
    assert (outcome.verdict, outcome.heads) == ("pass", sum((TIMES >= "1998") & ~broken))


@pytest.mark.slow
@pytest.mark.skipif(PASTAS_1, reason="the example models were saved by Pastas 2")
def test_every_model_of_a_real_network_has_a_twin(draws, reference_data):
    paths = sorted(reference_data.glob("network/*.pas"))
    assert paths
    for path in paths:
        assert draws.like(path).head.index.tolist() == ps.io.load(path).observations().index.tolist()
