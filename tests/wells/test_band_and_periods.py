import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import COMPONENTS, EIGHT_YEARS, EVAP, PUMPS, RAIN, solved

from pytest_coverage_calib import (
    AR1,
    CalibError,
    check_band,
    check_held_out,
    check_models,
    corrected_band,
    corrected_intervals,
    default_weather,
    fit_pastas,
    run_study,
)
from pytest_coverage_calib.fits.pastas_api import attach, replace_series, set_heads, stresses_of, unsolved_copy
from pytest_coverage_calib.stats import profile
from pytest_coverage_calib.stats.forecast import Forecaster, drift_of_mean, drift_variance
from pytest_coverage_calib.wells.remembering import remembering, without_repeats

pytestmark = pytest.mark.pastas
WEATHER = default_weather()
DATES = pd.DatetimeIndex([day for day in pd.date_range("1990", "2019-12-31") if day.day in (14, 28)])


def record(synthetic, a=100):
    noise = AR1(0.05, alpha=20)
    return synthetic.heads(WEATHER.rain, evap=WEATHER.evap, A=400, a=a, d=20, f=-0.9, noise=noise, times=DATES)


@pytest.fixture
def heads(draws):
    return record(draws)


@pytest.fixture
def model(heads):
    """It has seen the years 2000 to 2009."""
    return fit_pastas(heads, tmin="2000", tmax="2009-12-31")


def test_the_band_runs_as_far_as_the_stresses_and_holds_the_heads_on_either_side(model, heads):
    band = corrected_band(model)
    assert list(band.columns) == ["simulated", "low", "high"]
    assert (band.index[0].year, band.index[-1]) == (2000, WEATHER.rain.index[-1])
    np.testing.assert_allclose(band.simulated, model.simulate(tmax=band.index[-1]), atol=1e-9)
    width = (band.high - band.low).groupby(band.index.year).mean()
    assert 1 < width[2005] / (2 * 1.96 * model.residuals().std()) < 1.25
    assert width[2009] < width[2013] < width[2019] < 1.4 * width[2009]
    earlier = corrected_band(model, "1990", 1999)
    assert (str(earlier.index[0].date()), str(earlier.index[-1].date())) == ("1990-01-01", "1999-12-31")
    for own, unseen in ((band, heads.head["2010":]), (earlier, heads.head[:"1999"])):
        assert 0.92 < check_band(own, unseen).coverage <= 1
    half = corrected_band(model, level=0.5)
    assert ((half.high - half.low) / (band.high - band.low)).mean() == pytest.approx(0.674 / 1.96, rel=0.12)


def test_a_slow_model_stays_the_one_that_was_fitted_whatever_the_window(draws):
    model = fit_pastas(record(draws, a=400), tmin="2000", tmax="2009-12-31", warmup=365)
    own = model.simulate(tmax="2015-12-31")
    assert (model.simulate(tmin="2012", tmax="2015-12-31") - own).abs().max() > 0.003
    for tmin in ("1992", "2012"):
        found = corrected_band(model, tmin, "2015").simulated
        assert (found - own).abs().max() < 1e-9
        assert found.diff().abs().max() < 1.5 * own.diff().abs().max()


def test_with_independent_noise_the_band_inside_the_record_is_the_textbook_one():
    rng, days = np.random.default_rng(0), np.arange(20_000.0)
    slopes = np.column_stack([np.ones(len(days)), np.sin(days)])
    forecaster = Forecaster(days, rng.standard_normal(len(days)), slopes, lambda series: series)
    assert np.mean(forecaster.arms(days, slopes, 0.95)) == pytest.approx(1.96, rel=0.02)


def test_the_drift_of_a_mean_is_that_of_a_random_walk():
    days = np.arange(1.0, 1001)
    assert drift_of_mean(days, 500) ** 2 == pytest.approx(drift_variance(days, 500)[-1] / 3, rel=0.01)
    assert drift_of_mean(np.append(days, -days), 500) ** 2 == pytest.approx(drift_of_mean(days, 500) ** 2 / 2)
    assert drift_of_mean(0 * days, 500) == 0


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ((None, "2025"), "ends on 2019-12-31, before 2025-12-31"),
        (("2021", None), "ends on 2019-12-31"),
        (("1970", None), "begins on 1980-01-01"),
        (("2012", "2011"), "must run forward"),
        (("01-06-2002", None), "ambiguous"),
        (("soon", None), "is no year or date"),
    ],
)
def test_years_that_the_stresses_lack_are_refused(model, window, message):
    with pytest.raises(CalibError, match=message):
        corrected_band(model, *window)


