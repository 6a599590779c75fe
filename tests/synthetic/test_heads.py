import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_coverage_calib import AR1, ARMA11, CalibError, assert_recovers, fit_pastas

pytestmark = pytest.mark.pastas
RECIPE = {"A": 400, "n": 1.1, "a": 100, "d": 20, "noise": None, "tmin": "1990", "tmax": "1999"}


def test_one_wet_day_gives_the_block_response_from_that_day_on(draws):
    rain = pd.Series(0.0, pd.date_range("1980", "1999-12-31"))
    rain["1990-01-01"] = 0.01
    data = draws.heads(rain, **RECIPE)
    gamma = stats.gamma(1.1, scale=100)
    block = np.diff(400 * gamma.cdf(np.arange(gamma.ppf(0.999))))
    np.testing.assert_allclose(data.head, 20 + 0.01 * np.pad(block, (0, 3652 - len(block))), atol=1e-12)
    assert data.truth == {"rain_A": 400, "rain_n": 1.1, "rain_a": 100, "constant_d": 20}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"n": None, "name": "wet"},
        {"evap": True, "f": -0.8},
        {"a": 700, "tmin": "2000", "tmax": None},
        # The ends lie on the grid: Pastas does not interpolate beyond its first and last whole step.
        {"times": pd.date_range("1990-01-03", periods=193, freq="323h", unit="s")},
    ],
    ids=["gamma", "exponential", "recharge", "slow", "off the grid"],
)
def test_pastas_finds_the_truth_in_noise_free_heads(draws, weather, changes):
    data = draws.heads(weather.rain, **RECIPE | changes | ({"evap": weather.evap} if "evap" in changes else {}))
    assert_recovers(fit_pastas(data), data.truth)


def test_hourly_rain(draws):
    rain = pd.Series(np.random.default_rng(0).exponential(0.002, 9000), pd.date_range("2000", periods=9000, freq="h"))
    data = draws.heads(rain, A=300, a=5, d=1, noise=None)
    assert_recovers(fit_pastas(data, warmup=40), data.truth)


@pytest.mark.parametrize("noise", [AR1(0.1, rho=0.9), ARMA11(0.1, rho=0.9, theta=0.5)], ids=["ar", "arma"])
def test_pastas_finds_the_noise_parameters(draws, weather, noise):
    data = draws.heads(weather.rain, **RECIPE | {"noise": noise})
    table = fit_pastas(data).parameters
    assert set(table.index) == set(data.truth)
    assert ((table.optimal - pd.Series(data.truth)).abs() < 4 * table.stderr).all()


@pytest.mark.parametrize(
    "untidy",
    [
        lambda rain: rain.to_frame(),
        lambda rain: rain.sample(frac=1, random_state=0),
        lambda rain: pd.concat([rain, rain[5000:5003]]),
        lambda rain: rain.tz_localize("Europe/Amsterdam"),
        lambda rain: rain.tz_localize("UTC"),
        lambda rain: rain.set_axis(rain.index.as_unit("s")),
        lambda rain: rain.set_axis(rain.index.strftime("%Y-%m-%d")),
        lambda rain: rain.set_axis(rain.index.date),
        lambda rain: rain.to_period("D"),
        lambda rain: rain.astype("Float64"),
        lambda rain: rain.reindex(pd.date_range("1979", "2021")),
    ],
)
@pytest.mark.filterwarnings("error")
def test_untidy_rain_gives_the_same_heads_and_the_same_fit(draws, weather, untidy):
    data = draws.heads(untidy(weather.rain), **RECIPE)
    pd.testing.assert_series_equal(data.head, draws.heads(weather.rain, **RECIPE).head)
    assert_recovers(fit_pastas(data), data.truth)


@pytest.mark.parametrize(
    ("spoil", "changes", "message"),
    [
        (lambda rain: rain.drop(rain.index[4000:4010]), {}, "gap or an irregular step from 1990-12-13"),
        (lambda rain: rain.mask(rain.index == "1991-05-01"), {}, r"1 missing \(NaN\).* 1991-05-01"),
        (lambda rain: pd.concat([rain, rain[5000:5001] + 1]), {}, "duplicate dates with different values"),
        (lambda rain: rain["1989":], {}, "warm-up is too short: the response lasts 717 days"),
        (lambda rain: rain[:"1995"], {}, "do not lie within the rain"),
        (lambda rain: rain, {"tmin": "1999", "tmax": "1990"}, "do not lie within the rain"),
        (lambda rain: rain, {"tmin": "soon"}, "must be dates"),
        (lambda rain: pd.concat([rain, rain], axis=1), {}, "Pass one of them"),
        (lambda rain: rain.reset_index(drop=True), {}, "where dates belong"),
        (lambda rain: rain.set_axis(rain.index.strftime("%d/%m/%Y")), {}, "where dates belong"),
        (lambda rain: rain.to_numpy(), {}, "Pass a pandas Series"),
        (lambda rain: rain, {"a": -1}, "a=-1"),
        (lambda rain: rain, {"f": -1}, "Pass evap= too"),
    ],
)
def test_rain_that_is_ambiguous_gets_its_cause(draws, weather, spoil, changes, message):
    with pytest.raises(CalibError, match=message):
        draws.heads(spoil(weather.rain), **RECIPE | changes)


def test_changing_the_rain_or_the_heads_in_place_does_not_leak(draws, weather):
    rain = weather.rain.copy()
    first = draws.heads(rain, **RECIPE)
    expected = first.head.to_numpy().copy()
    for series in (first.head, first.clean):
        series.iloc[:] = 0
    np.testing.assert_array_equal(draws.heads(rain, **RECIPE).head, expected)
    rain.iloc[:] *= 2
    np.testing.assert_allclose(draws.heads(rain, **RECIPE).head, 20 + 2 * (expected - 20))


def test_the_weather_is_its_scripts_and_resembles_de_bilt(weather):
    made = runpy.run_path(str(Path(__file__).parents[2] / "data" / "make_weather.py"))["make_weather"]()
    np.testing.assert_array_equal(made / 10_000, np.transpose(weather))
    rain, evap = (1000 * series.groupby(series.index.year).sum() for series in weather)
    assert (rain.mean(), evap.mean()) == pytest.approx((840, 565), abs=1)
    assert (rain.std(), evap.std()) == pytest.approx((134, 42), rel=0.2)
    assert (weather.rain > 0).astype(float).autocorr() > 0.3
    assert weather.evap[weather.evap.index.month == 7].mean() > 10 * weather.evap[weather.evap.index.month == 12].mean()
