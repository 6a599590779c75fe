"""Faults that shipped in real software fail a default check, and their healthy counterparts pass."""

from functools import partial

import numpy as np
import pastas as ps
import pytest
from scipy.optimize import curve_fit

from pytest_coverage_calib import AR1, Estimate, White, default_weather, fit_pastas, fit_polynomial, run_study
from pytest_coverage_calib.fits.pastas_api import attach

RAIN, EVAP = default_weather()


def heads(synthetic, noise, **changes):
    return synthetic.heads(
        RAIN, **{"A": 400, "n": 1.1, "a": 100, "d": 20, "tmin": "1990", "tmax": "1994"} | changes, noise=noise
    )


def three_point_jacobian(calib, synthetic, fault):
    """pastas#1318"""
    data = heads(synthetic, AR1(0.1, rho=0.9))
    calib.record(fit_pastas(data, **({"jac": "3-point"} if fault else {})), data.truth)


def no_noise_model(calib, synthetic, fault):
    """pastas#735"""
    data = heads(synthetic, AR1(0.1, rho=0.9), tmax="1999")
    calib.record(fit_pastas(data, noise_model=not fault), data.truth)


def stress_of_zeros(calib, synthetic, fault):
    """pastas#166"""
    data = heads(synthetic, White(0.1))
    model, second = data.model(), 0 * EVAP if fault else EVAP.sample(frac=1, random_state=0).set_axis(EVAP.index)
    attach(model, "StressModel", second, ps.One(), name="second", up=None, gain_scale_factor=0.001)
    model.solve(report=False)
    (name,) = model.stressmodels["second"].parameters.index
    calib.record(model, data.truth | {name: 0})


def truth_beyond_the_bound(calib, synthetic, fault):
    """pastas#972"""
    data = heads(synthetic, White(0.1), n=7, a=15)
    model = data.model()
    model.set_parameter("rain_n", pmax=5 if fault else 20)
    model.solve(report=False)
    calib.record(model, data.truth)


def absolute_sigma(calib, synthetic, fault):
    """scipy#12584"""
    data = synthetic.polynomial([2, 1], np.arange(100), noise=White(3))
    calib.record(curve_fit(lambda x, a, b: a * x + b, data.x, data.y, absolute_sigma=fault), data.truth)


def twice_too_wide(calib, synthetic, fault):
    """pastas 300a7fef"""
    data = synthetic.polynomial([2, 1], np.arange(30), noise=White(3))
    fit = {name: Estimate(e.value, (1 + fault) * e.stderr, df=e.df) for name, e in fit_polynomial(data).items()}
    calib.record(fit, data.truth)


FAULTS = [
    pytest.param(
        three_point_jacobian, ["rain_a: the 95% intervals hold the truth in", "collapses"], marks=pytest.mark.pastas
    ),
    pytest.param(no_noise_model, ["the residuals are autocorrelated"], marks=pytest.mark.pastas),
    pytest.param(stress_of_zeros, ["the standard error of second_"], marks=pytest.mark.pastas),
    pytest.param(truth_beyond_the_bound, ["rain_n ends on a bound"], marks=pytest.mark.pastas),
    (absolute_sigma, ["the 95% intervals hold the truth in", "times as wide"]),
    (twice_too_wide, ["the 95% intervals hold the truth in 100.0%", "times as wide"]),
]


@pytest.mark.parametrize(("body", "phrases"), FAULTS)
@pytest.mark.slow
def test_the_fault_fails_with_a_message_that_points_at_it(body, phrases):
    if body is three_point_jacobian and ps.__version__.startswith("1."):
        pytest.skip("the fault needs the solver settings of Pastas 2")
    study = run_study(partial(body, fault=True))
    assert study.verdict == "fail"
    for phrase in phrases:
        assert phrase in " ".join(repr(study).split())


@pytest.mark.long
@pytest.mark.parametrize(
    "body",
    [three_point_jacobian, no_noise_model, stress_of_zeros, truth_beyond_the_bound, absolute_sigma, twice_too_wide],
)
def test_the_healthy_counterpart_passes(body):
    # Five years of heads cover about 93% when healthy.
    study = run_study(partial(body, fault=False), tol=0.05 if body is three_point_jacobian else 0.03)
    assert study.verdict == "pass", study
