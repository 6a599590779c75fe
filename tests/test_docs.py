"""The docs' examples run. Each starts with a comment that names its file."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from nights import checked, write_night
from pastas_models import EIGHT_YEARS, RAIN, solved

from pytest_coverage_calib import AR1

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [block for page in PAGES for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)]
EXAMPLES = {block.partition("\n")[0].removeprefix("# "): block for block in BLOCKS}


@pytest.fixture
def example(project):
    def write(name):
        (project.path / name).write_text(EXAMPLES[name])
        return name

    return write


@pytest.fixture
def well(project):
    (project.path / "models").mkdir()
    model = solved(noise=AR1(0.05, alpha=10), times=EIGHT_YEARS)
    model.to_file(project.path / "models" / "well.pas")
    return model


def test_every_example_is_run_here():
    assert len(EXAMPLES) == len(BLOCKS)
    assert [name for name in EXAMPLES if f'"{name}"' not in Path(__file__).read_text()] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_readmes_failure_is_real(project, example, monkeypatch):
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    monkeypatch.setenv("COLUMNS", "100")
    result = project.run(example("test_heads.py"))
    result.assert_outcomes(failed=1)
    assert re.sub(r"[-+\d.]+", "#", " ".join(shown.split())) in re.sub(r"[-+\d.]+", "#", result.text)


def test_the_first_checks(project, example):
    project.run(example("test_mean.py"), example("test_line.py"), example("test_own_result.py")).assert_outcomes(
        passed=3
    )
    assert subprocess.check_output([sys.executable, example("study.py")], text=True).startswith("pass")
    assert (project.path / "line.png").stat().st_size > 10_000


def test_the_first_pastas_check_is_the_suites_experiment(project, example):
    """The suite's is run to its verdict, from a wheel; here one replicate of each must agree."""
    suite = "pytest_coverage_calib.suite.test_pastas::test_a_noise_model_restores_the_coverage[0.9]"
    runs = [project.run(*args, "--calib-replay=3") for args in ([example("test_my_model.py")], ["--pyargs", suite])]
    tables = [[line for line in run.outlines if line.startswith(("rain_", "constant_", "noise_"))][:5] for run in runs]
    assert len(tables[0]) == 5
    assert tables[0] == tables[1]


@pytest.mark.slow
def test_saved_on_pastas_1_14_and_compared_on_2(project, example):
    if not (previous := os.environ.get("CALIB_PREVIOUS_PYTHON")):
        pytest.skip("CALIB_PREVIOUS_PYTHON does not name a Python with Pastas 1.14")
    subprocess.run(
        [previous, "-m", "pytest", "-n2", example("test_upgrade.py"), "--calib-save", "--calib-runs=120"], check=True
    )
    result = project.run("-n2", "-v")
    result.assert_outcomes(passed=1)
    assert re.search(r"Versions that differ: .*pastas 1\.14\S* -> 2", result.text)


@pytest.mark.slow
def test_bands_derived_quantities_and_real_heads(project, example, well):
    project.run(example("test_real_heads.py")).assert_outcomes(passed=1)
    assert re.search(r"forecast:4/4 .* t95 ", project.run(example("test_forecast.py"), "--calib-replay=0").text)


@pytest.mark.long
def test_the_forecast_to_its_verdict(project, example, well):
    project.run("-n2", example("test_forecast.py")).assert_outcomes(passed=1)


@pytest.mark.slow
def test_a_pastastore(project, example, well):
    pst = pytest.importorskip("pastastore")
    store = pst.PastaStore(pst.PasConnector("wells", "store"))
    store.add_oseries(well.oseries.series_original, "well")
    store.add_stress(RAIN, "rain", kind="prec")
    store.add_model(well)
    project.run("-n2", example("test_store.py")).assert_outcomes(passed=1)

    assert "s_A" in subprocess.check_output([sys.executable, example("network.py")], text=True)
    assert "simulated records" in (project.path / "network.csv").read_text("utf-8")
    own_files = ["--calib-models=store/wells/oseries/well.pas", "--calib-models=store/wells/models/*"]
    result = project.run("-k", "calib_twin", *own_files)
    result.assert_outcomes(failed=2)
    assert "may be one of a pastastore's series files" in result.text
    assert "holds a model without its series" in result.text


