"""Heads from any model, against the independent formula and against faults that would cancel."""

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import RAIN, TIMES, solved

from pytest_coverage_calib import AR1, CalibError, White, assert_recovers, fit_pastas, run_study
from pytest_coverage_calib.engine.recording.fingerprint import fingerprint_of, how_heads_moved
from pytest_coverage_calib.fits.pastas_api import attach

pytestmark = pytest.mark.pastas
TRUTH = {"rain_A": 300.0, "rain_a": 40.0, "constant_d": 20.0}


def unsolved(*noise_models):
    model = ps.Model(pd.Series(0.0, TIMES[:80], name="well"))
    attach(model, "StressModel", RAIN, ps.Exponential(), name="rain", settings="prec")
    for kind in noise_models:
        attach(model, kind)
    return model


def shift_simulations(monkeypatch, by):
    simulate = ps.Model.simulate
    monkeypatch.setattr(ps.Model, "simulate", lambda *args, **keywords: simulate(*args, **keywords) + by)


@pytest.mark.parametrize("times", [None, TIMES[100:200], list(TIMES[199:99:-1].strftime("%Y-%m-%d"))])
def test_the_heads_are_those_of_the_formula_and_give_the_truth_back(draws, times):
    data = draws.from_model(unsolved(), TRUTH, times=times)
    formula = draws.heads(RAIN, A=300, a=40, d=20, noise=None, times=TIMES[:80] if times is None else times)
    pd.testing.assert_series_equal(data.head, formula.head, check_freq=False, atol=1e-9, rtol=0)
    assert_recovers(fit_pastas(data), data.truth)


def test_heads_that_a_fit_leaves_out_are_still_there(draws):
    times = pd.date_range("1995-01-01", "1996-01-01", freq="10h")
    data = draws.from_model(unsolved(), TRUTH, times=times, solve={"tmin": "1995-03-01"})
    assert data.head.count() == len(times)
    assert_recovers(fit_pastas(data), data.truth, rtol=1e-4)


def test_the_model_is_left_alone_and_keeps_its_noise_model_and_fixed_parameters(draws):
    model = unsolved("ArNoiseModel")
    model.set_parameter("rain_a", initial=40.0, vary=False)
    before = model.parameters.copy()
    data = draws.from_model(model, {"rain_A": 300, "constant_d": 20}, AR1(0.01, alpha=12))
    assert data.truth == {"rain_A": 300, "constant_d": 20, "noise_alpha": 12}
    assert data.clean.to_numpy() == pytest.approx(draws.from_model(unsolved(), TRUTH).head.to_numpy())
    assert fit_pastas(data).noisemodel is not None
    assert fit_pastas(data, noise_model=False).noisemodel is None
    pd.testing.assert_frame_equal(model.parameters, before)
    assert not model.oseries.series.any()


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ({"rain_A": 300}, "lacks rain_a and constant_d"),
        (TRUTH | {"rain_n": 1}, "has rain_n, but the model"),
        (TRUTH | {"rain_A": 1e9}, "outside its bounds"),
        (TRUTH | {"rain_a": np.nan}, "rain_a"),
        ([300, 40, 20], "name: value"),
    ],
)
def test_a_truth_that_does_not_fit_the_model_is_refused(draws, truth, message):
    with pytest.raises(CalibError, match=message):
        draws.from_model(unsolved(), truth)


@pytest.mark.parametrize("year", [1950, 2060])
def test_heads_that_no_stress_reaches_are_refused(draws, year):
    with pytest.raises(CalibError, match=r"A stress of rain runs from .* Choose times="):
        draws.from_model(unsolved(), TRUTH, times=pd.date_range(str(year), periods=50, freq="7D"))


def test_a_crash_in_pastas_is_shown_with_its_line(draws, monkeypatch):
    monkeypatch.setattr(ps.Exponential, "step", lambda *args, **keywords: [][0])
    with pytest.raises(CalibError, match=r"IndexError.* at rfunc.py:\d+\).* a change in Pastas"):
        draws.from_model(unsolved(), TRUTH)


@pytest.mark.parametrize("seed", range(5))
def test_the_size_of_a_move_is_told_also_where_mean_and_spread_stay(seed):
    rng = np.random.default_rng(seed)
    clean, noise = 370 + 0.02 * rng.normal(size=500), 0.1 * rng.normal(size=500)
    moved = rng.permutation(clean)
    then, now = ([fingerprint_of(heads, noise, with_shape=True)] for heads in (clean, moved))
    told = float(how_heads_moved(then, now, of_twins=False).split()[5])
    assert told == pytest.approx(np.std(moved - clean), rel=0.4)
    assert how_heads_moved(then, [fingerprint_of(clean + 1e-9, noise, with_shape=True)], of_twins=False) is None


@pytest.mark.slow
def test_a_fault_that_cancels_in_the_fit_fails_a_baseline_also_with_a_journal(tmp_path, monkeypatch):
    model = unsolved()

    def body(calib, synthetic):
        data = synthetic.from_model(model, TRUTH, White(0.05), solve={"warmup": 400})
        calib.record(fit_pastas(data), data.truth)

    options = {"baseline": tmp_path / "baseline", "resume": tmp_path / "journals"}
    run_study(body, save=True, saved_runs=110, **options)
    assert run_study(body, **options).verdict == "pass"
    shift_simulations(monkeypatch, 0.02)
    for more in ({"quick": True}, {}, {"resume": False, "quick": True}):
        with pytest.raises(CalibError, match=r"noise-free heads moved by about 0\.02"):
            run_study(body, **options | more)


@pytest.mark.slow
def test_a_stored_model_that_is_no_longer_reproduced_says_how_far_its_heads_moved(project):
    solved("Exponential", White(0.01), times=TIMES[:100]).to_file(project.path / "well.pas")
    flags = ["--calib-models=well.pas", "--calib-against=baseline"]
    project.run(*flags, "--calib-save", "--calib-runs=110").assert_outcomes(passed=1)
    project.pytester.makeconftest(
        "import pastas as ps\n"
        "ps.Model.simulate = lambda *args, own=ps.Model.simulate, **keywords: own(*args, **keywords) + 0.05"
    )
    (check,) = project.run(*flags, fresh=True).checks
    assert "noise-free heads moved by about 0.05" in check["error"]
    assert "weights=" not in check["error"]
