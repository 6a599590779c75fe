"""Crashes, interrupts, journals and other machines, with real processes."""

import json
import os
import random
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest
from estimators import normal
from remote import remote_workers

from pytest_coverage_calib import run_study

KILL = 9  # SIGKILL, also in the tests' own sources. Windows lacks the name, but the number ends a process there too.
needs_signals = pytest.mark.skipif(os.name == "nt", reason="Windows cannot send a signal that a process can handle")
LONG = "@coverage_check(runs={runs})\ndef test_it(calib): logged(calib, os.stat('pace').st_size / 1000, names='ab')"


@pytest.fixture
def pace(project):
    """Sets the milliseconds that a replicate takes."""

    def set_to(milliseconds):
        (project.path / "pace").write_bytes(b" " * milliseconds)

    set_to(0)
    return set_to


def start(*args):
    command = [sys.executable, "-m", "pytest", "--calib-json=report.json", *args]
    # A job that a shell started in the background ignores Ctrl-C, and so would its children.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return psutil.Popen(command, **output, start_new_session=True, preexec_fn=None if os.name == "nt" else hear_ctrl_c)


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def peek(project):
    log = project.path / "calls"
    return [tuple(map(int, line.split())) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def is_gone(process_id):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    return True


def remarks(result):
    return " ".join(result.report["execution"][0]["remarks"])


@pytest.mark.parametrize("round_", [*range(4), *(pytest.param(n, marks=pytest.mark.long) for n in range(4, 8))])
@pytest.mark.slow
def test_a_kill_at_a_random_moment_loses_nothing(project, pace, round_):
    victim = ["helper", "owner", "everything", "controller"][round_ % 4]
    project.write(LONG.format(runs=800).replace("calib): ", "calib, owner): ") + OWNER)
    undisturbed = project.run("-p", "no:cacheprovider").checks
    project.calls()
    pace(5)
    run, moment = start("-n2", "--calib-resume"), random.Random(round_).randrange(20, 600)
    wait_for(lambda: len(calls := peek(project)) > moment and len(dict(calls)) == 2)
    workers, owner = set(dict(peek(project))), int((project.path / "owner").read_text())
    if victim == "everything":
        for process in (run.pid, *workers):
            with suppress(OSError):  # A worker may have ended with its controller.
                os.kill(process, KILL)
    else:
        os.kill({"owner": owner, "helper": (workers - {owner}).pop(), "controller": run.pid}[victim], KILL)
    output = run.communicate(timeout=120)[0]
    assert abs(run.returncode) == (0 if victim in ("helper", "owner") else KILL), output
    wait_for(lambda: all(map(is_gone, dict(peek(project)))))
    pace(0)
    assert project.run("--calib-resume", fresh=True).checks == undisturbed
    # The rest are replays: after the owner's death, and in the last run.
    assert len(project.calls()) <= 800 + 400


OWNER = """
@pytest.fixture
def owner(helping):
    if not helping:
        open("owner", "w").write(str(os.getpid()))
"""


@pytest.mark.slow
def test_a_replicate_that_kills_the_interpreter_is_named(project):
    source = """
    @coverage_check(runs=800)
    def test_it(calib):
        if calib.index == 417:
            os.kill(os.getpid(), 9)
        logged(calib, 0.001)
    def test_other(): pass
    """
    result = project.write(source).run("-n2")
    result.assert_outcomes(failed=1, passed=1)
    assert "Replicate 417 killed the interpreter twice" in result.text
    assert "--calib-replay 417" in result.text


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["load", "worksteal"])
def test_the_owner_may_die_while_a_dead_helpers_replacement_is_collecting(project, scheduler):
    source = """
    worker = os.environ["PYTEST_XDIST_WORKER"]
    open(worker, "w").close()
    if worker == "gw2":
        time.sleep(0.3)
        os.kill(int(open("owner").read()), 9)
        while not os.path.exists("gw3"):
            time.sleep(0.01)
    if worker == "gw3":
        time.sleep(1)

    @coverage_check(runs=800)
    def test_it(calib, owner, helping):
        if worker in ("gw0", "gw1") and calib.index > 0:
            os.kill(os.getpid(), 9) if helping else time.sleep(100)
        normal(calib)
    """
    result = project.write(textwrap.dedent(source) + OWNER).run("-n2", f"--dist={scheduler}")
    assert result.ret == 0
    assert [(check["verdict"], check["runs"]) for check in result.checks] == [("pass", 800)]


@pytest.mark.parametrize("args", [["--max-worker-restart=0"], ["--dist=loadscope", "--max-worker-restart=1"]])
def test_a_dead_owner_that_cannot_be_replaced_is_a_failure(project, args):
    project.write("@coverage_check(share=False)\ndef test_it(calib): os.kill(os.getpid(), 9)")
    result = project.run("-n2", *args)
    assert result.ret != 0
    assert [check["verdict"] for check in result.checks] == ["fail"]


