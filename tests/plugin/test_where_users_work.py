"""Windows' shells and drives, editors, TOML, doctests and new Pythons."""

import os
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from estimators import normal

from pytest_coverage_calib import run_study
from pytest_coverage_calib.engine.recording import alarms
from pytest_coverage_calib.engine.storage.files import relative
from pytest_coverage_calib.plugin.shell import join_for_windows, shell_join

pytestmark = pytest.mark.platform
CHECK = "@coverage_check()\ndef test_it(calib): normal(calib)"
AWKWARD = ["t.py::test_it[<lambda>0]", "--calib-models=R&D/well.pas", "B27D0001(1).pas", "a b\\", "a,b;@c^d"]


def test_windows_commands_quote_what_either_shell_would_act_on():
    assert join_for_windows(["pytest", "a/b.py::c", *AWKWARD[:3], "t.py::test_it[$5%]"]) == (
        'pytest a/b.py::c "t.py::test_it[<lambda>0]" "--calib-models=R&D/well.pas" "B27D0001(1).pas" t.py::test_it'
    )


def test_a_command_survives_this_systems_shell(tmp_path):
    (tmp_path / "show.py").write_text("import sys; print(sys.argv[1:])")
    command = shell_join([sys.executable, "show.py", *AWKWARD])
    assert subprocess.check_output(command, shell=True, cwd=tmp_path, text=True).strip() == repr(AWKWARD)


@pytest.mark.skipif(os.name != "nt", reason="only Windows has drives")
def test_the_case_of_a_drive_does_not_matter():
    assert relative(Path("c:/project/models/a.pas"), Path("C:/project")) == "models/a.pas"


@pytest.mark.parametrize("args", [[], ["-n2"]])
def test_an_editor_selects_tests_and_models_by_their_ids(project, args):
    (project.path / "models").mkdir()
    for name in "ab":
        (project.path / "models" / f"{name}.pas").write_text("{")
    project.write(f"{CHECK}\ndef test_other(): pass").pytester.makeini("[pytest]\ncalib_models = models/*.pas")
    result = project.run("test_it.py::test_it", "models/a.pas::calib_twin", *args)
    assert [check["id"] for check in result.checks] == ["test_it.py::test_it", "models/a.pas::calib_twin"]
    if not args:
        project.run(f"{project.path / 'models' / 'b.pas'}::calib_twin").assert_outcomes(failed=1)
        for words in (["models/a.pas", "--calib-models=models/b.pas"], ["test_it.py::test_other", "models"]):
            assert len(project.run(*words).checks) == 2
        assert "has no model 'c'" in project.run("models/a.pas::calib_twin[c]").text
        assert len(project.run("--calib-models='models/*.pas'", "-k", "calib_twin").checks) == 2


def test_toml_numbers_and_lists_are_read(project):
    settings = '[tool.pytest]\ncalib_seed = 3\ncalib_beta = 0.05\ncalib_models_quantities = ["GLG", "t95"]'
    project.write(CHECK).pytester.makepyprojecttoml(settings)
    assert [project.run().checks[0][key] for key in ("seed", "beta")] == [3, 0.05]


def test_a_doctest_beside_checks_is_a_doctest(project):
    project.write('pytestmark = coverage_check()\ndef test_it(calib): normal(calib)\ndef f():\n    ">>> 1\\n1"')
    result = project.run("--doctest-modules")
    result.assert_outcomes(passed=2)
    assert (len(result.checks), result.report["not_run"]) == (1, {})


def test_an_annotation_may_exist_only_for_the_type_checker(project):
    project.write("@coverage_check()\ndef test_it(calib: Calib) -> None: normal(calib)").run().assert_outcomes(passed=1)


def test_junit_has_one_case_for_a_check_whose_worker_died(project):
    source = """
    @coverage_check(share=False)
    def test_it(calib):
        if calib.rng.random() < 0.05 and not os.path.exists("died"):
            open("died", "w").close()
            os._exit(1)
        normal(calib)
    """
    result = project.write(source).run("-n1", "--junitxml=junit.xml")
    assert (result.checks[0]["verdict"], (project.path / "died").exists()) == ("pass", True)
    assert [case.get("name") for case in ElementTree.parse(project.path / "junit.xml").iter("testcase")] == ["test_it"]


@pytest.mark.parametrize("way", ["asleep", "busy"])
def test_a_timeout_ends_a_hung_fit(way):
    def body(calib, synthetic):
        hangs = calib.index == 2
        while hangs:
            time.sleep(1000 * (way == "asleep"))
        normal(calib)

    assert run_study(body, runs=5, timeout=1, max_time=200).result.failed_fits == {"over the timeout of 1 s": 1}


def test_without_a_timer_signal_alarms_nest():
    with pytest.raises(KeyError), alarms._by_thread(0.3, KeyError):
        with pytest.raises(alarms.TimedOut), alarms._by_thread(0.01, alarms.TimedOut):
            while True:
                pass
        with alarms._by_thread(100, alarms.TimedOut):
            while True:
                pass
