"""Corrected intervals, against theory, a plain profile and fresh twins."""

from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import COMPONENTS, EIGHT_YEARS, EVAP, PUMPS, RAIN, TIMES, solved
from scipy import stats

from pytest_coverage_calib import AR1, CalibError, White, check_models, corrected_intervals, fit_pastas, run_study
from pytest_coverage_calib.fits.pastas_api import attach
from pytest_coverage_calib.stats.profile import inflation
from pytest_coverage_calib.wells.derived import stated_quantities
from pytest_coverage_calib.wells.likelihood import Likelihood
from pytest_coverage_calib.wells.preparation import original_of
from pytest_coverage_calib.wells.profiler import TWINS, Profiler
from pytest_coverage_calib.wells.quantities import quantities_of

pytestmark = [pytest.mark.pastas, pytest.mark.xdist_group("corrected")]


@pytest.fixture(scope="module")
def model():
    return solved(noise=AR1(0.1, alpha=30), times=EIGHT_YEARS)


@pytest.fixture(scope="module")
def table(model):
    return corrected_intervals(model, {"t95": None, "GLG": None, "GHG": None, "twice": lambda p: 2 * p["s_A"]})


def width(table, prefix=""):
    return table[f"{prefix}high"] - table[f"{prefix}low"]


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_a_linear_model_with_white_noise_gets_the_t_interval_where_no_years_widen_it(level):
    linear = methodcaller("set_parameter", "s_a", initial=60, vary=False)
    model = solved("Exponential", White(0.05), prepare=linear, times=pd.date_range("1998", "2001-12", freq="4D"))
    found, stderr = corrected_intervals(model, level=level), model.parameters["stderr"].dropna()
    margin = stats.t.ppf((1 + level) / 2, len(model.observations()) - 2) * stderr
    assert (found.high - found.estimate).tolist() == pytest.approx(margin.tolist(), rel=0.1)
    assert (found.estimate - found.low).tolist() == pytest.approx(margin.tolist(), rel=0.1)


def test_the_ends_are_where_pastas_own_fits_lose_the_critical_likelihood(model):
    likelihood = Likelihood(original_of(model, None), {})
    profiler = Profiler(likelihood, ["s_a"], likelihood.stored)
    ratios = np.concatenate([profiler.trial(noise) for noise in profiler.twins(0, TWINS).T])
    critical = 3.84 * inflation(ratios, profiler.linear_trials(0)[:, 0])
    ends = corrected_intervals(model, params="s_a", seed=0).loc["s_a", ["low", "high"]]

    def deviance(fitted):
        return len(fitted.observations()) * np.log(np.sum(fitted.solver.result.fun**2))

    for end in ends:
        held = solved(
            noise=AR1(0.1, alpha=30),
            times=EIGHT_YEARS,
            prepare=lambda ml, a=end: ml.set_parameter("s_a", initial=a, vary=False),
        )
        assert deviance(held) - deviance(model) == pytest.approx(critical, abs=0.35)


def test_they_are_asymmetric_repeat_and_leave_the_model_alone(model, table):
    before = repr(model.to_dict(file_info=False))
    with ThreadPoolExecutor(2) as executor:
        again = corrected_intervals(model, params="s_*", executor=executor)
    assert again[["low", "high"]].to_numpy() == pytest.approx(
        table.loc[again.index, ["low", "high"]].to_numpy(), rel=2e-3
    )
    assert again.equals(corrected_intervals(model, params="s_*"))
    assert not again.equals(corrected_intervals(model, params="s_*", seed=1))
    assert repr(model.to_dict(file_info=False)) == before
    assert list(table) == ["estimate", "stated_low", "stated_high", "low", "high", "scatter", "measured", "note"]
    assert table.high["s_a"] - table.estimate["s_a"] > 1.05 * (table.estimate["s_a"] - table.low["s_a"])
    assert "assume that the model's structure is right" in repr(table)


def test_a_quantity_that_is_a_multiple_of_a_parameter_has_that_multiple_of_its_intervals(table):
    figures = table.drop(columns=["note", "scatter", "measured"])
    assert figures.loc["twice"].tolist() == pytest.approx((2 * figures.loc["s_A"]).tolist(), rel=0.01)
    assert figures.loc["t95"].tolist() == pytest.approx((np.log(20) * figures.loc["s_a"]).tolist(), rel=0.01)


