import re
import shutil

import pytest
from pastas_models import TIMES, solved

from pytest_coverage_calib import AR1
from pytest_coverage_calib.studies.well_choice import keywords_for_wells

pytestmark = pytest.mark.pastas


@pytest.fixture
def folder(project):
    (project.path / "models").mkdir()
    too_short_to_refute = solved("Exponential", AR1(0.05, alpha=60), times=TIMES[TIMES < "1998-06"])
    too_short_to_refute.to_file(project.path / "models" / "no noise model.pas")
    return project.path / "models"


@pytest.mark.slow
def test_each_file_is_one_check_and_a_bad_one_fails_alone(project, folder):
    solved("ArNoiseModel", AR1(0.05, alpha=10)).to_file(folder / "right.pas")
    (folder / "damaged.pas").write_text("{")
    result = project.run("--calib-models=models/*.pas", "--calib-models-tol=0.08", "-W", "error")
    result.assert_outcomes(failed=2, passed=1)
    assert [check["verdict"] for check in result.checks] == ["fail", "fail", "pass"]
    assert [check["model"] for check in result.checks][::2] == ["models/damaged.pas", "models/right.pas"]
    assert result.checks[2]["held_out"]["verdict"] == "pass"
    assert "damaged.pas is damaged" in result.text
    assert "has no noise model; add one" in result.text
    assert (
        "pytest '--calib-models=models/no noise model.pas' -k calib_twin --calib-seed 0 --calib-replay" in result.text
    )
    replayed = project.run("--calib-models=models/no noise model.pas", "-k", "calib_twin", "--calib-replay=1")
    assert "Replicate 1 of seed 0" in replayed.text


@pytest.mark.slow
def test_the_ini_twin_adds_models_unless_a_file_is_named(project, folder):
    project.write("def test_plain(): pass").pytester.makeini(
        "[pytest]\ncalib_models = models/*.pas\ntestpaths = test_it.py"
    )
    project.run("-n2").assert_outcomes(passed=1, failed=1)
    project.run("test_it.py").assert_outcomes(passed=1)


@pytest.mark.slow
def test_a_recalibrated_model_is_told_apart_from_one_that_got_worse(project, folder, monkeypatch):
    import pastas

    args = ["--calib-models=models/*.pas", "--calib-models-against=baseline"]
    project.run(*args, "--calib-save", "--calib-runs=105").assert_outcomes(passed=1)
    project.run(*args).assert_outcomes(passed=1)
    solver = pastas.solver.LeastSquares
    with monkeypatch.context() as patch:
        honest = solver.get_covariances
        patch.setattr(solver, "get_covariances", staticmethod(lambda *a, **k: honest(*a, **k) / 2))
        assert "which is 0.707 times the stored" in project.run(*args).text
    solved("Exponential", AR1(0.05, alpha=60), seed=1).to_file(folder / "no noise model.pas")
    result = project.run(*args)
    result.assert_outcomes(failed=1)
    assert "RECALIBRATED" in result.text
    assert "looks worse" not in result.text
    assert result.checks[0]["baseline"]["recalibrated"]


@pytest.mark.slow
def test_a_baseline_tells_of_a_lost_noise_model_and_a_lost_file(project, folder):
    args = ["--calib-models=models/*.pas", "--calib-models-against=baseline"]
    noise, path = AR1(0.05, alpha=60), folder / "no noise model.pas"
    solved("ArNoiseModel", noise).to_file(path)
    project.run(*args, "--calib-save", "--calib-runs=101").assert_outcomes(passed=1)
    solved("Exponential", noise).to_file(path)
    text = project.run(*args).text
    assert re.search(r"no longer has noise_alpha\. Its interval of \w+ is narrower than any in the baseline", text)
    other = shutil.copy(path, folder / "other.pas")
    assert "No test uses" not in project.run(f"--calib-models={other}", args[1]).text
    path.unlink()
    assert "No test uses these baselines" in project.run(*args).text


def test_a_report_of_no_checks_says_so(project):
    assert "No check ran" in project.write("def test_plain(): pass").run().text


def test_the_default_tolerance_is_wider_against_the_target_and_a_replay_keeps_the_flags(project, folder):
    flags = ["--calib-models=models/*.pas", "--calib-models-quantities=t95"]
    (check,) = project.run(*flags).checks
    assert (check["tol"], "--calib-models-quantities=t95" in check["command"]) == (0.05, True)
    assert [keywords_for_wells(given, ()).get("tol") for given in ({"baseline": True}, {"target": 0.99})] == [
        None,
        0.01,
    ]
