"""The same experiments as checks."""

from counting import count_fit

from pytest_coverage_calib import AR1, coverage_check, fit_pastas


def replicate(calib, synthetic, weather, rho, noise_model):
    count_fit()
    data = synthetic.heads(weather.rain, A=400, n=1.1, a=100, d=20, noise=AR1(0.1, rho=rho), tmin="1990", tmax="1999")
    calib.record(fit_pastas(data, noise_model), data.truth)


@coverage_check()
def test_healthy(calib, synthetic, weather):
    replicate(calib, synthetic, weather, 0.9, True)


@coverage_check()
def test_bad(calib, synthetic, weather):
    replicate(calib, synthetic, weather, 0.9, False)


@coverage_check(baseline=True)
def test_stored(calib, synthetic, weather):
    replicate(calib, synthetic, weather, 0.9, True)