def test_the_held_out_result_has_the_band_that_it_judged(model):
    result = check_held_out(model)
    assert len(result.band) == result.heads
    assert result.band["head"].between(result.band.low, result.band.high).mean() == pytest.approx(result.coverage)
    assert check_band(result.band, result.band["head"]).coverage == result.coverage


def test_a_period_gives_the_figures_of_its_own_years(model, heads):
    def table(period):
        return corrected_intervals(model, ["GHG", "GLG", "recharge"], params=[], period=period)

    climate, last_eight = table(("1991", "2019")), table(8)
    for found, (first, last) in ((climate, (1991, 2019)), (last_eight, (2001, 2009))):
        years = heads.head[f"{first}-04" : f"{last}-03"]
        assert all(f"April {first} to March {last}" in found.note[name] for name in ("GHG", "GLG"))
        for name, figure in (("GHG", ps.stats.ghg), ("GLG", ps.stats.glg)):
            assert found.estimate[name] == pytest.approx(figure(years), abs=0.03)
            assert found.low[name] < figure(years) < found.high[name]
    assert last_eight.measured["GHG"] == pytest.approx(ps.stats.ghg(heads.head["2001-04":"2009-03"]))
    flux = (WEATHER.rain + model.parameters.optimal.filter(like="_f").item() * WEATHER.evap)["1991":"2019"]
    assert climate.estimate["recharge"] == pytest.approx(365.25 * flux.mean())
    assert "over 1991 to 2019" in climate.note["recharge"]
    assert "no heads from 18 of these 28 years" in climate.note["GHG"]
    assert "no heads" not in " ".join(last_eight.note)


@pytest.mark.parametrize(
    ("quantities", "period", "message"),
    [
        (["GHG"], ("2002", "2009"), "2002 to 2009 has 7"),
        (["GHG"], ("1991", "2020"), "ends on 2019-12-31"),
        (["t95"], 8, "none of those is among the quantities"),
        (["GHG"], "1991", "Write the first and the last year"),
        (["GHG"], 1991, "Write the first and the last year"),
    ],
)
def test_a_period_that_cannot_be_used(model, quantities, period, message):
    with pytest.raises(CalibError, match=message):
        corrected_intervals(model, quantities, period=period)


def test_years_in_a_gap_are_said_to_have_no_heads_and_widen_the_interval(heads):
    def ghg(head):
        model = heads.model()
        set_heads(model, head)
        model.solve(report=False)
        return corrected_intervals(model, ["GHG"], params=[], period=("1998", "2008")).loc["GHG"]

    whole, gapped = ghg(heads.head), ghg(pd.concat([heads.head[:"1996"], heads.head["2010":]]))
    assert "no heads from 10 of these 10 years" in gapped.note
    assert gapped.high - gapped.low > 1.3 * (whole.high - whole.low)


def test_a_pump_that_has_stopped_lowers_nothing(draws):
    def stop(model):
        replace_series(stresses_of(model)[1].series, PUMPS[1].where(PUMPS[1].index < "1995", 0))

    model = solved("WellModel", AR1(0.01, alpha=5), prepare=stop, times=EIGHT_YEARS)
    own = corrected_intervals(model, ["drawdown"], params=[], period=("2001", "2001-11")).loc["drawdown_s_w1"]
    assert (own.estimate, own.low, own.high) == (0, 0, 0)


def test_recharge_above_the_rain_is_not_to_be_reported(heads):
    model = heads.model()
    model.set_parameter(next(name for name in heads.truth if name.endswith("_f")), initial=0.5, pmin=0.2, pmax=1)
    model.solve(report=False)
    assert "Do not report this" in corrected_intervals(model, ["recharge"], params=[]).note["recharge"]


def test_twins_judge_a_quantity_over_its_period(model):
    def body(calib, synthetic):
        data = synthetic.like(model)
        calib.record_derived(fit_pastas(data), ["recharge"], data.truth, period=("2018", "2018"))

    expected = corrected_intervals(model, ["recharge"], params=[], period=(2018, 2018)).estimate["recharge"]
    assert run_study(body, runs=3).summary.truth["recharge"] == pytest.approx(expected)


