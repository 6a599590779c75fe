"""Wells whose noise is not what the fit assumes."""

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import RAIN, solved
from scipy import stats

from pytest_coverage_calib import AR1, CalibError, check_held_out, check_models, corrected_intervals, run_study
from pytest_coverage_calib.engine.storage import baseline_file
from pytest_coverage_calib.fits.pastas_api import attach

pytestmark = pytest.mark.pastas

TIMES = pd.date_range("1990-01-03", "2001-12-01", freq="7D", unit="ns")
SUMMER = np.asarray(TIMES.month.isin([5, 6, 7, 8, 9]))


def with_slow_errors(rng, times):
    """AR(1) noise takes these for errors that forget in days."""
    return AR1(0.05, alpha=2)(rng, times) + AR1(0.04, alpha=500)(rng, times)


def larger_in_summer(rng, times):
    return np.where(SUMMER, 0.08, 0.02) * rng.standard_normal(len(times))


def skewed(rng, times):
    return 0.1 * (1 - rng.exponential(size=len(times)))


@pytest.fixture(scope="module")
def unequal():
    return solved(noise=larger_in_summer, times=TIMES)


def noise_of_twins(model, **keywords):
    drawn = []

    def body(calib, synthetic):
        data = synthetic.like(model, **keywords)
        drawn.append((data.head - data.clean).to_numpy())
        calib.record(([calib.rng.standard_normal()], [[1.0]]), {"unused": 0})

    run_study(body, runs=10)
    return np.array(drawn)


@pytest.mark.slow
def test_corrected_intervals_allow_for_errors_that_outlast_the_noise_model():
    held = []
    for seed in range(8):
        row = corrected_intervals(solved(noise=with_slow_errors, times=TIMES, seed=seed), params="s_a").loc["s_a"]
        held.append([row.stated_low <= 60 <= row.stated_high, row.low <= 60 <= row.high, row.scatter])
    stated, corrected, scatter = np.mean(held, axis=0)
    assert corrected >= max(7 / 8, stated)
    assert scatter > 1.2


@pytest.mark.parametrize("stray", [0, 1])
def test_a_short_record_says_that_it_cannot_show_its_scatter(stray):
    row = corrected_intervals(solved(times=TIMES[:stray].append(TIMES[-160:])), params="s_a").loc["s_a"]
    assert np.isnan(row.scatter)
    assert "under 5 years" in row.note


def test_twins_have_noise_that_is_larger_when_the_residuals_are(unequal):
    own, plain = noise_of_twins(unequal), noise_of_twins(unequal, noise="gaussian")
    assert own[:, SUMMER].std() / own[:, ~SUMMER].std() > 2
    assert plain[:, SUMMER].std() / plain[:, ~SUMMER].std() == pytest.approx(1, abs=0.1)


def test_twins_have_skewed_noise_if_the_residuals_are_skewed():
    assert stats.skew(noise_of_twins(solved(noise=skewed, times=TIMES)).ravel()) < -1.3


@pytest.mark.slow
def test_a_baseline_from_before_the_noise_was_stored_is_compared_on_gaussian_noise(unequal, tmp_path):
    options = {"baseline": tmp_path, "workers": 1}
    check_models(unequal, noise="gaussian", save=True, runs=250, **options)
    (path,) = tmp_path.iterdir()
    stored = baseline_file.loads(path.read_bytes(), "old")
    assert stored.twin_noise == "gaussian"
    for sample in stored.samples:
        del sample["twin_noise"]
    path.write_bytes(baseline_file.dumps(stored))
    assert check_models(unequal, **options).results[0].verdict == "pass"


def test_an_unknown_noise_is_refused(unequal):
    with pytest.raises(CalibError, match="gausian"):
        check_models(unequal, noise="gausian")
    with pytest.raises(CalibError, match="without noise"):
        check_models(unequal, noise=None)


def test_a_well_whose_own_years_refute_its_errors_fails_without_twins():
    network = check_models(solved("Exponential", AR1(0.05, alpha=200), times=TIMES), params="s_A", workers=1)
    (result,) = network.results
    refuted = network.table[network.table.reason.str.contains("own years refute")]
    assert (result.verdict, set(refuted.verdict)) == ("fail", {"fail"})
    assert "noise model" in str(network)
    assert result.runs == 0
    assert ((refuted.high - refuted.low) > 2 * (refuted.stated_high - refuted.stated_low)).all()


def test_the_ghg_and_glg_of_a_well_with_skewed_noise_are_those_of_its_readings():
    times = pd.date_range("1990-03-01", "2001-06-01", unit="ns")
    model = solved(noise=skewed, times=times[times.day.isin([14, 28])])
    heads = model.observations()["1990-04":"2001-03"]
    years = heads.groupby(heads.index.year - (heads.index.month < 4))
    table = corrected_intervals(model, ["GHG", "GLG"], params=[])
    assert table.measured.to_list() == pytest.approx([years.nlargest(3).mean(), years.nsmallest(3).mean()])
    assert table.estimate.to_list() == pytest.approx(table.measured.to_list(), abs=0.002)
    assert ((table.low < table.measured) & (table.measured < table.high)).all()


def test_monthly_readings_move_the_ghg_whatever_their_day():
    times = pd.date_range("1990-03-01", "2001-06-01", unit="ns")
    rows = [
        corrected_intervals(solved(noise=skewed, times=times[times.day == day]), ["GHG"], params=[]).loc["GHG"]
        for day in (14, 21)
    ]
    # This noise has a short upper tail, so the Gaussian GHG of the stated interval is too high.
    assert all(row.estimate < (row.stated_low + row.stated_high) / 2 - 0.005 for row in rows)
    assert np.isnan(rows[0].measured)


def test_a_fit_on_its_bound_says_that_the_bound_cuts_its_interval_off():
    model = solved("Exponential", times=TIMES)
    model.set_parameter("s_a", initial=10, pmax=40)
    model.solve(report=False)
    assert corrected_intervals(model, params="s_a").note["s_a"].startswith("The best fit lies on its own bound")


def test_a_model_without_evaporation_fails_however_wide_its_band():
    heads = solved("Linear", AR1(0.02, alpha=10), times=TIMES).observations()
    model = ps.Model(heads)
    attach(model, "StressModel", RAIN, ps.Exponential(), name="s", settings="prec")
    model.solve(report=False)
    found = check_held_out(model)
    assert (found.verdict, found.lacks) == ("fail", "the residuals have seasons")
    assert found.explained == pytest.approx(model.stats.evp() / 100, abs=0.001)
    assert "such as evaporation" in found.message
    assert "Mend the model before you report these: the residuals have seasons" in repr(corrected_intervals(model))
