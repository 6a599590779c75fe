"""Ready-made quantities, bounds and robust fits, against computations that share no code with them."""

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import COMPONENTS, EIGHT_YEARS, EVAP, PUMPS, RAIN, TIMES, solved
from scipy import integrate, optimize, stats

from pytest_coverage_calib import ARMA11, CalibError, White, assert_recovers, corrected_intervals, fit_pastas, run_study
from pytest_coverage_calib.fits.bounds import is_on_bound
from pytest_coverage_calib.fits.from_pastas import read_pastas
from pytest_coverage_calib.fits.pastas_api import attach
from pytest_coverage_calib.wells.derived import stated_quantities
from pytest_coverage_calib.wells.preparation import original_of
from pytest_coverage_calib.wells.quantities import ModelState, quantities_of
from pytest_coverage_calib.wells.stated import stated_by

pytestmark = pytest.mark.pastas
IS_PASTAS_1 = ps.__version__.startswith("1.")


def built(build, freq="D", **values):
    """A model that has these values as its optimum, without a solve."""
    times = pd.date_range("1998", "2001", freq="28D", unit="ns")
    model = ps.Model(pd.Series(5 + np.sin(np.arange(len(times))), times), freq=freq)
    build(model)
    model._settings.update(tmin=times[0], tmax=times[-1], warmup=pd.Timedelta(days=700))
    model._parameters = table = model.get_init_parameters()
    table["optimal"] = table["initial"].astype(float)
    table.loc[list(values), "optimal"] = list(values.values())
    return model


def values_of(model, name):
    state = ModelState(model, model.parameters["optimal"].to_numpy(float), 0, 0)
    return {label: quantity.function(state) for label, quantity in quantities_of(model, [name]).items()}


def t95_of_impulse(impulse):
    def area(log_end):
        return integrate.quad(lambda log: np.exp(log) * impulse(np.exp(log)), -15, log_end, limit=200)[0]

    return np.exp(optimize.brentq(lambda log: area(log) / area(12) - 0.95, -10, 12))


