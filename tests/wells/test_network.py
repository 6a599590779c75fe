"""check_models, and the same network in pytest."""

import json
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pastas as ps
import pytest
from pastas_models import TIMES, solved

from pytest_coverage_calib import AR1, CalibError, White, check_models, fit_pastas, run_study
from pytest_coverage_calib.engine.result import RunResult
from pytest_coverage_calib.reports.data import to_json
from pytest_coverage_calib.studies.well_choice import baseline_by_name

pytestmark = [pytest.mark.pastas, pytest.mark.xdist_group("network")]
QUICK = {"tol": 0.1, "bias": 0.6, "beta": 0.2}
COLUMNS = ["model", "parameter", "estimate", "stated_low", "stated_high", "low", "high", "coverage", "runs"]
COLUMNS += ["verdict", "reason"]


@pytest.fixture(scope="module")
def models():
    return {
        "right": solved("ArNoiseModel", AR1(0.05, alpha=10)),
        # Too short for its own years to refute it, so twins must.
        "=A1": solved("Exponential", AR1(0.05, alpha=60), times=TIMES[TIMES < "1998-06"]),
        "bounded": solved("Linear", White(0.05), prepare=lambda ml: ml.set_parameter("s_f", initial=-1, pmax=-0.82)),
    }


@pytest.fixture
def here():
    with ThreadPoolExecutor(1) as executor:
        yield {"executor": executor, **QUICK}


@pytest.fixture(scope="module")
def network(models, tmp_path_factory):
    (damaged := tmp_path_factory.mktemp("models") / "damaged.pas").write_text("{")
    source = models | {"damaged": damaged, "unsolved": ps.Model(models["right"].oseries.series)}
    days = 3
    return check_models(source, quantities={"t95": lambda p: days * p["s_a"]}, **QUICK)


@pytest.mark.slow
def test_each_row_has_the_users_own_interval_and_its_own_verdict(network, models):
    assert network.table.columns[: len(COLUMNS)].tolist() == COLUMNS
    table = network.table.set_index(["model", "parameter"])
    stored = models["right"].parameters.loc["s_a"]
    own = stored["optimal"] + np.array([0, -1.959964, 1.959964]) * stored["stderr"]
    assert table.loc[("right", "s_a"), COLUMNS[2:5]].tolist() == pytest.approx(own)
    assert table.loc[("right", "t95"), COLUMNS[2:5]].tolist() == pytest.approx(3 * own, rel=1e-3)
    assert table.verdict["right"].tolist() == ["pass", "pass", "pass", "not judged", "pass"]
    assert set(table.verdict["=A1"]) == {"fail"}
    assert "misses too often" in table.reason["=A1", "s_A"]


@pytest.mark.slow
def test_the_figures_are_those_of_a_plain_check_of_the_twin(network, models):
    def body(calib, synthetic):
        data = synthetic.like(models["=A1"])
        calib.record(fit_pastas(data), data.truth)

    own = network.table.query("model == '=A1' and parameter != 't95'")
    assert run_study(body, runs=int(own.runs.iloc[0])).summary.coverage.tolist() == own.coverage.tolist()


@pytest.mark.slow
def test_a_parameter_on_its_bound_is_judged_on_its_misses_alone(network):
    (one,) = (one for one in network.results[2].parameters if one.on_bound)
    assert (one.name, one.on_bound, one.allowed, one.bias_limit) == ("s_f", "upper", [0.85, 1], None)
    assert (one.verdict, abs(one.bias) > 0.4) == ("pass", True)
    assert "upper bound" in one.reason


@pytest.mark.slow
def test_an_unusable_model_fails_alone_with_its_cause(network):
    rows = network.models.set_index("model")
    assert rows.verdict.drop("bounded").tolist() == ["pass", "fail", "error", "error"]
    assert "is damaged" in rows.reason["damaged"]
    assert "is not solved" in rows.reason["unsolved"]


@pytest.mark.slow
def test_it_shows_as_a_table_and_writes_its_files(network, tmp_path):
    assert "<td>=A1</td>" in network._repr_html_()
    assert "misses too often" in " ".join(repr(network).split())
    network.to_html(tmp_path / "new" / "network.html")
    assert "=A1" in (tmp_path / "new" / "network.html").read_text("utf-8")
    network.to_csv(tmp_path / "network.csv")
    assert pd.read_csv(tmp_path / "network.csv").coverage.tolist() == pytest.approx(
        network.table.coverage.tolist(), nan_ok=True, abs=1e-3
    )


