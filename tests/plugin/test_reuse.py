"""With --calib-resume, a change costs only the checks that it touches."""

import os
import shutil
import time

import pytest

from pytest_coverage_calib.engine.storage import tidying

pytestmark = pytest.mark.plugin
SPOT_CHECK = 3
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
def test_edits_to_anything_else_cost_only_the_spot_check(project, two):
    first, *_ = two()
    assert "Checks: 2 run afresh." in first.text
    (project.path / "script.py").write_text("print(1)")
    edit(project.path / "tox.ini", "one", "two")
    edit(project.path / "test_a.py", "assert 1", "import math; assert math.pi  # Another test")
    edit(project.path / "test_b.py", "normal(calib,", "normal(calib, shift=0.0,")
    edit(project.path / "helper_b.py", "1", "1.0")
    edit(project.path / "b.txt", "1", "1.00")
    project.write("import subprocess, sys\ndef test_0(): subprocess.run([sys.executable, '-V'])", "test_0.py")
    for path in project.path.glob("*.*"):
        os.utime(path, (1e9, 1e9))
    second, a, b = two()
    assert a == SPOT_CHECK < second.checks[1]["runs"] <= b
    assert second.checks == first.checks
    assert [entry["reused"] for entry in second.report["execution"]] == [first.checks[0]["runs"], 0]
    assert "%; reused PASS" in second.text
    assert "Started afresh: test_b.py changed. Checks: 1 reused, 1 run afresh." in second.text
    assert two("-n2")[1:] == (SPOT_CHECK, SPOT_CHECK)


@pytest.mark.platform
def test_a_checkout_in_another_folder_reuses_all(project, two, tmp_path, monkeypatch):
    two()
    monkeypatch.chdir(shutil.copytree(project.path, tmp_path / "elsewhere"))
    assert two()[1:] == (SPOT_CHECK, SPOT_CHECK)


@pytest.mark.slow
def test_other_limits_judge_again_and_run_only_what_is_missing(project, two):
    stored = two("test_a.py")[0].checks[0]["runs"]
    for old, new in [
        ("TOL = 0.03", "TOL = 0.04"),
        ("tol=TOL", "tol=TOL, expect={'mu': (0.5, 0.8)}"),
        ("expect={'mu': (0.5, 0.8)}", "bias=Bias(abs=0.5), runs=1500"),
    ]:
        edit(project.path / "test_a.py", old, new)
        again, fits, _ = two("test_a.py")
        assert fits <= SPOT_CHECK + max(again.checks[0]["runs"] - stored, 0)
        assert again.checks == project.run("test_a.py", "--calib-journal=other").checks
        project.calls()


def test_a_comparison_with_a_baseline_is_reused_but_the_baseline_is_read_again(project, two):
    edit(project.path / "test_a.py", "tol=TOL", "baseline=True")
    two("test_a.py", "--calib-save")
    assert two("test_a.py")[1] == SPOT_CHECK
    edit(project.path / "helper_a.py", "1", "2")
    project.run("test_a.py", "--calib-save", "--calib-journal=other", fresh=True)
    edit(project.path / "helper_a.py", "2", "1")
    project.calls()
    result, fits, _ = two("test_a.py")
    assert (result.checks[0]["verdict"], fits) == ("fail", SPOT_CHECK)


@pytest.mark.slow
def test_a_module_that_acts_on_import_costs_the_larger_spot_check_once(project, two):
    project.write("import helper_a\nhelper_a.UNUSED = 1\ndef test_c(): pass", "test_c.py")
    two()
    edit(project.path / "test_c.py", "pass", "assert 1")
    assert two()[1] == SPOT_CHECK
    edit(project.path / "test_c.py", "= 1", "= 2")
    result, fits, _ = two()
    assert (fits, "test_c.py changed, which acts when it is imported" in result.text) == (SPOT_CHECK + 90, True)
    assert two()[1] == SPOT_CHECK


def test_a_file_that_another_test_wrote_is_an_input(project, two):
    project.write("def test_0():\n    with open('a.txt', 'w') as file: file.write('1')", "test_0.py")
    two()
    edit(project.path / "test_0.py", "'1'", "'1.001'")
    assert "Started afresh: a.txt changed." in two()[0].text


def test_a_case_depends_on_its_own_values(project, two):
    cases = "@pytest.mark.parametrize('x', [[1], [2]])\n@coverage_check(tol=TOL)\ndef test_a(calib, x)"
    edit(project.path / "test_a.py", "@coverage_check(tol=TOL)\ndef test_a(calib)", cases)
    two("test_a.py")
    edit(project.path / "test_a.py", "[2]]", "[3], [4]]")
    result, *_ = two("test_a.py")
    assert "Started afresh: the value of x changed." in result.text
    assert "Checks: 1 reused, 2 run afresh." in result.text


@pytest.mark.parametrize(
    ("file", "source", "why"),
    [
        ("early.py", "", "early.py was imported before the plugin began to watch"),
        ("conftest.py", "def pytest_configure_node(node): pass", "passes values from another process"),
    ],
)
def test_what_is_read_out_of_sight_gets_the_larger_spot_check(project, two, monkeypatch, file, source, why):
    (project.path / file).write_text(source)
    args = ["test_a.py", *(["-p", "early"] if file == "early.py" else [])]
    two(*args)
    result, fits, _ = two(*args)
    assert (fits, why in result.text) == (SPOT_CHECK + 90, True)


def test_a_package_that_is_never_imported_is_no_input(project, two, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"), prepend=os.pathsep)
    (metadata := tmp_path / "site-packages" / "linter-1.dist-info").mkdir(parents=True)
    (metadata / "RECORD").write_text("linter/__init__.py,sha256=a,1")
    (metadata / "METADATA").write_text("Name: linter")
    two()
    metadata.rename(metadata.with_name("linter-2.dist-info"))
    assert two()[1:] == (SPOT_CHECK, SPOT_CHECK)


def test_old_journals_go_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(tidying, "KEPT_CHECKS", 2)
    folders = [tmp_path / (letter * 16) for letter in "abcdef"]
    for folder, days in zip(folders, [40, 40, 40, 3, 2, 1], strict=True):
        folder.mkdir()
        (folder / ("notes.txt" if folder is folders[1] else "1.done")).touch()
        os.utime(folder, (time.time() - days * 86_400,) * 2)
    tidying.remove_unused(tmp_path, {folders[0]})
    assert sorted(path.parent.name[0] for path in tmp_path.glob("*/*.*")) == list("abef")
