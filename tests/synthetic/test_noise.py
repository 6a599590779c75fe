import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from pytest_coverage_calib import AR1, ARMA11, CalibError, White


@given(st.lists(st.integers(0, 4000), min_size=1, max_size=20, unique=True), st.floats(0.01, 0.999))
def test_ar1_has_the_exact_covariance_at_any_times_in_any_order(hours, rho):
    times = pd.Timestamp("2000") + pd.to_timedelta(hours, "h")
    lags = np.abs(np.subtract.outer(hours, hours)) / 24
    np.testing.assert_allclose(AR1(0.3, rho=rho).declared_sigma(times), 0.09 * rho**lags, atol=1e-12)


@given(st.floats(0, 0.99), st.floats(-0.95, 0.95))
def test_arma_has_the_textbook_covariance_from_the_first_point(rho, theta):
    first_lag = (1 + rho * theta) * (rho + theta) / (1 + theta**2 + 2 * rho * theta)
    expected = 4 * linalg.toeplitz([1, *(first_lag * rho ** np.arange(14))])
    np.testing.assert_allclose(ARMA11(2, rho=rho, theta=theta).declared_sigma(np.arange(15)), expected, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_times_in_a_zone_count_the_hours_that_really_passed():
    times = pd.date_range("2020-03-28", periods=3, tz="Europe/Amsterdam")
    assert AR1(1, rho=0.5).declared_sigma(times)[1].tolist() == pytest.approx([0.5, 1, 0.5 ** (23 / 24)])


def test_truths_are_in_pastas_terms():
    assert AR1(1, rho=0.9).truth == pytest.approx({"noise_alpha": 9.4912}, abs=1e-4)
    assert ARMA11(1, alpha=5, theta=-np.exp(-0.5)).truth == pytest.approx({"noise_alpha": 5, "noise_beta": -2})
    assert White(1).truth == AR1(1, rho=0).truth == {}


@pytest.mark.parametrize(
    ("process", "shape"), [(White(2), stats.norm(0, 2)), (White(2, df=5), stats.t(5, 0, 2 * 0.6**0.5))]
)
def test_innovations_have_the_stated_distribution(draws, process, shape):
    assert stats.kstest(draws.noise(process, range(50_000)), shape.cdf).pvalue > 1e-3


def test_none_and_callables(draws):
    assert draws.noise(None, range(3)).tolist() == [0, 0, 0]
    assert draws.noise(lambda rng, times: np.multiply(times, 2), range(3)).tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: White(-1), "sigma=-1"),
        (lambda: White(1, df=2), "no variance"),
        (lambda: AR1(1), "exactly one of rho"),
        (lambda: AR1(1, rho=0.5, alpha=2), "exactly one of rho"),
        (lambda: AR1(1, rho=1), "under 1"),
        (lambda: ARMA11(1, rho=0.5), "exactly one of theta"),
        (lambda: 0.1, "not a noise process"),
        (lambda: White, "not a noise process"),
        (lambda: lambda rng, times: 1.0, "must give 3 finite numbers"),
        (lambda: AR1(1, rho=0.5), "occurs twice"),
    ],
)
def test_mistakes(draws, make, message):
    with pytest.raises(CalibError, match=message):
        draws.noise(make(), [1, 2, 2])