@pytest.mark.slow
def test_a_pattern_may_miss_some_models_but_not_all(models, here):
    with pytest.raises(CalibError, match=r"'rch_\*' in params= matches nothing. The names are s_A"):
        check_models(models, params="rch_*", **here)
    table = check_models({name: models[name] for name in ("=A1", "bounded")}, params="*_f", **here).table
    assert table.query("verdict != 'not judged'")[["model", "parameter"]].values.tolist() == [["bounded", "s_f"]]


@pytest.fixture
def slow_twins(monkeypatch, models):
    """Makes Pastas wait before each fit of simulated heads, for as long as the function that it is given says."""

    def slow_down(seconds):
        def slow(model, *args, solve=ps.Model.solve, **keywords):
            is_real = any(one.observations().iloc[9] in model.oseries.series.to_numpy() for one in models.values())
            time.sleep(0 if is_real else seconds())
            return solve(model, *args, **keywords)

        monkeypatch.setattr(ps.Model, "solve", slow)

    return slow_down


@pytest.mark.slow
@pytest.mark.parametrize("route", ["script", "pytest"])
def test_under_a_time_limit_all_real_heads_come_first_and_every_model_gets_runs(
    models, here, slow_twins, project, route
):
    for name in "ab":
        models["right"].to_file(project.path / f"{name}.pas")
    slow_twins(lambda: 0.2)
    if route == "script":
        network = check_models("*.pas", max_time=20, params="s_A", **here)
        assert network.table.coverage.isna().all()
        assert "max_time ran out" in network.table.reason[0]
        checks = json.loads(to_json(RunResult(network.results)))["checks"]
    else:
        flags = ["--calib-max-time=20", "--calib-models-correct", "--calib-models-params=s_A"]
        checks = project.run("--calib-models=*.pas", *flags).checks
    for check in checks:
        assert (check["verdict"], check["held_out"]["verdict"], 0 < check["runs"] < 50) == ("undecided", "pass", True)
        assert check["parameters"][0]["low"] < check["parameters"][0]["estimate"]
    assert len(checks) == 2


@pytest.mark.slow
def test_a_fit_that_hangs_costs_one_failed_fit(project, models, slow_twins):
    models["=A1"].to_file(project.path / "well.pas")
    fits = iter(range(10**6))
    slow_twins(lambda: 1000 * (next(fits) == 2))
    (check,) = project.run("--calib-models=well.pas").checks
    assert check["failed_fits"] == {"over 200 times as long as the quickest fit": 1}


def test_both_routes_agree_on_a_well_in_a_store_with_its_own_solve(project, models, here):
    pytest.importorskip("pastastore")
    from stores import store_of

    model = models["=A1"].copy()
    model.solve(report=False, loss="soft_l1", f_scale=0.02)
    store_of({"a": model, "b": models["right"]}, project.path / "wells")
    solve = {"a": {"loss": "soft_l1", "f_scale": 0.02, "max_nfev": 500}}
    project.pytester.makeconftest(f"def pytest_calib_solve(): return {solve}")
    flags = ["--calib-models-quantities=t95", "--calib-models-params=*_A", "--calib-decide=all", "--calib-csv=all.csv"]
    (check,) = project.run("--calib-models=wells::a", "--calib-models-correct", *flags).checks
    assert ("max_nfev=500" in check["twins"][0]["solve"], check["verdict"]) == (True, "fail")
    network = check_models("wells::a", quantities=["t95"], params="*_A", solve=solve, executor=here["executor"])
    network.to_csv("script.csv")
    assert (project.path / "all.csv").read_bytes() == (project.path / "script.csv").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["calib_baselines", "calib_baselines/stored-models"])
def test_both_routes_share_baselines_also_those_that_go_by_a_name(project, models, here, folder):
    models["=A1"].to_file(project.path / "well.pas")
    flags = ["--calib-models=well.pas", "--calib-models-against=baseline", "--calib-quick"]
    options = {"baseline": folder, "executor": here["executor"], "quick": True}
    project.run(*flags, "--calib-save", "--calib-runs=105").assert_outcomes(passed=1)
    assert check_models("well.pas", **options).results[0].verdict == "pass"
    (stored,) = project.path.glob("calib_baselines/*/*")
    stored.rename(baseline_by_name(project.path / folder, "well"))
    assert check_models("well.pas", **options).results[0].verdict == "pass"
    result = project.run(*flags)
    assert (result.ret, result.report["unused_baselines"]) == (0, [])