@pytest.mark.parametrize("name", ["GHG", "GLG"])
def test_ghg_and_glg_are_those_that_pastas_finds_in_noisy_heads(model, table, draws, name):
    statistic, simulated = getattr(ps.stats, name.lower()), model.simulate()["1993-04":"2001-03"]
    simulated = simulated[simulated.index.day.isin([14, 28])]
    noise = AR1(float(model.residuals().std()), alpha=model.parameters["optimal"]["noise_alpha"])
    real = np.mean([statistic(simulated + draws.noise(noise, simulated.index), min_n_years=1) for _ in range(60)])
    assert (table.stated_low[name] + table.stated_high[name]) / 2 == pytest.approx(real, abs=0.012)
    assert table.low[name] < real < table.high[name]
    assert abs(statistic(simulated, min_n_years=1) - real) > 0.03
    assert "with their noise, from April 1993 to March 2001" in table.note[name]


def test_recharge_and_drawdown_follow_from_the_stresses():
    linear = solved("Linear", White(0.05))
    window = slice(*linear.simulate().index[[0, -1]])
    recharge = 365.25 * (RAIN + linear.parameters["optimal"]["s_f"] * EVAP)[window].mean()
    assert corrected_intervals(linear, ["recharge"], params=[]).estimate.tolist() == pytest.approx([recharge])
    with pytest.raises(CalibError, match=r"has no drawdown\. That needs a WellModel"):
        corrected_intervals(linear, ["drawdown"])


def test_the_notes_name_a_bound_a_missing_noise_model_and_a_better_optimum():
    bounded = solved(noise=AR1(0.1, alpha=30), prepare=lambda ml: ml.set_parameter("s_a", pmax=65))
    row = corrected_intervals(bounded, params="s_a").loc["s_a"]
    assert row.high == pytest.approx(65)
    assert row.note == "This record cannot determine the upper end, which is set by its own bound."

    plain = corrected_intervals(solved("Exponential", AR1(0.1, alpha=60)), params="s_A")
    assert "lacks the noise model" in plain.note["s_A"]
    assert width(plain)["s_A"] > 1.5 * width(plain, "stated_")["s_A"]

    hasty = solved(noise=AR1(0.1, alpha=30), ftol=0.5)
    assert "better optimum" in corrected_intervals(hasty, params="s_a", solve={"ftol": 0.5}).note["s_a"]


@pytest.mark.parametrize("seed", range(3))
def test_weights_that_the_noise_does_not_follow_make_no_better_optimum(seed):
    weights = pd.Series(np.where(np.arange(len(TIMES)) < len(TIMES) / 2, 0.5, 1.0), TIMES)
    model = solved(noise=AR1(0.05, alpha=30), seed=seed, weights=weights)
    assert "better optimum" not in corrected_intervals(model, params="s_a", solve={"weights": weights}).note["s_a"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"quantities": ["GVG"]}, "'GVG' is not a quantity. Choose from GHG"),
        ({"quantities": {"glg": lambda p: 1}}, "without noise"),
        ({"quantities": {"s_A": lambda p: 1}}, "has the name of a parameter"),
        ({"level": 95}, "level=95"),
        ({"params": "rch_*"}, "matches nothing"),
    ],
)
def test_mistakes(model, keywords, message):
    with pytest.raises(CalibError, match=message):
        corrected_intervals(model, **keywords)


def test_record_takes_the_frame_and_record_derived_the_ready_made_quantities(model):
    def body(calib, synthetic):
        data = synthetic.like(model)
        fit = fit_pastas(data)
        calib.record(corrected_intervals(fit, ["GLG"]), data.truth_with(["GLG"]), label="corrected")
        calib.record_derived(fit, ["GLG", "t95"], data.truth)
        with pytest.raises(CalibError, match="without noise"):
            calib.record_derived(fit, {"GLG": lambda p: fit.simulate(p).min()}, data.truth)
        with pytest.raises(CalibError, match="depends on the true noise"):
            calib.record_derived(fit, ["GLG"], dict(data.truth))

    rows = run_study(body, runs=1).replicates.set_index("parameter")
    assert rows.truth["GLG"] == pytest.approx(rows.truth["corrected/GLG"])
    assert rows.estimate["GLG"] == pytest.approx(rows.estimate["corrected/GLG"], abs=0.005)
    assert rows.truth["t95"] == pytest.approx(np.log(20) * model.parameters["optimal"]["s_a"])


