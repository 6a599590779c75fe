"""Twins at other times, under other stresses, with something added, or fitted as another model."""

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import EIGHT_YEARS, RAIN, solved

from pytest_coverage_calib import AR1, CalibError, White, assert_recovers, fit_pastas, run_study
from pytest_coverage_calib.fits.pastas_api import attach

pytestmark = [pytest.mark.pastas, pytest.mark.xdist_group("altered")]
TIMES = pd.date_range("1991-02-03", "1995", freq="20D")


@pytest.fixture(scope="module")
def model():
    return solved("Exponential", White(0.02), times=EIGHT_YEARS)


@pytest.fixture(scope="module")
def recharge():
    return solved("Linear", White(0.02))


@pytest.mark.parametrize("untidy", [lambda t: t, lambda t: [*t[::-1], t[0]], lambda t: t.strftime("%Y-%m-%d")])
def test_heads_at_other_times_are_the_models_and_are_all_fitted(draws, model, untidy):
    data = draws.like(model, None, times=untidy(TIMES))
    expected = model.simulate(tmin=TIMES[0], tmax=TIMES[-1])[TIMES]
    assert data.head.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12)
    assert_recovers(fit := fit_pastas(data), data.truth, rtol=1e-4)
    bare = data.model()
    bare.solve(report=False)
    assert len(fit.observations()) == len(bare.observations()) == len(TIMES)
    assert model.settings["tmin"].year == 1993


def test_a_stored_thinning_of_the_heads_does_not_apply_to_other_times(draws):
    assert len(fit_pastas(draws.like(solved("Exponential", freq_obs="45D"), times=TIMES)).observations()) == len(TIMES)


@pytest.mark.parametrize("rain", [lambda own: 1.25 * own, 1.25 * RAIN, (1.25 * RAIN).to_frame()[::-1]])
@pytest.mark.parametrize("times", [None, TIMES])
def test_a_gauge_that_misses_a_fifth_raises_the_gain_by_a_quarter(draws, model, rain, times):
    data = draws.like(model, None, stresses={"s": rain}, times=times)
    assert_recovers(fit_pastas(data), data.truth | {"s_A": 1.25 * data.truth["s_A"]}, rtol=1e-4)


def test_the_models_own_stress_fills_the_warm_up(draws, recharge):
    data = draws.like(recharge, None, stresses={"evap": recharge.stressmodels["s"].evap.series_original["1994":]})
    assert data.head.to_numpy() == pytest.approx(draws.like(recharge, None).head.to_numpy())


@pytest.mark.parametrize("freq", ["D", "7D"])
def test_the_same_stress_gives_the_same_heads(draws, freq):
    model = solved("Exponential", freq=freq)
    same = draws.like(model, None, stresses={"s": lambda own: own})
    assert same.head.to_numpy() == pytest.approx(draws.like(model, None).head.to_numpy(), rel=1e-12)


@pytest.mark.parametrize("step", ["W", "7D", "MS"])
def test_a_stress_may_have_longer_steps(draws, model, step):
    coarse = draws.like(model, None, stresses={"s": RAIN.resample(step).mean()})
    assert coarse.head.mean() == pytest.approx(draws.like(model, None).head.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("rain", "name", "message"), [(RAIN, "t", "Name it 's' in both"), (RAIN[:"1999"], "s", "not lie within")]
)
def test_a_structure_that_would_mislead_is_refused(draws, model, rain, name, message):
    other = ps.Model(model.oseries.series)
    attach(other, "StressModel", rain, ps.Exponential(), name=name, settings="prec")
    with pytest.raises(CalibError, match=message):
        draws.like(model, fit_as=other)


