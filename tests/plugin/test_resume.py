"""--calib-resume never answers with results that the check would no longer give."""

import os
import textwrap

import pytest

pytestmark = [pytest.mark.plugin, pytest.mark.slow]
# One replicate in 200 feels the number, so that only knowing what was read can notice it.
CHECK = """
@coverage_check(runs=800)
def test_it(calib, {fixture}):
    number = {number}
    logged(calib, stderr=number if calib.index % {every} == 7 else 1)
"""
REUSED = "Reused: all 800 runs came from the journal."
READ = "float(open('number.txt').read())"


def check(number, before="", fixture="", every=200):
    return textwrap.dedent(before) + CHECK.format(number=number, fixture=fixture, every=every)


def resume(project, *args):
    """What the run says of its journal, and how many replicates it ran."""
    result = project.run("--calib-resume", *args, fresh=True)
    return " ".join(result.report["execution"][-1]["remarks"]), len(project.calls())


@pytest.fixture
def number(project, monkeypatch, tmp_path):
    """Sets it everywhere that a check could get it from."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (project.path / "listed").mkdir()

    def set_to(value):
        (project.path / "number.txt").write_text(value)
        (project.path / "listed" / value).touch()
        (tmp_path / "outside.py").write_text(f"NUMBER = {value}")
        monkeypatch.setenv("NUMBER", value)

    set_to("1.0")
    return set_to


def test_every_kind_of_input_starts_its_own_check_afresh(project, number):
    source = f"""
    @pytest.fixture(scope="session")
    def shared(): return {READ}
    def test_sets_it_up(shared): pass
    """
    cases = {
        "body": (check(READ), "number.txt changed"),
        "rarely": (check(f"{READ} if calib.index == 407 else 1"), "number.txt changed"),
        "numpy": (check("float(np.loadtxt('number.txt'))"), "number.txt changed"),
        "fixture": (check("shared", source, "shared"), "number.txt changed"),
        "variable": (check("float(os.getenv('NUMBER'))"), "the variable NUMBER changed"),
        "folder": (check("float(max(os.listdir('listed')))"), "the folder listed changed"),
    }
    for name, (text, _) in cases.items():
        project.write(text, f"test_{name}.py")
    assert resume(project)[1] == 800 * len(cases)
    assert resume(project)[1] == 3 * len(cases)
    number("1.1")
    said = {entry["id"]: entry["remarks"] for entry in project.run("--calib-resume", fresh=True).report["execution"]}
    assert said == {f"test_{name}.py::test_it": [f"Started afresh: {why}."] for name, (_, why) in cases.items()}


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (check("AT_IMPORT", f"AT_IMPORT = {READ}"), "number.txt changed"),
        (check("AT_IMPORT", "from conftest import AT_IMPORT"), "the variable NUMBER changed"),
        (check("__import__('outside').NUMBER if calib.index > 100 else 1"), "outside.py changed"),
    ],
    ids=["file at import", "variable in conftest", "late module from elsewhere"],
)
def test_what_imports_read_counts(project, number, source, why):
    if "conftest" in source:
        project.pytester.makeconftest("import os\nAT_IMPORT = float(os.environ['NUMBER'])")
    project.write(source)
    assert resume(project) == ("", 800)
    number("1.1")
    remark, calls = resume(project)
    assert (remark.startswith("Started afresh"), why in remark, calls) == (True, True, 800)


def test_what_only_a_helper_read_counts(project, number):
    project.write(check(f"time.sleep(0.002) or ({READ} if helping and calib.index else 1)", fixture="helping"))
    resume(project, "-n2")
    number("1.1")
    assert resume(project) == ("Started afresh: number.txt changed.", 800)


def test_a_file_that_appears_or_changes_during_the_run(project, number):
    (project.path / "number.txt").unlink()
    project.write(check(f"{READ} if os.path.exists('number.txt') else 1"))
    resume(project)
    number("1.1")
    assert resume(project)[0] == "Started afresh: number.txt changed."
    project.write(check(f"(calib.index == 400 and os.system('echo 1.25 > number.txt')) or {READ}"))
    resume(project)
    assert resume(project) == ("Started afresh: number.txt changed.", 800)


def test_what_a_check_makes_itself_or_does_not_read_is_no_input(project, number, monkeypatch):
    source = """
    @pytest.fixture
    def copy(tmp_path, monkeypatch):
        monkeypatch.setenv("OWN", str(tmp_path))
        (tmp_path / "copy").write_text("1")
        return tmp_path / "copy"
    """
    project.write(check("float(copy.read_text()) * bool(os.environ['OWN'])", source, "copy"))
    assert resume(project, "-n2")[0] == ""
    number("1.1")
    assert resume(project) == (REUSED, 3)


@pytest.mark.parametrize(
    ("before", "doubt"),
    [
        (
            "import subprocess, sys\n"
            f'get = cache(lambda: float(subprocess.check_output([sys.executable, "-Sc", "print({READ})"])))',
            "a process was started",
        ),
        (f"get = cache(lambda: {READ})\ndef test_first(): get()", None),
    ],
    ids=["a process", "a cache that another test filled"],
)
def test_where_inputs_cannot_be_seen_enough_replicates_are_repeated(project, number, before, doubt):
    project.write(check("get()", f"from functools import cache\n{before}", every=8))
    resume(project)
    remark, calls = resume(project)
    assert calls == (3 + 90 if doubt else 3)
    assert not doubt or f"{doubt}. So 90 stored runs were repeated" in remark
    assert not doubt or "A change in 1 run in 20 escapes that at most 1 time in 100." in remark
    number("1.1")
    assert "now gives another result" in resume(project)[0]


def test_the_count_may_change_but_not_the_seed_or_an_option(project):
    project.write(check("1")).pytester.makeconftest(
        "def pytest_addoption(parser): parser.getgroup('own').addoption('--noise')"
    )
    assert resume(project) == ("", 800)
    assert resume(project, "--calib-runs=900") == ("Resumed: 800 runs came from the journal.", 103)
    assert resume(project, "--calib-runs=790")[1] == 3
    assert resume(project, "--noise=2") == ("Started afresh: the option --noise changed.", 800)
    assert resume(project, "--calib-seed=1") == ("Started afresh: seed changed from 0 to 1.", 800)


def test_an_installed_package_that_was_edited_or_built_again_counts(project, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    (metadata := site / "theirs-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: theirs\nVersion: 1.0")
    (metadata / "direct_url.json").write_text("{}")
    (metadata / "RECORD").write_text("theirs.py,sha256=a,1")
    (site / "theirs.py").write_text("NUMBER = 1")
    for path in (metadata, site / "theirs.py"):
        os.utime(path, (1e9, 1e9))
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    project.write(check("NUMBER", "from theirs import NUMBER"))
    resume(project)
    (metadata / "RECORD").write_text("theirs.py,sha256=b,1")
    assert "Started afresh: theirs changed from 1.0 (" in resume(project)[0]
    (site / "theirs.py").write_text("NUMBER = 1.1")
    assert "theirs.py too" in resume(project)[0]