@pytest.mark.slow
def test_a_network_has_them_in_its_table_csv_and_page_with_what_they_assume(project, tmp_path):
    model = solved("Exponential", AR1(0.1, alpha=60))
    with ThreadPoolExecutor(1) as executor:
        options = {"params": "s_A", "quantities": ["t95", "drawdown"], "executor": executor}
        network = check_models({"well.pas": model}, correct=True, **options)
    table = network.table.query("verdict != 'not judged'").set_index("parameter")
    assert table[["low", "high"]].equals(
        pd.DataFrame(corrected_intervals(model, ["t95"], params="s_A"))[["low", "high"]]
    )
    network.to_html(tmp_path / "page.html")
    for text in (repr(network), network._repr_html_(), (tmp_path / "page.html").read_text("utf-8")):
        assert "structure is right" in " ".join(text.split())
    model.to_file(project.path / "well.pas")
    assert "--calib-models-correct" in project.run("--calib-models=well.pas").text
    project.run(
        "--calib-models=well.pas", "--calib-models-correct", "--calib-models-quantities=t95", "--calib-csv=t.csv"
    )
    row = pd.read_csv(project.path / "t.csv").set_index("parameter").loc["t95"]
    assert row[["low", "high"]].tolist() == pytest.approx(table.loc["t95", ["low", "high"]].tolist(), rel=0.01)
    assert ("structure is right" in row.assumes, "inside the band" in row.held_out) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("component", COMPONENTS)
def test_every_component_gets_intervals_inside_its_bounds_around_its_estimate(component):
    if component == "FourParam" and ps.__version__.startswith("1."):
        pytest.skip("Pastas 1.13 and 1.14 cannot simulate its own FourParam response")
    model = solved(component, times=EIGHT_YEARS)
    names = model.parameters.query("vary").index[:2].tolist()
    found, bounds = corrected_intervals(model, ["GLG"], params=names), model.parameters.loc[names]
    assert (found.low < found.high).all()
    assert not (found.low[names] < bounds["pmin"]).any()
    assert not (found.high[names] > bounds["pmax"]).any()
    assert (found.estimate.between(found.low, found.high) | found.note.str.contains("estimate is|optimum")).all()


@pytest.mark.skipif(ps.__version__.startswith("1."), reason="the example models were saved by Pastas 2")
@pytest.mark.slow
def test_on_real_wells_they_agree_with_separate_trials(reference_data, monkeypatch):
    """Without the record's own years those gave 1138 to 6490 for this gain. The upper end moves much with the twins."""
    with_its_years = corrected_intervals(reference_data / "network" / "nb1.pas")
    monkeypatch.setattr("pytest_coverage_calib.wells.corrected.widenings", lambda profiler, names: {})
    path = reference_data / "network" / "B49F0232_1.pas"
    slow = pd.concat(corrected_intervals(path, params="rch_A", seed=seed) for seed in range(8))
    assert [slow.stated_low.mean(), slow.low.mean()] == pytest.approx([-245, 1138], rel=0.15)
    assert slow.high.min() < 6490 < slow.high.max() < 2 * slow.high.min()
    firm = corrected_intervals(reference_data / "network" / "nb1.pas")
    assert (width(firm) / width(firm, "stated_")).max() <= 1.15
    assert (width(with_its_years) > width(firm)).all()


def test_a_quantity_in_whole_days_gets_a_note_and_no_interval_of_no_width(model):
    row = corrected_intervals(model, {"days": lambda p: round(p["s_a"])}, params=[]).loc["days"]
    assert np.isnan([row.low, row.high]).all()
    assert "moves in steps" in row.note


def test_each_well_of_a_field_has_its_own_response_time_and_plain_pumping_has_a_drawdown():
    field = solved("WellModel")
    times = stated_quantities(original := original_of(field, None), quantities_of(original.solved, ["t95"]))
    for well in range(2):
        step = field.get_step_response("s", istress=well).abs()
        assert times[f"t95_s_w{well}"].estimate == pytest.approx(step.index[step >= 0.95 * step.max()][0], abs=2)

    pumped = solved(
        prepare=lambda ml: attach(ml, "StressModel", PUMPS[0], ps.Exponential(), name="q", up=False, settings="well")
    )
    assert list(quantities_of(pumped, ["drawdown"])) == ["drawdown"]


@pytest.mark.slow
def test_a_determined_end_has_no_note_and_another_parameters_bound_has(model):
    for seed in range(3):
        assert "cannot determine" not in corrected_intervals(model, ["GLG"], params=[], seed=seed).note["GLG"]
    bounded = solved(noise=AR1(0.1, alpha=30), prepare=lambda ml: ml.set_parameter("s_a", pmax=40))
    assert "the bound of s_a" in corrected_intervals(bounded, params="s_A").note["s_A"]


@pytest.mark.slow
@pytest.mark.skipif(ps.__version__.startswith("1."), reason="the example models were saved by Pastas 2")
def test_a_multiple_of_a_parameter_has_that_multiple_of_its_interval(reference_data):
    table = corrected_intervals(reference_data / "network" / "B49F0232_1.pas", ["t95"])[["low", "high"]]
    assert table.loc["t95"].to_numpy() == pytest.approx(np.log(20) * table.loc["rch_a"].to_numpy(), rel=0.05)
