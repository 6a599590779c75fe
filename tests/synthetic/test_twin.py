import re

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import COMPONENTS, solved
from scipy import stats

from pytest_coverage_calib import (
    AR1,
    CalibError,
    White,
    assert_predicts,
    assert_recovers,
    check_held_out,
    fit_pastas,
    run_study,
)

pytestmark = pytest.mark.pastas
NEEDS_2 = pytest.mark.skipif(ps.__version__.startswith("1."), reason="the example models were saved by Pastas 2")
EXAMPLES = ["recharge", "recharge_pastas_1_14", "river", "well", "wellfield", "nonlinear", "step_window"]


@pytest.fixture(scope="module")
def model():
    return solved(noise=AR1(0.05, alpha=20))


@pytest.mark.parametrize("component", COMPONENTS)
def test_a_noise_free_twin_of_each_component_gives_the_truth_back(draws, component):
    if component == "FourParam" and ps.__version__.startswith("1."):
        pytest.skip("Pastas 1.13 and 1.14 cannot simulate its own FourParam response")
    data = draws.like(solved(component), noise=None)
    assert_recovers(fit_pastas(data), data.truth, rtol=1e-4)


@pytest.mark.parametrize(
    "solve", [{"tmin": "1996", "tmax": "2000"}, {"freq_obs": "30D"}, {"fit_constant": False}, {"freq": "7D"}], ids=str
)
def test_a_twin_keeps_the_solve_settings_through_a_file(draws, tmp_path, solve):
    model = solved("Gamma", **solve)
    model.to_file(tmp_path / "model.pas")
    data = draws.like(tmp_path / "model.pas", noise=None)
    assert data.head.index.tolist() == model.observations().index.tolist()
    assert ("constant_d" in data.truth) == ("fit_constant" not in solve)
    assert_recovers(fit_pastas(data), data.truth)


def test_a_twin_starts_where_the_last_solve_did_and_may_have_the_users_own_components(draws):
    class Own(ps.Exponential):
        pass

    model = solved("Exponential")
    model.stressmodels["s"].rfunc.__class__ = Own
    model.solve(initial=False, report=False, warmup=2000)
    data = draws.like(model, noise=None)
    with pytest.raises(CalibError, match="has not been solved"):
        assert_recovers(data.model(), data.truth)
    assert fit_pastas(data).parameters["initial"].tolist() == model.parameters["initial"].tolist()


def test_the_users_model_is_never_changed_and_is_prepared_once(draws, monkeypatch):
    model = solved(seed=1)
    before = repr(model.to_dict(file_info=False)), model.solver.result
    fit_pastas(draws.like(model), noise_model=False)
    assert (repr(model.to_dict(file_info=False)), model.solver.result) == before
    with monkeypatch.context() as patch:
        patch.delattr(ps.Model, "solve")
        first = draws.like(model)
    model.solve(tmax="1999", report=False, warmup=2000)
    assert len(draws.like(model).head) < len(first.head)


@pytest.mark.parametrize("component", ["Exponential", "ArNoiseModel", "ArmaNoiseModel"])
@pytest.mark.parametrize("kind", ["gaussian", "wild"])
def test_the_noise_is_like_the_residuals_with_or_without_a_noise_model(draws, component, kind):
    model = solved(component, AR1(0.05, alpha=20))
    residuals = model.residuals()
    noises = [(data := draws.like(model, kind)).head - data.clean for _ in range(40)]
    assert np.std(noises) == pytest.approx(residuals.std(), rel=0.08)
    assert np.mean([noise.autocorr() for noise in noises]) == pytest.approx(residuals.autocorr(), abs=0.06)


def test_wild_noise_keeps_the_size_of_each_innovation(draws, model):
    data, alpha = draws.like(model, "wild"), model.parameters.optimal["noise_alpha"]
    noise = data.head - data.clean
    innovations = (noise - np.exp(-9 / alpha) * noise.shift()).dropna()
    np.testing.assert_allclose(innovations.abs(), model.noise().abs()[1:], atol=1e-6)


def test_the_output_says_what_the_verdict_rests_on(model):
    def body(calib, synthetic):
        data = synthetic.like(model, White(0.05))
        calib.record(fit_pastas(data), data.truth)

    text = " ".join(repr(run_study(body, runs=3)).split())
    assert re.search(r"assumes that the model is right. Noise: as given, White.*Start values: s_A=.*warmup=2000", text)


def test_other_mistakes(draws, model, tmp_path):
    ps.Model(model.oseries.series).to_file(tmp_path / "unsolved.pas")
    for given, options, message in [
        (ps.Model(model.oseries.series), {}, "is not solved"),
        (tmp_path / "unsolved.pas", {}, "unsolved.pas is not solved"),
        ("nowhere.pas", {}, "cannot be read"),
        (model.oseries.series, {}, "A Series is not a model"),
        (model, {"noise": "wilde"}, "is not known"),
        (model, {"split": "2030"}, "and 0 after"),
    ]:
        with pytest.raises(CalibError, match=message):
            draws.like(given, **options)