def test_what_is_added_leaves_the_noise_as_it_was(model):
    def added(add):
        heads = []
        for options in ({}, {"add": add}):
            run_study(
                lambda c, s, o=options: heads.append((d := s.like(model, **o)).head) or c.record(model, d.truth), runs=1
            )
        return (heads[1] - heads[0]).to_numpy()

    times = model.observations().index
    ramp = np.linspace(0, 1, len(times))
    assert added(pd.Series([0, 1], times[[0, -1]])) == pytest.approx(ramp)
    assert added(lambda rng, at: ramp + 0 * rng.random()) == pytest.approx(ramp)
    assert added(pd.Series(2.0, times[5:6])) == pytest.approx(2.0 * (times == times[5]))
    assert added(0.5) == pytest.approx(0.5)


def test_another_structure_is_judged_on_what_is_shared_and_on_quantities(model):
    other = ps.Model(model.oseries.series)
    attach(other, "StressModel", RAIN, ps.Gamma(), name="s", settings="prec")

    def body(calib, synthetic):
        data = synthetic.like(model, White(1e-4), fit_as=other, times=EIGHT_YEARS[::4], add=0.0)
        calib.record(fit := fit_pastas(data), data.truth)
        calib.record_derived(fit, ["t95", "GLG"], data.truth)

    study = run_study(body, runs=3)
    table = study.summary
    assert list(table.index[table.verdict != "not judged"]) == ["s_A", "s_a", "constant_d", "t95", "GLG"]
    assert table.truth["t95"] == pytest.approx(np.log(20) * model.parameters.optimal["s_a"])
    assert (table.mean_error / table.truth).abs().max() < 0.01
    said = " ".join(repr(study).split())
    assert (
        "89 heads from 1993-03-03" in said
        and "which shares s_A, s_a and constant_d, so s_n cannot be judged; values of" in said
    )
    assert "assumes" not in said


def test_the_true_glg_is_that_of_the_stresses_that_the_heads_came_from(draws, model):
    truths = []

    def body(calib, synthetic):
        data = synthetic.like(model, None, stresses={"s": 2 * RAIN}, add=lambda rng, at: 1e-6 * rng.random(len(at)))
        calib.record_derived(fit_pastas(data), ["GLG"], data.truth)
        truths.append(data.truth_with(["GLG"])["GLG"])

    row = run_study(body, runs=2).summary.loc["GLG"]
    level, plain = model.parameters.optimal["constant_d"], draws.like(model, None).truth_with(["GLG"])["GLG"]
    assert (row.truth, truths[0]) == pytest.approx((level + 2 * (plain - level),) * 2)
    assert abs(row.mean_error) < 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"times": pd.date_range("2000", "2005", freq="14D")},
            r"do not lie within the stress .*1988-01-01 to 2001-12-31",
        ),
        ({"times": []}, "3 to 1,000,000 dates"),
        ({"times": [1, 2, 3]}, "where dates belong"),
        ({"times": TIMES[:4]}, "too few for 4 parameters"),
        ({"times": pd.date_range("1995", "1996", freq="6h")}, "would read 36. of the 1461"),
        ({"times": TIMES, "noise": "wild"}, "only at its own times"),
        ({"stresses": {"rian": RAIN}}, "'rian', which is no stress.*'rain' and 'evap'"),
        ({"stresses": {"s": RAIN.rename("x")}}, "more than one stress"),
        ({"stresses": {"prec": RAIN.drop(RAIN.index[3000:3005])}}, "has a gap"),
        ({"stresses": {"prec": RAIN.mask(RAIN.index.year == 1996)}}, "366 missing"),
        ({"stresses": {"prec": RAIN[:"1999"]}}, "does not cover the heads"),
        ({"stresses": {"prec": RAIN.shift(9, freq="h")}}, "is of 09:00, but the model's own is of 00:00"),
        ({"add": RAIN[:"1999"]}, "does not cover the heads"),
        ({"add": RAIN.mask(RAIN.index.year == 1996)}, "366 of them without a number"),
        ({"add": lambda rng, times: [1]}, "add= gave values of shape"),
        ({"fit_as": AR1(1, rho=0)}, "Pass a Pastas model"),
    ],
)
def test_what_cannot_be_used_is_named(draws, recharge, options, message):
    with pytest.raises(CalibError, match=message):
        draws.like(recharge, **options)