@pytest.mark.slow
def test_an_atlas_of_your_own_and_heads_from_any_model(project, example):
    project.run(example("test_my_atlas.py"), "--calib-against=target").assert_outcomes(passed=2)
    assert re.search(r"well_A .* well_b ", project.run(example("test_pumped.py"), "--calib-replay=0").text)


def test_drift(project, example):
    (project.path / "reports").mkdir()
    for night in range(4):
        write_night(project.path / "reports", night, [checked("a", night, runs=1000, width=0.8 if night > 1 else 1)])
    assert "night2.json" in subprocess.check_output([sys.executable, example("drift.py")], text=True)
    assert all((project.path / f"history.{kind}").stat().st_size > 5000 for kind in ("html", "png"))


def test_any_band_against_real_heads(project, example):
    days = pd.date_range("2015", "2019-12-31", name="date")
    heads = np.random.default_rng(0).normal(size=len(days))
    pd.DataFrame({"head": heads, "low": -1.96, "high": 1.96}, days).to_csv(project.path / "forecast.csv")
    project.run(example("test_band.py")).assert_outcomes(passed=1)


@pytest.mark.slow
def test_the_whole_uncertainty(project, example, well):
    assert "s_A at 50%" in project.run(example("test_whole.py"), "--calib-replay=0").text


@pytest.mark.slow
def test_one_fit_of_a_real_emcee_check(project, example):
    result = project.run(example("test_posterior.py"), "--calib-replay=0")
    assert (result.checks[0]["error"], result.checks[0]["failed_fits"]) == (None, {})
    truth, estimate, stderr = map(float, re.search(r"rain_A (\S+) (\S+) (\S+)", result.text).groups())
    assert estimate == pytest.approx(truth, abs=4 * stderr)


@pytest.mark.long
def test_a_real_emcee_check_for_a_while(project, example):
    (check,) = project.run("-n2", example("test_posterior.py"), "--calib-max-time=120").checks
    assert (check["error"], check["failed_fits"], check["runs"] > 1) == (None, {}, True)
    assert check["verdict"] != "fail"
    assert check["parameters"][0]["chain"]["steps"] == 300


@pytest.mark.slow
def test_what_if_with_fewer_runs(project, example):
    (project.path / "models").mkdir()
    for name, component in (("well", "Linear"), ("nonlinear", "FlexModel")):
        solved(component, AR1(0.02, alpha=3), times=EIGHT_YEARS).to_file(project.path / "models" / f"{name}.pas")
    for name, old, rows in (("design.py", "tol=0.05", 6), ("faults.py", "runs=60", 10)):
        Path(example(name)).write_text(EXAMPLES[name].replace(old, "runs=4"))
        printed = subprocess.check_output([sys.executable, name], text=True)
        assert len(re.findall(" 4 +(undecided|FAIL)", printed)) == rows, printed
    assert " response=" in project.run(example("test_choice.py"), "--calib-replay=0").text


@pytest.mark.slow
def test_an_interval_for_a_report(project, example, well):
    printed = subprocess.check_output([sys.executable, example("report.py")], text=True)
    assert re.search(r"stated_high +low +high.*GLG.*structure is right.*later heads", printed, re.DOTALL)
    replay = project.run(example("test_corrected.py"), "--calib-replay=0")
    assert re.search(r"t95 +[\d.]+", replay.text)


@pytest.mark.slow
def test_a_report_for_a_client_and_a_forecast(project, example, well):
    assert "April 1993 to March 2001" in subprocess.check_output([sys.executable, example("client.py")], text=True)
    assert "On simulated records" in subprocess.check_output([sys.executable, example("figures.py")], text=True)
    subprocess.run([sys.executable, "client.py"], check=True)
    assert "north polder" in (project.path / "report.html").read_text("utf-8")
    assert re.search(
        r"low +high.*2001-12-31",
        subprocess.check_output([sys.executable, example("forecast.py")], text=True),
        re.DOTALL,
    )


@pytest.mark.slow
def test_the_notebook(tmp_path):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [one["data"] for cell in notebook.cells for one in cell.get("outputs", ()) if "data" in one]
    table, corrected, designs = (one["text/html"] for one in shown if "text/html" in one)
    assert "1 failed, 1 passed" in table
    assert "stated_low" in corrected
    assert "Within all limits" in designs
    assert any("image/png" in one for one in shown)