@needs_signals
@pytest.mark.parametrize(
    ("workers", "send"), [("-n0", "killpg"), ("-n2", "killpg"), ("-n2", "kill")], ids=["serial", "all", "controller"]
)
@pytest.mark.slow
def test_ctrl_c_reports_the_figures_so_far_and_a_random_seed_is_resumed_once(project, pace, workers, send):
    project.write(LONG.format(runs=800))
    pace(20)
    run = start(workers, "--calib-seed=random", "--calib-markdown=summary.md", "--calib-html=page.html")
    wait_for(lambda: len(peek(project)) > 100)
    getattr(os, send)(run.pid, signal.SIGINT)
    output = run.communicate(timeout=60)[0]
    assert run.returncode == pytest.ExitCode.INTERRUPTED, output
    assert "Continue with:" in output
    assert "UNDECIDED" in (project.path / "summary.md").read_text()
    assert "<figure>" in (project.path / "page.html").read_text("utf-8")
    (check,) = json.loads((project.path / "report.json").read_text())["checks"]
    assert (check["verdict"], check["unfinished"]) == ("undecided", "the run was interrupted")
    same = run_study(lambda calib, _: normal(calib, "ab"), runs=check["runs"], seed=check["seed"]).summary
    assert [[one["coverage"], one["bias"]] for one in check["parameters"]] == same[["coverage", "bias"]].values.tolist()
    wait_for(lambda: all(map(is_gone, dict(peek(project)))))
    pace(0)
    resumed, next_night = (project.run("--calib-seed=random", "--calib-resume") for _ in range(2))
    assert f"--calib-seed {resumed.checks[0]['seed']}\n" in output
    assert "Resumed" in remarks(resumed)
    assert next_night.checks[0]["seed"] != resumed.checks[0]["seed"]


@pytest.mark.slow
def test_max_time_stops_in_good_order_and_its_command_continues(project, pace):
    project.write(LONG.format(runs=2000) + "\n@coverage_check\ndef test_later(calib): normal(calib)")
    pace(20)
    result = project.run("-n2", "--dist=loadfile", "--calib-max-time=8", "--calib-progress=1")
    result.assert_outcomes(failed=2)
    assert [check["verdict"] for check in result.checks] == ["undecided"] * 2
    result.stdout.re_match_lines([r"calib: test_it.py::test_it: \d+ of 2000 runs, worst \w [\d.]+%, \d+:\d\d left"])
    done = len({index for _, index in project.calls()})
    assert result.checks[0]["runs"] == done
    pace(0)
    command = next(line for line in result.outlines if line.startswith("Continue with:")).partition("  ")[2]
    assert subprocess.run(f"{sys.executable} -m {command}", shell=True, check=False).returncode == 0
    assert len(project.calls()) <= 2000 - done + 50


@pytest.mark.slow
@pytest.mark.parametrize("hang", ["time.sleep(1000)", "sum(range(10**15))"], ids=["asleep", "compiled"])
def test_a_fit_that_hangs_ends_soon_after_max_time(project, hang):
    source = f"""
    @coverage_check(runs=800, tolerate=Exception)
    def test_it(calib):
        if calib.index == 30:
            {hang}
        normal(calib)
    """
    result = project.write(source).run("-n2", "--calib-max-time=4")
    result.assert_outcomes(failed=1)
    assert "--calib-max-time ran out" in result.text
    assert result.checks[0]["verdict"] != "pass"


@pytest.mark.slow
def test_two_runs_in_one_folder_do_not_damage_each_other(project, pace):
    expected = project.write(LONG.format(runs=800)).run("-p", "no:cacheprovider").checks
    pace(3)
    runs = [start("--calib-resume") for _ in range(2)]
    assert ["1 passed" in run.communicate(timeout=120)[0] for run in runs] == [True, True]
    project.calls()
    assert project.run("--calib-resume", fresh=True).checks == expected
    assert 90 <= len(project.calls()) <= 230


@pytest.mark.parametrize("fault", ["unwritable", "full"])
def test_a_full_disk_or_an_unwritable_folder_still_gives_the_verdict(project, fault):
    project.write("@coverage_check(runs=5000)\ndef test_it(calib): normal(calib)")
    if fault == "full":
        pytest.importorskip("resource")
        limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
        project.pytester.makeconftest(f"import sys\nsys.dont_write_bytecode = True\n{limit}")
    result = project.run(fresh=True) if fault == "full" else project.run("--calib-journal=test_it.py/journals")
    result.assert_outcomes(passed=1)
    assert "cannot be written" in result.text
    assert "choose another folder with --calib-journal" in result.text


@needs_signals
@pytest.mark.parametrize("args", [[], ["-n2"]])
def test_sigterm_writes_the_reports_as_ctrl_c_does(project, pace, args):
    project.write(LONG.format(runs=5000))
    pace(5)
    process = start(*args)
    wait_for(lambda: (project.path / "calls").exists() and len((project.path / "calls").read_bytes()) > 500)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    (check,) = json.loads((project.path / "report.json").read_text())["checks"]
    assert (check["verdict"], check["parameters"][0]["coverage"] > 0.5) == ("undecided", True)


def test_a_terminal_gets_live_lines_that_are_erased(project, monkeypatch, pace):
    pty = pytest.importorskip("pty")
    project.write(LONG.format(runs=800))
    pace(3)
    monkeypatch.setenv("TERM", "xterm")
    reader, terminal = pty.openpty()
    with subprocess.Popen([sys.executable, "-m", "pytest"], stdout=terminal):
        os.close(terminal)
        output = b""
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                output += chunk
    os.close(reader)
    assert b"of 800 runs, worst" in output
    assert output.rindex(b"of 800 runs") < output.rindex(b"\x1b[J") < output.index(b"calibration")


@pytest.mark.slow
def test_socket_workers_in_their_own_folders_share_a_check_and_the_controller_keeps_the_files(project, tmp_path, pace):
    project.write(LONG.format(runs=800).replace("runs=800", "baseline=True")).pytester.makeini("[pytest]")
    pace(4)
    with remote_workers(project.path, [tmp_path / "a", tmp_path / "b"]) as workers:
        project.run(*workers, "--calib-save").assert_outcomes(passed=1)
    assert len(dict(project.calls())) == 2
    assert not list(tmp_path.glob("*/calib_baselines"))
    project.run().assert_outcomes(passed=1)
