"""Each line about real heads names the fault that the band was given."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import PUMPS, solved
from real_bands import FIVE_YEARS, REACH, ar1
from simulation import judge, normal_fits, plausible

from pytest_coverage_calib import check_band, check_held_out
from pytest_coverage_calib.engine.result import CheckResult, RunResult
from pytest_coverage_calib.fits.pastas_api import attach
from pytest_coverage_calib.reports.account import account_of, tally
from pytest_coverage_calib.reports.held_out import in_brief
from pytest_coverage_calib.reports.reasons import reason_for
from pytest_coverage_calib.stats import held_out
from pytest_coverage_calib.values import HeldOut, Season

TIMES = FIVE_YEARS[::5]
HEADS = pd.Series(ar1(np.random.default_rng(0), 0.5, len(TIMES)), TIMES)


def between(low, high, heads=HEADS):
    return check_band(pd.DataFrame({"low": low, "high": high}, heads.index), heads)


@pytest.mark.parametrize("count", [130, len(TIMES)])
@pytest.mark.parametrize(("low", "high"), [(-10, 30), (-3, 500), (-1.645, 80), (-20, 1.645)])
def test_a_band_that_is_far_too_wide_does_not_pass_by_being_off_centre(low, high, count):
    assert between(low, high, HEADS[:count]).verdict != "pass"


def test_a_right_band_for_skewed_heads_passes():
    assert between(np.exp(-REACH), np.exp(REACH), np.exp(HEADS)).verdict == "pass"


def test_a_band_that_is_too_wide_gives_the_factor():
    found = between(-28 * REACH, 28 * REACH)
    assert found.too_wide == pytest.approx(28, rel=0.15)
    assert f"{found.too_wide:.0f} times" in found.message
    assert f"{found.too_wide:.0f} times too wide" in in_brief(found)


@pytest.mark.parametrize(("rest", "blamed"), [(0.45, "FAIL, the whole band."), (0.94, "FAIL, in Sep-Nov.")])
def test_a_season_is_blamed_only_if_the_rest_of_the_year_does_well(rest, blamed):
    seasons = {"Mar-May": Season("undecided", rest, 90, (0.2, 1)), "Sep-Nov": Season("fail", 0.1, 30, (0.2, 1))}
    assert in_brief(HeldOut("fail", 0.75 * rest + 0.025, 120, "", "", 0.665, (0.3, 1), seasons)).endswith(blamed)


def test_a_model_that_lacks_a_trend_and_holds_no_later_head_fails():
    times = pd.date_range("1994", "2000", freq="7D", unit="ns")
    model = ps.Model(pd.Series(np.linspace(0, 1, len(times)) ** 3 * 3, times, name="well"))
    attach(model, "StressModel", PUMPS[0], ps.One(), name="pump", settings="well")
    model.solve(report=False)
    found = check_held_out(model)
    assert (found.verdict, found.coverage) == ("fail", 0)
    assert "a trend or a stress is missing" in found.message


def test_a_right_band_seldom_holds_hardly_any_heads_of_the_shortest_record_that_can_fail_so():
    rng, rho = np.random.default_rng(0), np.exp(-held_out._SHORTEST_TO_MISS / 100)
    shares = np.array([np.mean(np.abs(ar1(rng, rho, 101)) <= REACH) for _ in range(3000)])
    assert plausible(np.sum(shares < held_out._HARDLY_ANY), len(shares), 0.012)


@pytest.mark.parametrize("error", [RuntimeError("No parameter samples were found"), np.linalg.LinAlgError("SVD")])
def test_a_refit_that_gives_no_band_is_undecided_with_its_cause(error, monkeypatch):
    def fails(*args, **keywords):
        raise error

    model = solved("Exponential")
    monkeypatch.setattr(type(model.solver), "prediction_interval", fails)
    found = check_held_out(model)
    assert found.verdict == "undecided"
    assert "do not determine its parameters. Try a later split" in found.message


def test_models_are_counted_as_what_they_are():
    failing = CheckResult("well", held_out=HeldOut("fail", 0.1, 100, "", ""))
    counted = tally(RunResult([failing, failing, CheckResult("other", error="It cannot be read.")]))
    assert counted == "1 could not be checked, 2 undecided; 2 failed on held-out heads"


@pytest.mark.parametrize(("coverage", "is_named"), [(0.75, True), (0.95, False)])
def test_too_few_runs_name_the_missing_noise_model_if_the_coverage_is_plainly_low(coverage, is_named):
    result = judge(normal_fits(np.random.default_rng(0), coverage), runs=150, bias=None).result()
    (one,) = result.parameters
    one = replace(one, verdict="undecided", failing=[], unsettled=["low"], autocorrelation=0.8, source="pastas")
    result = replace(result, ruling="undecided", parameters=[one])
    assert ("no noise model" in reason_for(one, result)) == is_named
    assert ("no noise model" in (account_of(result).cause or "")) == is_named