def kraijenhoff(t, a=60, b=0.25):
    odd = 2 * np.arange(2000) + 1
    return np.sum((-1) ** (odd // 2) / odd * np.cos(odd * np.pi * b) * np.exp(-(odd**2) * t / a))


# Each response's parameters, and its impulse response from the literature. Hantush's step is an approximation.
RESPONSES = {
    "Exponential": ({"s_a": 0.2}, lambda t: np.exp(-t / 0.2), 1e-5),
    "Gamma": ({"s_n": 2.5, "s_a": 40}, stats.gamma(2.5, scale=40).pdf, 1e-5),
    "Hantush": ({"s_a": 3, "s_b": 0.1}, lambda t: np.exp(-t / 3 - 0.3 / t) / t, 0.02),
    "Polder": ({"s_a": 30, "s_b": 0.5}, lambda t: np.exp(-t / 30 - 15 / t) / t**1.5, 1e-5),
    "FourParam": ({"s_n": 1.2, "s_a": 15, "s_b": 5}, lambda t: np.exp(-t / 15 - 75 / t) * t**0.2, 1e-4),
    "DoubleExponential": (
        {"s_alpha": 0.04, "s_a1": 5, "s_a2": 800},
        lambda t: 0.96 / 5 * np.exp(-t / 5) + 0.04 / 800 * np.exp(-t / 800),
        1e-5,
    ),
    "Kraijenhoff": ({"s_a": 60, "s_b": 0.25}, kraijenhoff, 1e-4),
}
HOSTS = {
    "StressModel": lambda model, response: attach(model, "StressModel", RAIN, response, name="s", settings="prec"),
    "RechargeModel": lambda model, response: attach(model, "RechargeModel", RAIN, EVAP, response, name="s"),
    "StepModel": lambda model, response: attach(model, "StepModel", "1999", name="s", rfunc=response),
}


@pytest.mark.parametrize("response", RESPONSES)
def test_t95_is_where_the_integral_of_the_impulse_response_reaches_95_percent(response):
    values, impulse, error = RESPONSES[response]
    expected = t95_of_impulse(impulse)
    for host, freq, cutoff in zip(HOSTS.values(), ("D", "7D", "12h"), (0.999, 0.9, 0.99), strict=True):
        model = built(lambda ml, host=host, at=cutoff: host(ml, getattr(ps, response)(cutoff=at)), freq, **values)
        assert values_of(model, "t95") == pytest.approx({"t95": expected}, rel=error)


@pytest.mark.parametrize("gain", [2, -2, 0])
def test_t95_of_a_spline_that_overshoots_is_its_first_crossing(gain):
    spline = ps.Spline(t=[1, 8, 32, 128], kind="linear")
    model = built(lambda ml: HOSTS["StressModel"](ml, spline), s_A=gain, s_1=0.5, s_8=1.4, s_32=0.8)
    assert values_of(model, "t95")["t95"] == pytest.approx(1 + 7 * 0.45 / 0.9)


def test_t95_of_each_well_in_a_field_follows_its_distance():
    model = built(COMPONENTS["WellModel"][0], s_a=60, s_b=np.log(1e-5) if IS_PASTAS_1 else -5)
    expected = [t95_of_impulse(lambda t, r=r: np.exp(-t / 60 - 60e-5 * r**2 / t) / t) for r in (100, 250)]
    assert list(values_of(model, "t95").values()) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("component", ["One", "TarsoModel", "ChangeModel"])
def test_a_stress_without_one_lasting_response_has_no_t95(component):
    with pytest.raises(CalibError, match="has no t95"):
        values_of(built(COMPONENTS[component][0]), "t95")


def hourly(series):
    return series["1995":].resample("h").bfill()


@pytest.mark.parametrize(
    ("convert", "settings", "unit", "freq"),
    [
        *[(lambda s: s, None, None, freq) for freq in ("D", "7D", "12h")],
        *[(lambda s: s, "quantity", None, freq) for freq in ("D", "7D", "12h")],
        *[(lambda s: hourly(s) / 24, "quantity", None, freq) for freq in ("D", "h")],
        *[(lambda s: hourly(s) / 24, None, "m/h", freq) for freq in ("D", "h")],
        (hourly, None, "m per day", "D"),
        (lambda s: s.resample("7D", label="right", closed="right").sum(), "quantity", None, "D"),
    ],
)
def test_recharge_is_the_sum_of_daily_rain_and_evaporation_at_any_step(convert, settings, unit, freq):
    def build(model):
        given = {"settings": (settings,) * 3} if settings else {}
        attach(model, "RechargeModel", convert(RAIN), convert(EVAP), ps.Exponential(), name="s", **given)
        model.stressmodels["s"].prec.metadata["unit"] = unit

    model = built(build, freq, s_f=-0.5)
    days = (RAIN - 0.5 * EVAP)[model.settings["tmin"] : model.settings["tmax"]]
    # A week at either end is 1% of this window.
    assert values_of(model, "recharge")["recharge"] == pytest.approx(365.25 * days.mean(), rel=0.025)


def test_the_unit_of_hourly_rain_is_asked_for():
    model = built(lambda ml: attach(ml, "RechargeModel", hourly(RAIN), hourly(EVAP), ps.Exponential(), name="s"))
    with pytest.raises(CalibError, match=r"metadata\['unit'\] to such as 'm/h'"):
        values_of(model, "recharge")


@pytest.mark.parametrize("component", ["Linear", "FlexModel", "Berendrecht", "Peterson"])
def test_recharge_times_the_gain_is_the_mean_rise_of_a_quick_aquifer(component):
    model = built(COMPONENTS[component][0], s_A=2, s_a=0.01, constant_d=0)
    assert values_of(model, "recharge")["recharge"] == pytest.approx(365.25 * model.simulate().mean() / 2)
    assert "Heads hardly determine this flux" in quantities_of(model, ["recharge"])["recharge"].about.caveat


WELLS = {
    "Hantush": ("StressModel", PUMPS[0], ps.Hantush, {"up": False, "settings": "well"}),
    "Hantush, as a flux": ("StressModel", PUMPS[0], ps.Hantush, {"up": False, "settings": "flux"}),
    "Gamma": ("StressModel", PUMPS[0], ps.Gamma, {"up": False, "settings": "well"}),
    "negative rates": ("StressModel", -PUMPS[0], ps.Hantush, {"up": True, "settings": "well"}),
    "field": ("WellModel", PUMPS, None, {"distances": [100, 250]}),
}


@pytest.mark.parametrize("freq", ["D", "7D"])
@pytest.mark.parametrize("threshold", [False, True])
@pytest.mark.parametrize("well", WELLS)
def test_drawdown_is_the_head_of_a_model_without_the_well_minus_that_with_it(well, threshold, freq):
    def build(model, *, pumped):
        COMPONENTS["Exponential"][0](model)
        kind, rates, response, keywords = WELLS[well]
        if pumped:
            attach(model, kind, rates, *([response()] if response else []), name="q", **keywords)
        if threshold:
            attach(model, "ThresholdTransform", value=5.0, vmin=4, vmax=7)

    without, pumped = (built(lambda ml, on=on: build(ml, pumped=on), freq) for on in (False, True))
    lowering = (without.simulate() - pumped.simulate()).mean()
    assert lowering > 0
    assert values_of(pumped, "drawdown")["drawdown"] == pytest.approx(lowering)


@pytest.mark.parametrize(("settings", "up"), [("evap", False), ("waterlevel", False), ("prec", True), ("well", True)])
def test_other_stresses_with_a_hantush_response_have_no_drawdown(settings, up):
    with pytest.raises(CalibError, match="has no drawdown"):
        values_of(built(lambda ml: attach(ml, "StressModel", EVAP, ps.Hantush(), "q", up, settings)), "drawdown")


def test_seven_years_give_no_glg():
    with pytest.raises(CalibError, match=r"has no GLG. .* at least 8 whole years"):
        corrected_intervals(solved("Exponential"), ["GLG"])


def unequal(weights):
    return lambda rng, times: rng.normal(0, 0.1, len(times)) / weights.where(weights > 0, 0.05).to_numpy()


EARLY = pd.Series(np.where(EIGHT_YEARS.year < 1997, 1 / 3, 1), EIGHT_YEARS)
SOME = pd.Series(np.arange(len(EIGHT_YEARS)) % 20 > 0, EIGHT_YEARS, dtype=float)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("component", "noise", "solve"),
    [
        ("ArmaNoiseModel", ARMA11(0.2, alpha=60, beta=-20), {}),
        ("Exponential", unequal(EARLY), {"weights": EARLY}),
        ("Exponential", unequal(SOME), {"weights": SOME}),
    ],
    ids=["ARMA", "weights", "weights of 0"],
)
def test_the_glg_of_twins_centres_on_their_truth(component, noise, solve):
    model = solved(component, noise, times=EIGHT_YEARS, **solve)

    def body(calib, synthetic):
        data = synthetic.like(model, solve=solve)
        calib.record_derived(fit_pastas(data), ["GLG"], data.truth)

    rows = run_study(body, runs=25).replicates
    errors = rows.estimate - rows.truth
    assert abs(errors.mean()) < 4 * errors.sem()
    row = corrected_intervals(model, ["GLG"], params=[], solve=solve).loc["GLG"]
    assert row.low < rows.truth.iloc[0] < row.high
    assert row.low < row.estimate < row.high


@pytest.mark.parametrize("component", ["Exponential", pytest.param("ArNoiseModel", marks=pytest.mark.slow)])
def test_a_robust_fit_with_a_mistyped_head_has_the_intervals_of_the_record_without_it(component):
    def mistyped(rng, times):
        return White(0.05)(rng, times) + 9 * (np.arange(len(times)) == 20)

    robust = {"loss": "soft_l1", "f_scale": 0.1}
    model = solved(component, mistyped, times=EIGHT_YEARS, **robust)
    found = corrected_intervals(model, ["GLG"], params="s_A", solve=robust if IS_PASTAS_1 else None)
    clean = corrected_intervals(solved(component, White(0.05), times=EIGHT_YEARS), ["GLG"], params="s_A")
    columns = ["estimate", "low", "high"]
    assert ((found[columns] - clean[columns]).abs().max(axis=1) < 0.2 * (clean.high - clean.low)).all()
    assert "of the heads, as outliers" in found.note["s_A"]
    assert "better optimum" not in found.note["s_A"]


@pytest.mark.parametrize("datum", [0, 1000, -1e5])
@pytest.mark.parametrize("stderr", [0.001, 1e6, 0, np.nan])
def test_a_bound_does_not_depend_on_the_datum(datum, stderr):
    found = [is_on_bound(datum + at, stderr, datum - 1, datum + 1) for at in (-1, -0.99, 0, 0.998, 1 - 1e-10)]
    assert found == [True, False, False, False, True]


def test_a_fit_its_stored_model_and_assert_recovers_agree_on_a_bound():
    def prepare(model):
        model.set_parameter("s_a", pmax=50)
        model.set_parameter("constant_d", initial=1005, pmin=1004.2, pmax=1005.8)

    model = solved("Exponential", lambda rng, times: rng.normal(1000, 0.01, len(times)), prepare=prepare)
    assert [name for name, one in read_pastas(model).items() if one.at_bound] == ["s_a"]
    assert [name for name, one in stated_by(model).items() if one.on_bound] == ["s_a"]
    with pytest.raises(AssertionError, match="s_a is 50, not 60: it is on its bound"):
        assert_recovers(model, model.parameters["optimal"].to_dict() | {"s_a": 60})


def test_an_end_that_only_meets_another_parameters_bound_is_determined():
    free = solved("Exponential", White(0.05)).parameters.loc["s_a"]
    model = solved(
        "Exponential", White(0.05), prepare=lambda ml: ml.set_parameter("s_a", pmax=free.optimal + free.stderr / 2)
    )
    assert corrected_intervals(model, params="s_A").note["s_A"] == "The upper end relies on the bound of s_a."


def test_a_quantity_of_a_fit_without_a_covariance_has_no_stated_ends():
    original = original_of(solved("Exponential", seed=11), None)
    original.solved.solver.pcov, kept = None, original.solved.solver.pcov
    found = stated_quantities(original, quantities_of(original.solved, ["t95"]))["t95"]
    original.solved.solver.pcov = kept
    assert found.estimate == pytest.approx(np.log(20) * original.optimum["s_a"])
    assert np.isnan(found.stderr)


def test_a_parameter_without_effect_may_end_anywhere():
    def prepare(model):
        attach(model, "StepModel", TIMES[-1] + pd.Timedelta(days=9), name="later", rfunc=ps.Exponential())

    model = solved("Exponential", prepare=prepare)
    model._parameters.loc["later_a", "optimal"] *= 3
    assert "cannot determine" in corrected_intervals(model, params="later_a").note["later_a"]
    model._parameters.loc["s_a", ["optimal", "stderr"]] = 80, 0
    with pytest.raises(CalibError, match="cannot be reproduced"):
        corrected_intervals(model)
