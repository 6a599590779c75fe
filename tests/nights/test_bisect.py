import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

CHECK = """@coverage_check(tol=0.05)
def test_{}(calib): calib.record({{'a': Estimate(calib.rng.normal(), {})}}, {{'a': 0}})
"""
GOOD, BAD, RAISES = CHECK.format("good", 1), CHECK.format("bad", 0.3), CHECK.format("raises", "1 / 0")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")


@pytest.mark.parametrize(
    ("source", "args", "code"),
    [
        (GOOD, [], 0),
        (GOOD + BAD, [], 1),
        (RAISES + BAD, [], 1),
        (GOOD + BAD, ["-n2", "-x"], 1),
        (GOOD + "@pytest.mark.xfail\n" + BAD, [], 0),
        (GOOD + RAISES, [], 125),
        (GOOD + "@pytest.mark.skip\n" + BAD, [], 125),
        (GOOD + "def test_plain(): assert False", [], 125),
        (GOOD, ["--calib-max-time=1e-9"], 125),
        (GOOD, ["--calib-against=baseline"], 125),
        (GOOD, ["--calib-replay=0"], 125),
        (GOOD, ["-k", "nothing"], 125),
        (GOOD, ["missing.py"], 125),
        (GOOD, ["--calib-save"], 125),
        ("def test_plain(): pass", [], 125),
        ("import nothing_of_that_name\n" + BAD, [], 125),
    ],
)
def test_only_a_verdict_is_good_or_bad(project, source, args, code):
    result = project.write(source).run("--calib-bisect", *args)
    assert result.ret == code
    assert f"--calib-bisect: { ({0: 'good', 1: 'bad', 125: 'skip'}[code]) }, since" in result.text


def test_a_commit_on_which_pytest_cannot_start_is_skipped(project):
    assert project.write(BAD).run("--calib-bisect", "--no-such-flag", fresh=True).ret == 125
    result = project.write("import nothing_of_that_name", "conftest.py").run("--calib-bisect", fresh=True)
    assert (result.ret, "nothing_of_that_name" in result.text) == (125, True)


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *words], capture_output=True, text=True).stdout.strip()


@needs_git
def test_a_report_has_its_time_and_commit(project):
    began, report = datetime.now(UTC), project.write(GOOD).run().report
    assert abs(datetime.fromisoformat(report["time"]) - began).total_seconds() < 60
    assert report["commit"] is None
    for words in (["init"], ["add", "test_it.py"], ["commit", "-m", "first"], ["tag", "-a", "v1", "-m", "v1"]):
        git(*words)
    for source, is_edited in ((GOOD, False), (GOOD + "\n", True)):
        report = project.write(source).run().report
        assert (report["commit"], report["uncommitted_changes"]) == (git("rev-parse", "HEAD"), is_edited)


@needs_git
@pytest.mark.slow
def test_git_finds_the_commit_past_one_that_does_not_import(project):
    git("init")
    project.write("from model import SE\n" + CHECK.format("it", "SE"))
    for number, model in enumerate(["SE = 1"] * 3 + ["SE = ("] + ["SE = 1"] + ["SE = 0.3"] * 3):
        (project.path / "model.py").write_text(model + "\n" * number)
        git("add", "model.py", "test_it.py")
        git("commit", "-m", str(number))
    git("bisect", "start", "HEAD", "HEAD~7")
    said = git("bisect", "run", sys.executable, "-m", "pytest", "--calib-bisect")
    assert ("skip, since" in said, git("log", "-1", "--format=%s", "bisect/bad")) == (True, "5")