def test_each_band_has_its_truth_and_replays_exactly(model):
    def body(calib, synthetic):
        data = synthetic.like(model, split="1999")
        solver, later = fit_pastas(data).solver, data.held_out
        assert data.head.index[-1] < pd.Timestamp("2000") <= later.index[0]
        calib.record_band("sim", solver.ci_simulation(n=60), data.simulation(), {})
        calib.record_band("part", solver.ci_contribution("s", n=60), data.contribution("s"), {})
        calib.record_band("step", solver.ci_step_response("s", n=60), data.step_response("s"), {})
        calib.record_band("later", solver.prediction_interval(n=60, tmin="2000", tmax=later.index[-1]), later, {})

    study = run_study(body, runs=10)
    assert study.replicates[:8].equals(run_study(body, runs=2).replicates)
    assert (study.replicates.failed == 0).all()
    assert study.summary.coverage.min() > 0.6


@pytest.mark.parametrize(("component", "options"), [("Linear", {}), ("WellModel", {"istress": 1})])
def test_the_true_step_response_ends_at_its_cutoff(draws, component, options):
    model = solved(component)
    whole, truth = model.get_step_response("s", **options), draws.like(model).step_response("s", **options)
    assert truth.equals(whole.iloc[: len(truth)])
    assert truth.iloc[-2] / whole.iloc[-1] < 0.95 <= truth.iloc[-1] / whole.iloc[-1]


def test_the_response_time_of_an_exponential_is_three_times_its_scale(model):
    def body(calib, synthetic):
        data = synthetic.like(model)
        fit = fit_pastas(data)
        calib.record(fit, data.truth)
        response_time = {"t95": lambda p: fit.get_response_tmax("s", p=p[["s_A", "s_a"]].to_numpy(), cutoff=0.95)}
        calib.record_derived(fit, response_time, data.truth)

    table = run_study(body, runs=1).replicates.set_index("parameter")[["estimate", "truth", "stderr"]]
    np.testing.assert_allclose(table.loc["t95"], np.log(20) * table.loc["s_a"])


def test_held_out_heads_pass_a_right_model_fail_a_wrong_one_and_need_a_long_enough_record(model):
    assert assert_predicts(model, "1998").verdict == "pass"
    with pytest.raises(AssertionError, match=r"UNDECIDED.*too short to tell"):
        assert_predicts(model, "2001-10")
    dropped = solved(noise=lambda rng, times: rng.normal(0, 0.03, len(times)) - 0.3 * (times > "2000"))
    assert check_held_out(dropped, "1999").verdict == "fail"


@NEEDS_2
class TestExampleModels:
    @pytest.mark.parametrize("name", EXAMPLES)
    @pytest.mark.long
    def test_a_noise_free_twin_gives_the_truth_back(self, draws, reference_data, name):
        data = draws.like(reference_data / "models" / f"{name}.pas", noise=None)
        assert_recovers(fit_pastas(data, noise_model=False), data.truth)

    @pytest.mark.long
    @pytest.mark.parametrize("name", ["recharge", "river", "step_window"])
    def test_coverage_agrees_with_a_separate_simulation(self, reference_data, published, name):
        def body(calib, synthetic):
            data = synthetic.like(reference_data / "models" / f"{name}.pas")
            calib.record(fit_pastas(data), data.truth)

        runs, low, high = published["twins"]["models"][name]
        coverage = run_study(body, runs=100).summary.coverage.drop("noise_alpha")
        margin = stats.norm.isf(0.001) * np.sqrt(low / 100 * (1 - low / 100) * (1 / 100 + 1 / runs))
        assert coverage.between(low / 100 - margin, high / 100 + margin).all()

    def test_without_its_noise_model_recharge_fails(self, reference_data):
        def body(calib, synthetic):
            data = synthetic.like(reference_data / "models" / "recharge.pas")
            calib.record(fit_pastas(data, noise_model=False), data.truth)

        assert "has no noise model" in " ".join(repr(run_study(body, tol=0.05)).split())

    @pytest.mark.parametrize(("name", "verdict", "coverage"), [("well", "fail", 0.11), ("recharge", "pass", 0.94)])
    @pytest.mark.long
    def test_held_out_heads(self, reference_data, name, verdict, coverage):
        outcome = check_held_out(reference_data / "models" / f"{name}.pas", "2012")
        assert (outcome.verdict, outcome.coverage) == (verdict, pytest.approx(coverage, abs=0.03))
