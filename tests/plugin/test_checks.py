"""One check as one pytest outcome, without xdist."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

HEALTHY = """
@coverage_check(target=0.95, tol=0.03)
def test_mean(calib):
    x = calib.rng.normal(3.0, 1.0, size=20)
    calib.record({"mu": Estimate(x.mean(), stderr=x.std(ddof=1) / 20**0.5, df=19)}, truth={"mu": 3.0})
"""


def paste(command, cwd):
    """As a user would, in a shell."""
    line = command.replace("pytest", f"{sys.executable} -m pytest", 1)
    return subprocess.run(line, shell=True, cwd=cwd, capture_output=True, text=True, check=False)


def replay_line(result):
    return next(line[line.index("pytest ") :] for line in result.outlines if "--calib-replay" in line)


def test_a_pass_says_what_it_rules_out(project):
    result = project.write(HEALTHY).run("-W", "error", "-v")
    result.assert_outcomes(passed=1)
    assert "against the 95% target" in result.text
    assert "A pass rules out coverage of 89% or less or 99% or more; a bias of 0.5 sd." in result.text
    assert result.report["format"] == 1
    assert 0.92 <= result.checks[0]["parameters"][0]["coverage"] <= 0.98


def test_a_failure_names_the_parameter_and_shows_none_of_our_code(project):
    result = project.write("@coverage_check\ndef test_it(calib): normal(calib, stderr=0.2)").run()
    result.assert_outcomes(failed=1)
    result.stdout.re_match_lines([r"mu: the 95% intervals hold the truth in [\d.]+% of \d+ runs; 92% to 98% is"])
    assert "pytest_coverage_calib" not in result.text


def test_fixtures_are_set_up_once_and_runs_is_exact(project):
    source = """
    @pytest.fixture
    def counted():
        calls = []
        yield calls
        assert calls == list(range(800))

    @coverage_check(runs=800)
    def test_it(calib, counted):
        counted.append(calib.index)
        normal(calib)
    """
    project.write(source).run().assert_outcomes(passed=1)


def test_the_closest_marker_wins(project):
    source = """
    pytestmark = coverage_check(seed=1)
    def test_module(calib): normal(calib)

    @coverage_check(seed=2)
    class TestBase:
        def test_class(self, calib): normal(calib)

    @pytest.mark.coverage_check(seed=3)
    class TestChild(TestBase):
        @pytest.mark.parametrize("case", [0, pytest.param(1, marks=coverage_check(seed=5))])
        @coverage_check(seed=4)
        def test_own(self, calib, case): normal(calib)
    """
    assert [check["seed"] for check in project.write(source).run().checks] == [1, 2, 3, 4, 5]


def test_skip_xfail_selection_last_failed_and_exitfirst(project):
    source = """
    @pytest.mark.skip
    @coverage_check(target=95)
    def test_skipped(calib): pass
    @coverage_check()
    def test_skips_itself(calib): pytest.skip()
    @pytest.mark.xfail(strict=True)
    @coverage_check()
    def test_known(calib): normal(calib, stderr=0.2)
    @coverage_check()
    def test_bad(calib): normal(calib, stderr=0.2)
    @coverage_check()
    def test_good(calib): normal(calib)
    def test_plain(): pass
    """
    project.write(source).run().assert_outcomes(passed=2, failed=1, skipped=2, xfailed=1)
    assert [check["id"] for check in project.run("--lf").checks] == ["test_it.py::test_bad"]
    project.run("-m", "not coverage_check").assert_outcomes(passed=1, deselected=5)
    stopped = project.run("-x")
    assert [check["verdict"] for check in stopped.checks] == ["fail", "fail"]
    assert stopped.report["not_run"]["test_it.py::test_good"] == "stopped before it"


def test_flags_and_ini_settings_override_the_marker(project):
    project.write(HEALTHY).pytester.makeini("[pytest]\ncalib_seed = 4\ncalib_runs = 900\ncalib_alpha = 0.01")
    assert [project.run().checks[0][key] for key in ("seed", "runs", "alpha")] == [4, 900, 0.01]
    assert [project.run("--calib-seed=5", "--calib-runs=950").checks[0][key] for key in ("seed", "runs")] == [5, 950]
    first, second = (project.run("--calib-seed=random") for _ in range(2))
    assert f"--calib-seed {first.checks[0]['seed']}" in first.text
    assert first.checks[0]["seed"] != second.checks[0]["seed"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--calib-seed=soon", "--calib-seed is 'soon', but must be a whole number from 0, or random"),
        ("--calib-runs=0", "from 1 to 10,000,000"),
        ("--calib-replay=-1", "the number of a replicate"),
        ("--calib-max-time=1h", "a number of seconds"),
        ("--calib-models=none/*.pas", "matches no file"),
        ("--calib-models-against=stored", "target or baseline"),
        ("--calib-html=test_it.py/page.html", "--calib-html cannot write"),
        ("--calib-markdown=test_it.py", "would overwrite"),
        ("--calib-markdown=.", "--calib-markdown cannot write"),
    ],
)
def test_a_bad_flag_stops_the_run_before_the_first_fit(project, flag, message):
    result = project.write("@coverage_check\ndef test_it(calib): logged(calib)").run(flag)
    assert (result.ret, project.calls()) == (pytest.ExitCode.USAGE_ERROR, [])
    assert message in result.text


def test_a_test_with_a_long_id_can_be_selected(project):
    project.write("@pytest.mark.parametrize('case', [0], ids=['x' * 300])\ndef test_it(case): pass")
    project.run(f"test_it.py::test_it[{'x' * 300}]").assert_outcomes(passed=1)


def test_a_link_that_leads_nowhere_fails_as_a_model(project, dangling_link):
    dangling_link(project.path / "gone.pas")
    result = project.run("--calib-models=*.pas")
    result.assert_outcomes(failed=1)
    assert "gone.pas cannot be read" in result.text


def test_a_baseline_with_a_merge_conflict_fails_its_check_alone_and_can_be_saved_again(project):
    project.write("@coverage_check(baseline=True)\ndef test_it(calib): normal(calib)\ndef test_plain(): pass")
    project.run("--calib-save")
    (path,) = project.path.glob("calib_baselines/*/*")
    path.write_text(f"<<<<<<< HEAD\n{path.read_text()}=======\n>>>>>>> theirs\n")
    result = project.run()
    result.assert_outcomes(passed=1, failed=1)
    assert "has merge-conflict markers" in result.text
    project.run("--calib-save").assert_outcomes(passed=2)


def test_too_few_runs_are_refused_or_undecided(project):
    project.write("@coverage_check\ndef test_it(calib): logged(calib, names='abcdefgh')")
    assert "10 runs could never pass this check: the least that could is 95" in project.run("--calib-runs=10").text
    assert not project.calls()
    result = project.run("--calib-runs=95")
    result.assert_outcomes(failed=1)
    assert result.checks[0]["verdict"] == "undecided"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def test_it(calib): pass", "has no @coverage_check marker"),
        ("def test_it(synthetic): synthetic.noise(White(1), [0])", "outside a replicate"),
        ("@coverage_check(0.95)\ndef test_it(calib): normal(calib)", "Write target=0.95"),
        ("@pytest.mark.coverage_check(target=95)\ndef test_it(calib): normal(calib)", "target=95 cannot be used"),
        ("@coverage_check(taget=0.9)\ndef test_it(): pass", "Did you mean target="),
        ("@coverage_check\ndef test_it(): pass", "recorded nothing"),
        ("@coverage_check\nasync def test_it(calib): normal(calib)", "returned a coroutine"),
        (
            "@pytest.fixture\ndef x(calib): return calib.rng.normal()\n@coverage_check\ndef test_it(x): pass",
            "outside a replicate",
        ),
        (
            "@coverage_check\ndef test_it(calib):\n if calib.index == 5: pytest.skip()\n normal(calib)",
            "called in replicate 5",
        ),
        (
            "import unittest\n@coverage_check\nclass TestIt(unittest.TestCase):\n def test_it(self): pass",
            "such as unittest",
        ),
        (
            "@pytest.fixture\ndef x():\n yield\n 1 / 0\n@coverage_check\ndef test_it(calib, x): normal(calib)",
            "ZeroDivisionError",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:coroutine")
def test_a_mistake_is_never_a_pass(project, source, message):
    result = project.write(source).run()
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert message in result.text
    assert all(check["verdict"] == "fail" for check in result.checks)


def test_an_exception_shows_its_own_traceback_and_only_its_own_output(project):
    source = """
    import logging
    @coverage_check(tolerate=KeyError)
    def test_it(calib):
        print("printed in", calib.index)
        logging.warning("logged in %s", calib.index)
        assert calib.index != 17
        normal(calib)
    """
    result = project.write(source).run()
    result.stdout.fnmatch_lines([">*assert calib.index != 17", "*In replicate 17*--calib-replay 17"])
    assert result.text.count("printed in 1") == result.text.count("logged in 1") == 1


def test_a_warning_is_an_error_when_the_user_says_so(project):
    project.write("@coverage_check\ndef test_it(calib):\n warnings.warn('odd')\n normal(calib)")
    project.run("-W", "error").assert_outcomes(failed=1)
    assert "runs: UserWarning: odd" in project.run("-v").text


def test_the_replay_command_works_when_pasted_and_gives_that_replicate(project, monkeypatch):
    source = """
    class TestIt:
        @pytest.mark.parametrize("case", ["it's $HOME `x` é::*"])
        @coverage_check(seed=3)
        def test_it(self, calib, case):
            with open(os.environ["CALLS"], "a") as log:
                print(calib.index, calib.rng.integers(10**9), file=log)
            normal(calib, stderr=0.2)
    """
    project.write(source, "sub folder/test_it.py").pytester.makeini("[pytest]")
    (project.path / "elsewhere").mkdir()
    monkeypatch.chdir(project.path / "elsewhere")
    command, calls = replay_line(project.run("../sub folder")), project.calls()
    replayed = paste(command, project.path / "elsewhere")
    assert "1 failed" in replayed.stdout
    assert "never a pass" in replayed.stdout
    assert project.calls() == [calls[int(command.split()[-1])]]


def test_the_replay_command_works_under_pyargs(project, monkeypatch):
    project.write("@coverage_check\ndef test_it(calib): normal(calib, stderr=0.2)", "site/theirs/test_it.py")
    (project.path / "site/theirs/__init__.py").touch()
    (project.path / "empty").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"), prepend=os.pathsep)
    command = paste("pytest --pyargs theirs", project.path / "empty").stdout.partition("truth:  ")[2].splitlines()[0]
    assert command.startswith("pytest --pyargs theirs.test_it::test_it")
    assert "never a pass" in paste(command, project.path / "empty").stdout


def test_the_debugger_opens_in_the_replayed_body(project):
    project.write("@coverage_check\ndef test_it(calib):\n secret = 1000 + calib.index\n normal(calib)")
    command = [sys.executable, "-m", "pytest", "--calib-replay=7", "--pdb"]
    assert "1007" in subprocess.run(command, input="p secret\nc\n", capture_output=True, text=True, check=False).stdout


@pytest.mark.parametrize(
    ("source", "absent", "args"),
    [
        ("def test_it(): pass", {"numpy", "scipy", "pandas", "pastas", "matplotlib"}, []),
        ("def test_it(): pass", {"numpy", "scipy", "pandas", "pastas", "matplotlib"}, ["-n", "1"]),
        (HEALTHY, {"pandas", "pastas", "matplotlib", "scipy.stats"}, []),
    ],
)
def test_nothing_is_imported_or_printed_needlessly(project, source, absent, args):
    (project.path / "test_it.py").write_text(f"from pytest_coverage_calib import Estimate, coverage_check\n{source}")
    hook = "def pytest_unconfigure():\n open('modules', 'a').write(' '.join(sys.modules) + ' ')"
    project.pytester.makeconftest(f"import sys\n{hook}")
    result = project.pytester.runpytest_subprocess("-q", *args)
    result.assert_outcomes(passed=1)
    assert not absent & set((project.path / "modules").read_text().split())
    assert ("calib" in result.stdout.str()) == ("numpy" not in absent)


def test_junit_has_the_figures(project):
    result = project.write(HEALTHY).run("--junitxml=junit.xml")
    found = {p.get("name"): p.get("value") for p in ElementTree.parse(project.path / "junit.xml").iter("property")}
    assert found["calib.verdict"] == "pass"
    assert json.loads(found["calib.coverage.mu"]) == result.checks[0]["parameters"][0]["coverage"]
