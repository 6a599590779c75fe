"""--calib-resume and --calib-quick, in pytest."""

import os
import shutil
import time

import pytest

from pytest_coverage_calib.engine.storage import tidying

# Not `logged`, which reads calib.index and so never stops early.
CHECK = """
import helper_{name}
TOL = 0.03

@coverage_check(tol=TOL)
def test_{name}(calib):
    with open(os.environ["CALLS"], "a") as log:
        log.write("{number} 0\\n")
    normal(calib, stderr=helper_{name}.STDERR * float(open("{name}.txt").read()))

def test_plain():
    assert 1
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def two(project, monkeypatch):
    """Runs two checks, and gives the run and the fits of each."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project.pytester.makeini("[pytest]\nmarkers = one")
    for number, name in enumerate("ab"):
        project.write(CHECK.format(name=name, number=number), f"test_{name}.py")
        (project.path / f"helper_{name}.py").write_text("STDERR = 1")
        (project.path / f"{name}.txt").write_text("1")

    def run(*args):
        result = project.run("--calib-resume", *args, fresh=True)
        calls = [number for number, _ in project.calls()]
        return result, calls.count(0), calls.count(1)

    return run


@pytest.mark.platform
def test_any_edit_that_changes_no_figure_costs_only_the_replays(project, two, tmp_path, monkeypatch):
    first, *_ = two()
    assert "Checks: 2 run afresh." in first.text
    edit(project.path / "test_a.py", "normal(calib,", "normal(calib, shift=0.0,")
    edit(project.path / "helper_a.py", "1", "1.0")
    edit(project.path / "b.txt", "1", "1.01")
    monkeypatch.chdir(shutil.copytree(project.path, tmp_path / "elsewhere"))
    second, a, b = two()
    assert 90 < a == second.report["execution"][0]["replayed"] < second.checks[0]["runs"]
    assert second.checks[1]["runs"] <= b < 1.05 * second.checks[1]["runs"]
    assert second.checks[0] == first.checks[0]
    assert "%; reused PASS" in second.text
    assert "Started afresh: replicate 0 now gives another result" in second.text
    assert "Checks: 1 reused, 1 run afresh." in second.text


def test_every_report_marks_a_quick_pass_and_says_what_it_can_miss(project, two):
    edit(project.path / "test_b.py", "tol=TOL", "baseline=True")
    two("--calib-save")
    reports = {"--calib-html": "a.html", "--calib-markdown": "a.md", "--calib-csv": "a.csv", "--junitxml": "a.xml"}
    result, a, b = two("--calib-quick", *(f"{flag}={path}" for flag, path in reports.items()))
    assert (result.ret, a, b, [check["quick"] for check in result.checks]) == (0, 8, 8, [True, True])
    assert "QUICK PASS test_a.py" in result.text
    for text in (result.text, str(result.checks), *((project.path / path).read_text() for path in reports.values())):
        assert "a change to fewer than about half of the fits" in text
    assert project.run("test_b.py", "--calib-quick", "-p", "no:cacheprovider").checks[0]["quick"]


def test_a_comparison_with_a_baseline_reads_the_baseline_again(project, two):
    edit(project.path / "test_a.py", "tol=TOL", "baseline=True")
    two("test_a.py", "--calib-save")
    edit(project.path / "helper_a.py", "1", "2")
    project.run("test_a.py", "--calib-save", "--calib-journal=other", fresh=True)
    edit(project.path / "helper_a.py", "2", "1")
    assert two("test_a.py", "--calib-quick")[0].checks[0]["verdict"] == "fail"


@pytest.mark.parametrize("args", [[], ["--calib-resume"]])
def test_other_tests_find_python_as_it_is_without_the_plugin(project, args):
    source = """
    import pickle, posixpath, sys
    from pathlib import Path
    from unittest import mock

    @coverage_check()
    def test_check(calib): normal(calib)

    def test_nothing_is_replaced():
        assert type(os.environ) is os._Environ
        assert not any(hasattr(one, "__wrapped__") for one in (os.path.exists, os.path.getsize, Path.exists))
        assert pickle.loads(pickle.dumps(os.path.getsize)) is os.path.getsize

    def test_a_mock_sees_only_its_own_calls():
        with mock.patch("os.stat") as stat, open(__file__):
            os.stat(__file__)
        stat.assert_called_once()
    """
    project.write(source).run(*args, fresh=True).assert_outcomes(passed=3)


def test_old_journals_go_and_nothing_else(tmp_path):
    folders = [tmp_path / (letter * 16) for letter in "abcdef"]
    for folder, days in zip(folders, [40, 40, 40, 3, 2, 1], strict=True):
        folder.mkdir()
        (folder / ("notes.txt" if folder is folders[1] else "1.done")).touch()
        os.utime(folder, (time.time() - days * 86_400,) * 2)
    tidying.remove_unused(tmp_path, {folders[0]}, most_checks=2)
    assert sorted(path.parent.name[0] for path in tmp_path.glob("*/*.*")) == list("abef")
