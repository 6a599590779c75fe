"""A twin's noise is that of the residuals, whatever the model assumes of them."""

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import TIMES, solved
from scipy import signal

from pytest_coverage_calib import AR1, White
from pytest_coverage_calib.stats.autoregression import estimate_arma

pytestmark = pytest.mark.pastas
BY_HAND = TIMES < "1999"
ALTERNATE = np.arange(len(TIMES)) % 2 == 0


def noises(draws, model, kind="gaussian", **options):
    """One column for each twin."""
    return pd.DataFrame({i: (data := draws.like(model, kind, **options)).head - data.clean for i in range(30)})


def rms(values):
    return np.sqrt(np.mean(np.square(np.asarray(values))))


def assert_same_memory(noise, residuals):
    for lag in (1, 2):
        assert noise.apply(pd.Series.autocorr, lag=lag).mean() == pytest.approx(residuals.autocorr(lag), abs=0.08)


@pytest.mark.parametrize(
    ("component", "limits"),
    [
        ("ArNoiseModel", {"initial": 1.0, "vary": False}),
        ("ArNoiseModel", {"initial": 3000.0, "vary": False}),
        ("ArNoiseModel", {"initial": 2.0, "pmax": 5.0}),
        ("ArNoiseModel", {"initial": 0.01}),
        ("ArmaNoiseModel", {"initial": 1.0, "vary": False}),
        ("ArmaNoiseModel", {"initial": 2.0, "pmax": 5.0}),
    ],
    ids=str,
)
def test_a_decay_time_that_was_not_free_to_fit_is_not_believed(draws, component, limits):
    model = solved(component, AR1(0.05, alpha=50), prepare=lambda model: model.set_parameter("noise_alpha", **limits))
    noise = noises(draws, model)
    assert rms(noise) == pytest.approx(rms(model.residuals()), rel=0.1)
    assert_same_memory(noise, model.residuals())


def test_a_free_decay_time_is_the_truth(draws):
    model = solved(noise=AR1(0.05, alpha=50))
    assert draws.like(model).truth == model.parameters.optimal.to_dict()


def test_a_subclass_of_the_arma_model_is_read_as_arma(draws):
    class Own(ps.ArmaNoiseModel):
        pass

    model = solved("ArmaNoiseModel", AR1(0.05, alpha=50))
    model.noisemodel.__class__ = Own
    assert draws.like(model).truth == model.parameters.optimal.to_dict()


@pytest.mark.parametrize("theta", [0.5, -0.4])
def test_arma_estimates_agree_with_scipys_filter(theta):
    series = signal.lfilter([1, theta], [1, -0.8], np.random.default_rng(0).normal(size=5000))
    alpha, beta = estimate_arma(7.0 * np.arange(5000), series)
    assert [np.exp(-7 / alpha), np.sign(beta) * np.exp(-7 / abs(beta))] == pytest.approx([0.8, theta], abs=0.07)


@pytest.mark.parametrize("kind", ["gaussian", "wild"])
@pytest.mark.parametrize(
    ("component", "process", "poor", "factor", "weight"),
    [
        ("Exponential", White(0.02), BY_HAND, 5, 0.2),
        ("Exponential", White(0.02), BY_HAND, 1, 0.2),
        ("Exponential", White(0.02), ALTERNATE, 5, 0.04),
        ("Exponential", White(0.02), np.arange(len(TIMES)) % 40 == 9, 30, 0),
        ("ArNoiseModel", AR1(0.02, alpha=20), BY_HAND, 5, 0.2),
    ],
    ids=["right", "needless", "squared", "outliers", "correlated"],
)
def test_the_size_follows_the_weights_as_far_as_the_residuals_do(draws, kind, component, process, poor, factor, weight):
    solve = {"weights": pd.Series(np.where(poor, weight, 1), TIMES)}
    model = solved(component, lambda rng, times: np.where(poor, factor, 1) * process(rng, times), **solve)
    noise, residuals = noises(draws, model, kind, solve=solve), model.residuals()
    for part in (poor, ~poor):
        assert rms(noise[part]) == pytest.approx(rms(residuals[part]), rel=0.15)


def test_weights_that_belong_to_the_innovations_stay_with_them(draws):
    sizes = np.where(ALTERNATE, 0.05, 0.01)
    solve = {"weights": pd.Series(1 / sizes, TIMES)}
    model = solved(noise=lambda rng, times: signal.lfilter([1], [1, -0.8], rng.normal(0, sizes)), **solve)
    noise = noises(draws, model, solve=solve)
    innovations = (noise - 0.8 * noise.shift()).fillna(0)
    assert [rms(innovations[ALTERNATE]), rms(innovations[~ALTERNATE])] == pytest.approx([0.05, 0.01], rel=0.2)
