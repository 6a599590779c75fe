import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from real_bands import AT_FLOOR, FIVE_YEARS, REACH, ar1, verdict
from scipy import stats
from simulation import plausible

from pytest_coverage_calib import CalibError, assert_band, check_band
from pytest_coverage_calib.stats.simulated_shares import Noise, simulated_shares

TIMES = FIVE_YEARS[::5]
HEADS = pd.Series(ar1(np.random.default_rng(0), 0.6, len(TIMES)), TIMES)
BAND = pd.DataFrame({"low": -REACH, "high": REACH}, TIMES)
SHARE = (HEADS.abs() <= REACH).mean()


def test_simulated_shares_of_independent_heads_are_binomial():
    shares = simulated_shares(np.arange(80.0), np.ones((80, 1), bool), Noise(0.01), (REACH,))[0, 0]
    for hits in (72, 76, 79):
        assert np.mean(shares <= hits / 80) == pytest.approx(stats.binom.cdf(hits, 80, 0.95), abs=0.017)


@pytest.mark.parametrize(("size", "wrong"), [(1, "fail"), (AT_FLOOR, "pass")])
@pytest.mark.parametrize("rho", [0.9, 0.99])
def test_both_risks_hold_on_autocorrelated_errors(rho, size, wrong):
    rng, times = np.random.default_rng(0), FIVE_YEARS[:730:5]
    verdicts = [verdict(size * ar1(rng, rho**5, len(times)), times) for _ in range(40)]
    assert plausible(verdicts.count(wrong), 40, 0.01)


def test_a_pass_says_what_it_rules_out():
    outcome = assert_band(BAND, HEADS, floor=0.8)
    assert (outcome.coverage, outcome.heads, outcome.rules_out) == (SHARE, len(HEADS), 0.8)
    assert "rules out intervals that hold 80% or less" in repr(outcome)
    winter = HEADS[TIMES.month.isin([12, 1, 2])]
    found = outcome.stretches["Dec-Feb"]
    assert (found.coverage, found.heads) == ((winter.abs() <= REACH).mean(), len(winter))


def test_a_band_that_fails_only_in_summer_fails_and_names_the_season():
    # Wider in the rest of the year, so that the share in all is plausible.
    heads = HEADS * np.where(TIMES.month.isin([6, 7, 8]), 1.9, 0.7)
    outcome = check_band(BAND, heads)
    assert outcome.plausible[0] < outcome.coverage < outcome.plausible[1]
    assert [name for name, season in outcome.stretches.items() if season.verdict == "fail"] == ["Jun-Aug"]
    with pytest.raises(AssertionError, match=r"FAIL.*But in Jun-Aug"):
        assert_band(BAND, heads)


@pytest.mark.parametrize(
    "errors",
    [HEADS + 4, 0 * HEADS + 10, HEADS / 100 + np.linspace(1.5, 9, len(HEADS)), HEADS + np.linspace(0, 6, len(HEADS))],
)
def test_a_band_that_is_far_off_is_not_excused_by_its_smooth_errors(errors):
    assert check_band(BAND, errors).verdict == "fail"


@pytest.mark.parametrize("count", [1, 2, 5, 30, len(HEADS)])
def test_an_absurdly_wide_band_never_passes(count):
    assert check_band(100 * BAND, HEADS[:count]).verdict != "pass"


def test_heads_that_the_band_lacks_count_against_it_on_both_sides():
    kept = np.arange(len(TIMES)) % 20 != 10
    for gappy in (BAND[kept], BAND.where(pd.Series(kept, TIMES), axis=0)):
        outcome = check_band(gappy, HEADS)
        assert outcome.coverage == ((HEADS.abs() <= REACH) & kept).mean()
        assert f"no value at {(~kept).sum()} of them" in outcome.message
        assert check_band(100 * gappy, HEADS).verdict == "fail"


