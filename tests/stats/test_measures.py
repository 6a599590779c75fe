import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulation import plausible

from pytest_coverage_calib import summarize
from pytest_coverage_calib.stats import held_out, measures
from pytest_coverage_calib.stats.autoregression import ar1_series, decay, estimate_alpha
from pytest_coverage_calib.stats.intervals import coverage_interval, half_width


def test_measures_and_their_errors_match_statas_simsum(reference_data, published):
    table = pd.read_csv(reference_data / "MIsim.csv")
    summary = summarize(
        table.rename(columns={"method": "parameter", "b": "estimate", "se": "stderr"}).assign(truth=0.5)
    )
    for measure, rows in published["misim"]["measures"].items():
        for method, expected in zip(published["misim"]["methods"], rows, strict=True):
            found = summary.loc[method, [measure, f"{measure}_mc_error"]].tolist()[: len(expected)]
            assert found == pytest.approx(expected, abs=6e-5 if "percent" in measure else 6e-7), (measure, method)


def test_measures_match_normal_theory():
    error = np.random.default_rng(0).normal(0.5, 2, 200_000)
    found = measures.performance(error, np.ones_like(error), error - 1.96, error + 1.96)
    theory = {
        "bias": 0.5,
        "empirical_se": 2,
        "model_se_error_percent": -50,
        "mse": 4.25,
        "coverage": np.diff(stats.norm(0.5, 2).cdf([-1.96, 1.96]))[0],
        "bias_eliminated_coverage": 2 * stats.norm.cdf(0.98) - 1,
    }
    for name, value in theory.items():
        assert abs(found[name][0] - value) < 4 * found[name][1], name
    assert measures.widening(error - 0.5 - 1.96, error - 0.5 + 1.96, 0.95) == pytest.approx(2, rel=0.01)


def test_half_widths_match_the_tables():
    assert [half_width(0.95), half_width(0.95, 19), half_width(0.99, 5)] == pytest.approx(
        [1.960, 2.093, 4.032], abs=5e-4
    )


@pytest.mark.parametrize("coverage", [0.33, 0.8, 0.95, 0.99])
def test_the_interval_for_the_coverage_holds_under_the_worst_stopping_rule(coverage):
    """Exactly: the chance that it excludes the true coverage after any of the first 250 runs."""
    mass, lost = np.ones(1), 0.0
    for runs in range(1, 251):
        mass = np.convolve(mass, [1 - coverage, coverage])
        for hits in np.flatnonzero(mass > 1e-9):
            low, high = coverage_interval(hits, runs, 0.95)
            if not low <= coverage <= high:
                lost, mass[hits] = lost + mass[hits], 0
    assert 0.005 < lost <= 0.05


def test_the_decay_time_is_found_on_irregular_steps():
    rng = np.random.default_rng(0)
    days = np.cumsum(rng.uniform(1, 27, 20_000))
    assert estimate_alpha(days, ar1_series(decay(days, 50), rng.standard_normal(len(days)))) == pytest.approx(
        50, rel=0.08
    )


@pytest.mark.parametrize(("alpha", "later_size"), [(2, 1), (50, 1), (200, 1), (50, 2.03)])
@pytest.mark.slow
def test_the_held_out_rule_keeps_its_risks_on_autocorrelated_heads(alpha, later_size):
    """Later errors 2.03 times as large are covered at the floor of 66.5%."""
    rng, days, verdicts = np.random.default_rng(0), np.arange(240) * 14.0, []
    seasons = (days[180:] // 91.3 % 4)[:, None] == np.arange(4)
    for _ in range(120):
        noise = ar1_series(decay(days, alpha), rng.standard_normal(len(days)))
        past, reach = noise[:180], np.full(60, 1.96 * noise[:180].std())
        limits = past.mean() + np.column_stack([-reach, reach])
        calibration = held_out.Calibration(days[:180], past - past.mean())
        found = held_out.judge(days[180:], later_size * noise[180:], limits, seasons, 0.95, 0.665, calibration)
        verdicts.append(found.verdict)
    assert plausible(verdicts.count("fail" if later_size == 1 else "pass"), 120, 0.01)
