"""Pastas' uncertainty benchmark (Mark Bakker, TU Delft), on the installed Pastas and the `weather` fixture.

Ten years of daily heads respond to rain through a Gamma function. The ranges in `expect` are wide around
the published coverage, which is for other rain.
"""

import pytest

from pytest_coverage_calib import AR1, Calib, Heads, Synthetic, Weather, assert_recovers, coverage_check, fit_pastas

# The published bias is at most 0.17 standard deviations, too near the default limit of 0.25 to decide quickly.
BIAS = 0.35


def heads(synthetic: Synthetic, weather: Weather, noise: AR1 | None) -> Heads:
    return synthetic.heads(weather.rain, A=400, n=1.1, a=100, d=20, noise=noise, tmin="1990", tmax="1999")


def test_noise_free_heads_give_the_truth_back(synthetic: Synthetic, weather: Weather) -> None:
    data = heads(synthetic, weather, None)
    assert_recovers(fit_pastas(data), data.truth)


@coverage_check(target=0.95, tol=0.03)
def test_white_noise_needs_no_noise_model(calib: Calib, synthetic: Synthetic, weather: Weather) -> None:
    data = heads(synthetic, weather, AR1(sigma=0.1, rho=0))
    calib.record(fit_pastas(data, noise_model=False), truth=data.truth)


@pytest.mark.parametrize(
    "rho",
    [
        pytest.param(0.9, marks=coverage_check(expect={"*": (0.15, 0.6)}, bias=BIAS)),
        pytest.param(0.99, marks=coverage_check(expect={"*": (0, 0.45)}, bias=BIAS)),
    ],
)
def test_correlated_noise_without_a_noise_model_is_unbiased_but_overconfident(
    calib: Calib, synthetic: Synthetic, weather: Weather, rho: float
) -> None:
    data = heads(synthetic, weather, AR1(sigma=0.1, rho=rho))
    calib.record(fit_pastas(data, noise_model=False), truth=data.truth)


@pytest.mark.parametrize(
    "rho",
    [
        pytest.param(0.9, marks=coverage_check(target=0.95, tol=0.03)),
        # Ten years hold few independent stretches of such slow noise, so the intervals fall a little short.
        pytest.param(0.99, marks=coverage_check(expect={"*": (0.8, 0.98), "constant_d": (0.8, 0.945)}, bias=BIAS)),
    ],
)
def test_a_noise_model_restores_the_coverage(calib: Calib, synthetic: Synthetic, weather: Weather, rho: float) -> None:
    data = heads(synthetic, weather, AR1(sigma=0.1, rho=rho))
    calib.record(fit_pastas(data, noise_model=True), truth=data.truth)


@pytest.mark.parametrize("rho", [0.9, 0.99])
@coverage_check(expect={"plain/*": (0, 0.65), "ar/*": (0.7, 1)}, bias=None)
def test_both_fits_on_the_same_heads(calib: Calib, synthetic: Synthetic, weather: Weather, rho: float) -> None:
    """The report shows how the two agree, and how well each fits."""
    data = heads(synthetic, weather, AR1(sigma=0.1, rho=rho))
    for label, noise_model in (("plain", False), ("ar", True)):
        model = fit_pastas(data, noise_model=noise_model)
        calib.record(model, truth=data.truth, label=label, extra={"R2": model.stats.rsq(), "RMSE": model.stats.rmse()})