@pytest.mark.slow
def test_a_period_reaches_stored_models_in_both_ways(project, model):
    model.to_file(project.path / "well.pas")
    expected = corrected_intervals(model, ["recharge"], params=[], period=(2018, 2018)).estimate["recharge"]
    table = check_models("well.pas", quantities=["recharge"], period=(2018, 2018), runs=3).table
    assert table.set_index("parameter").estimate["recharge"] == pytest.approx(expected)
    flags = ["--calib-models=well.pas", "--calib-models-quantities=recharge"]
    (check,) = project.run(*flags, "--calib-models-period=2018,2018", "--calib-runs=100").checks
    assert check["parameters"][-1]["truth"] == pytest.approx(expected)
    assert "--calib-models-period=2018,2018" in check["command"]
    assert "Write the first and the last year" in project.run(*flags, "--calib-models-period=2018").text


@pytest.mark.parametrize("threshold", [False, True])
def test_drawdown_has_a_row_for_each_well_field(threshold):
    def add(model):
        attach(model, "ThresholdTransform")

    model = solved("WellModel", AR1(0.01, alpha=5), prepare=add if threshold else None, times=EIGHT_YEARS)
    table = corrected_intervals(model, ["drawdown"], params=[], period=("1995", "1996"))
    assert list(table.index) == ["drawdown", "drawdown_s_w0", "drawdown_s_w1"]
    own = np.array([-model.get_contribution("s", istress=well)["1995":"1996"].mean() for well in range(len(PUMPS))])
    fields = table.estimate.to_numpy()[1:]
    assert fields == pytest.approx(own, rel=0.5 if threshold else 1e-9)
    assert fields.sum() == pytest.approx(table.estimate["drawdown"], rel=0.2 if threshold else 1e-9)
    assert ((table.low <= table.estimate) & (table.estimate <= table.high)).all()


def test_the_note_on_a_better_optimum_has_the_code_that_gets_it(draws):
    data = draws.heads(RAIN, evap=EVAP, A=400, a=100, d=20, noise=AR1(0.05, alpha=10), times=EIGHT_YEARS)
    model = fit_pastas(data, max_nfev=3)
    table = corrected_intervals(model, solve={"max_nfev": 3})
    assert "There is a better optimum" in table.note.iloc[0]
    (code,) = [line.strip() for line in repr(table).splitlines() if "set_parameter" in line]
    assert table.note.iloc[0].endswith(code)
    exec(code, {"model": model})
    model.solve(report=False, max_nfev=3)
    best = fit_pastas(data).parameters
    assert ((model.parameters.optimal - best.optimal).abs() < 0.1 * best.stderr).all()
    assert table.attrs["better_optimum"].keys() == set(best.index)


def test_an_interval_takes_in_a_second_optimum_that_is_nearly_as_good():
    class TwoWells:
        """Has its optimum at 0, and one at 10 that is worse by a deviance of 1."""

        lower, upper, size = np.full(2, -20.0), np.full(2, 20.0), 10_000

        def residuals(self, x):
            return np.array([100, x[0], x[1], 0] if x[0] < 5 else [100, x[0] - 10, x[1], 1])

        def jacobian(self, x, columns):
            return np.eye(4)[:, 1:3][:, columns]

    best, rival = profile.optima(problem := TwoWells(), [np.array([9.0, 1]), np.array([1.0, 1])])
    for critical, expected in ((4, [-2, 10 + 3**0.5]), (0.81, [-0.9, 0.9])):
        ends = profile.ends_of(problem, best, [rival], 0, critical)
        assert [end.solution.value for end in ends] == pytest.approx(expected, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("component", COMPONENTS)
def test_a_remembering_model_simulates_as_pastas_does(component):
    model = solved(component)
    quick, optimum = remembering(model), model.parameters.optimal.to_numpy()
    plain, spared = (unsolved_copy(model) for _ in range(2))
    plain.solve(report=False)
    with without_repeats(spared):
        spared.solve(report=False)
    pd.testing.assert_frame_equal(spared.parameters, plain.parameters, check_exact=True)
    for place in range(len(optimum)):
        values = np.where(np.arange(len(optimum)) == place, 0.9999 * optimum, optimum)
        np.testing.assert_allclose(quick.simulate(values), model.simulate(values), rtol=1e-9, atol=1e-9)