@pytest.mark.slow
def test_a_model_that_kills_its_process_fails_alone(models):
    deadly = {"deadly": models["right"], "other": models["=A1"]}
    network = check_models(deadly, quantities={"q": lambda p: os._exit(1) if "noise_alpha" in p else p["s_a"]})
    assert network.models.verdict.tolist() == ["error", "fail"]
    assert "killed the process" in network.models.reason[0]


@pytest.mark.slow
def test_lambdas_work_on_any_executor_and_baselines_have_a_folder(models, tmp_path):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        options = {"executor": executor, "baseline": tmp_path, "quantities": {"q": lambda p: p["s_a"] ** 2}}
        check_models({"a": models["=A1"]}, save=True, runs=110, **options)
        assert check_models({"a": models["=A1"]}, **options).models[["verdict", "runs"]].values.tolist() == [
            ["pass", 101]
        ]


@pytest.mark.long
def test_a_store_gives_the_same_figures_in_pytest_and_from_a_script(project, models):
    pytest.importorskip("pastastore")
    from stores import store_of

    store = store_of({"B 12.1": models["right"], "=A1": models["=A1"]}, project.path / "wells")
    store.to_zip(project.path / "wells.zip", progressbar=False)
    flags = ["--calib-models-tol=0.1", "--calib-models-params=*_A, *_a", "--calib-decide=all", "--calib-csv=all.csv"]
    result = project.run("-n2", "--calib-models=wells.zip", "--calib-models-correct", *flags)
    result.assert_outcomes(passed=1, failed=1)
    check_models(store, tol=0.1, params=["*_A", "*_a"]).to_csv(project.path / "script.csv")
    assert (project.path / "all.csv").read_bytes() == (project.path / "script.csv").read_bytes()
    assert "--calib-models=wells.zip::=A1" in result.text
    assert len(project.run("--calib-models=wells.zip::=A1", "--calib-replay=1").checks) == 1


@pytest.mark.long
def test_a_pass_that_is_not_against_the_target_does_not_read_as_trust(models, here, tmp_path):
    options = here | {"tol": None, "bias": 2}
    for network in (
        check_models(models["=A1"], **options),
        check_models(models["=A1"], baseline=tmp_path, save=True, **options | {"tol": 0.1, "runs": 60}),
    ):
        network.to_html(tmp_path / "page.html")
        assert "a pass does not say that an interval can be trusted" in (tmp_path / "page.html").read_text("utf-8")
        assert "NOT CALIBRATED" in network.table.reason[0]


@pytest.mark.slow
def test_a_quantity_may_miss_a_well_and_is_judged_whichever_parameters_are(models, here):
    source = {name: models[name] for name in ("right", "bounded")}
    table = check_models(source, quantities={"f": lambda p: -p["s_f"]}, params="s_A", runs=3, **here).table
    assert table.query("verdict != 'not judged'").parameter.tolist() == ["s_A", "s_A", "f"]
    mistyped = check_models(source, quantities={"f": lambda p: p["typo"]}, runs=3, **here)
    assert set(mistyped.models.verdict) == {"error"}


def test_a_well_takes_the_keywords_of_its_solve(models, here):
    model = models["=A1"].copy()
    times = model.observations().index
    solve = {"weights": pd.Series(np.where(times < times[len(times) // 2], 0.1, 1), times)}
    model.solve(report=False, **solve)
    if not ps.__version__.startswith("1."):  # Which keeps the weights.
        assert "solve={...}" in check_models({"w": model}, runs=3, **here).models.reason[0]
    assert check_models({"w": model}, solve={"w": solve}, runs=3, **here).models.runs[0] == 3
    with pytest.raises(CalibError, match="'weights', which is no model"):
        check_models({"w": model}, solve=solve)


def test_a_store_in_memory_has_the_baselines_of_its_folder(project, models, here):
    pytest.importorskip("pastastore")
    from stores import store_of

    store = store_of({"a": models["=A1"]}, project.path / "wells")
    wanted = [
        check_models(one, baseline="calib_baselines", **here).results[0].baseline.path for one in (store, "wells")
    ]
    assert wanted[0] == wanted[1]


def test_a_row_of_recharge_says_that_heads_hardly_determine_it(models, here):
    table = check_models(models["bounded"], quantities=["recharge"], correct=False, runs=3, **here).table
    assert "Heads hardly determine this flux" in table.set_index("parameter").reason["recharge"]