def test_untidy_input_gives_the_same_outcome():
    expected = check_band(BAND, HEADS)
    extra = pd.Series(np.nan, TIMES[:9] + pd.Timedelta(days=1))
    for band, heads in [
        ((BAND.low, BAND.high[::-1]), HEADS.to_frame()),
        (BAND.to_numpy()[::-1], HEADS[::-1]),
        (BAND, HEADS.to_numpy()),
        (BAND[::-1], pd.concat([extra, HEADS[::-1], HEADS[:3]]).astype("Float64")),
        (BAND.tz_localize("Etc/GMT-1").tz_convert("Etc/GMT+5"), HEADS.tz_localize("Etc/GMT-1")),
        (BAND.set_axis(TIMES.as_unit("s")), HEADS.set_axis(TIMES.strftime("%Y-%m-%d"))),
    ]:
        assert check_band(band, heads) == expected


def test_a_band_on_another_grid_is_read_between_its_rows():
    def trend(times):
        return pd.Series((times - TIMES[0]).days, times, float)

    months = pd.date_range("2017", "2022", freq="MS")
    assert check_band((trend(months) - REACH, trend(months) + REACH), HEADS + trend(TIMES)).coverage == SHARE


@pytest.mark.parametrize(
    ("band", "heads", "message"),
    [
        (BAND * np.nan, HEADS, "is empty"),
        (BAND * np.inf, HEADS, "is empty"),
        (BAND[:100], HEADS, "at only 100 of the 366 heads"),
        (-BAND, HEADS, "lower limit first"),
        (BAND, HEADS * np.nan, "no values"),
        (BAND, HEADS * np.inf, "infinite"),
        (BAND.to_numpy(), HEADS.to_numpy(), "no dates"),
        (BAND, HEADS.reset_index(drop=True), "where dates belong"),
        (BAND, pd.concat([HEADS, HEADS[:1] + 1]), "different values at 2017-01-01"),
        (BAND.set_axis([0.05, 0.95], axis=1), HEADS, "is a 90% band"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(band, heads, message):
    with pytest.raises(CalibError, match=message):
        check_band(band, heads)


def test_pastas_is_not_imported():
    code = "import sys; from pytest_coverage_calib import assert_band, check_band; assert 'pastas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_shares_of_the_groundwater_modelling_challenge(reference_data):
    def outcome(country, team):
        table = pd.read_csv(reference_data / "challenge" / f"{country}.csv", index_col=0, parse_dates=True)
        return check_band(table[[f"{team}_low", f"{team}_high"]], table["head"])

    teams = ["da_collective", "GEUS", "LUHG", "TUD"]
    dutch = [outcome("Netherlands", team) for team in teams]
    assert [round(100 * found.coverage, 1) for found in dutch] == [88.1, 81.8, 89.0, 3.3]
    assert dutch[-1].verdict == "fail"
    assert [round(100 * outcome("Germany", team).coverage, 1) for team in teams[:3]] == [91.2, 90.4, 99.1]
    with pytest.raises(CalibError, match="is empty"):
        outcome("Germany", "TUD")


def test_gaps_that_explain_a_failure_are_named_as_its_cause():
    found = check_band(BAND[120:], HEADS)
    assert found.verdict == "fail"
    assert f"of the rest it holds {(HEADS[120:].abs() <= REACH).mean():.1%}" in found.message
    assert "The gaps explain this" in found.message
    assert "too narrow" in check_band(BAND[120:] / 3, HEADS).message


@pytest.mark.parametrize("far", [TIMES.month > 3, np.arange(len(TIMES)) % 2 == 0, TIMES.year < TIMES.year.max()])
def test_a_band_with_an_end_that_is_far_off_part_of_the_time_never_passes(far):
    heads = pd.Series(np.random.default_rng(0).standard_normal(len(TIMES)), TIMES)
    band = pd.DataFrame({"low": np.where(far, -1.645, -REACH), "high": np.where(far, 50, REACH)}, TIMES)
    outcome = check_band(band, heads)
    assert outcome.verdict != "pass"
    assert "Look for an end that is far off" in outcome.message


def test_a_right_band_may_be_ten_times_as_wide_in_one_month():
    sizes = np.where(TIMES.month == 1, 10, 1)
    assert check_band(BAND.mul(sizes, axis=0), HEADS * sizes).verdict == "pass"
