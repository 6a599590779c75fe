"""Workers run the caller's body, die alone, and leave the caller's process as it was."""

import logging
import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import estimators
import numpy as np
import psutil
import pytest
from estimators import normal
from pastas_models import solved

from pytest_coverage_calib import CalibError, Estimate, Network, check_models, run_study, sweep
from pytest_coverage_calib.engine.result import CheckResult

pytestmark = pytest.mark.platform


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        yield executor


def test_workers_that_repeat_each_others_draws_are_refused(processes):
    rng = np.random.default_rng(42)

    def body(calib, synthetic, size=1):
        calib.record({"mu": Estimate(rng.normal(), 0.8)}, {"mu": 0})

    with pytest.raises(CalibError, match=r"Draw from calib\.rng"):
        sweep(body, {"size": [1]}, workers=2)
    with pytest.raises(CalibError, match=r"Draw from calib\.rng"):
        run_study(body, executor=processes)
    assert run_study(body).verdict == "fail", "in one process its draws are all new"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_so_are_forked_ones_whose_generator_is_behind_the_callers(monkeypatch):
    def body(calib, synthetic):
        time.sleep(0.002)
        calib.record({"mu": Estimate(estimators.rng.normal(), 1)}, {"mu": 0})

    monkeypatch.setattr(estimators, "rng", np.random.default_rng(42), raising=False)
    with ProcessPoolExecutor(2, get_context("fork")) as executor:
        executor.submit(int).result()
        estimators.rng.normal(size=9)
        with pytest.raises(CalibError, match=r"Draw from calib\.rng"):
            run_study(body, executor=executor)


def test_chance_that_the_seed_does_not_reach_is_no_repeat(processes):
    def body(calib, synthetic):
        calib.record({"mu": Estimate(int.from_bytes(os.urandom(7)) / 2**56, 0.01)}, {"mu": 0})

    assert run_study(body, executor=processes).verdict == "fail"


@pytest.mark.parametrize("beyond", [0, 1], ids=["every fit", "a third"])
def test_what_the_script_set_in_a_module_is_not_silently_lost(monkeypatch, beyond):
    monkeypatch.setattr(estimators, "Estimate", lambda value, _: Estimate(value, 0.3 if abs(value - 3) > beyond else 1))
    with pytest.raises(CalibError, match="another result for replicate"):
        sweep(lambda calib, _, size: estimators.normal(calib), {"size": [1]}, workers=1)


def test_a_design_that_breaks_the_users_executor_blames_no_other():
    def body(calib, synthetic, dies):
        os._exit(1) if dies else normal(calib)

    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        table = sweep(body, {"dies": [1, 0, 0.0, False]}, executor=executor).table
    assert set(table.verdict) == {"undecided"}
    assert table.reason.str.contains("the executor broke").all()


def test_a_design_that_is_cut_short_goes_on_with_what_the_others_leave():
    def body(calib, synthetic, seconds):
        time.sleep(seconds)
        normal(calib)

    # The first needs three seconds, and its share is under two.
    grid = {"seconds": [0.01, *(1e-9 * np.arange(9))]}
    with ThreadPoolExecutor(1) as executor:
        found = sweep(body, grid, executor=executor, runs=300, max_time=7)
    assert [(result.runs, result.unfinished, result.reused) for result in found.results] == [(300, None, 0)] * 10


@pytest.mark.slow
def test_a_fit_that_hangs_in_compiled_code_ends_with_the_time_and_without_other_programs(monkeypatch, recwarn):
    def body(calib, synthetic, size):
        sum(range(10**15 * (calib.index == 30)))
        normal(calib)

    monkeypatch.setenv("PATH", "" if os.name == "posix" else os.environ["PATH"])
    before = {child.pid for child in psutil.Process().children() if child.status() == psutil.STATUS_RUNNING}
    (result,) = sweep(body, {"size": [1]}, workers=1, max_time=6, runs=800).results
    # The runs that share a lease with the one that hangs are lost with it.
    assert (result.unfinished, 0 < result.runs <= 30, recwarn.list) == ("max_time ran out", True, [])
    assert {child.pid for child in psutil.Process().children() if child.status() == psutil.STATUS_RUNNING} <= before


@pytest.mark.parametrize("number", [signal.SIGTERM, 9])
def test_workers_end_with_their_parent(tmp_path, number):
    script = """if True:
    import os, time
    from pytest_coverage_calib import sweep
    def body(calib, synthetic, size): os.write(1, b"%d\\n" % os.getpid()) and time.sleep(1000)
    sweep(body, {"size": [1]}, workers=2)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        os.kill(parent.pid, number)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []


def test_a_body_that_exits_does_not_end_the_script():
    with pytest.raises(CalibError, match="Replicate 0 raised SystemExit"):
        run_study(lambda calib, _: sys.exit(0))


def test_a_script_keeps_its_open_files_threads_and_start_method(tmp_path):
    script = """if True:
    from pytest_coverage_calib import Estimate, run_study
    log = open("log.txt", "w")
    log.write("whole")
    run_study(lambda calib, _: calib.record({"a": Estimate(calib.rng.normal(), 1)}, {"a": 0}), runs=5)
    def keeps_the_globals(): pass
    import multiprocessing, threading
    assert (multiprocessing.get_start_method(allow_none=True), threading.active_count()) == (None, 1)
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "log.txt").read_text() == "whole"


@pytest.mark.pastas
@pytest.mark.slow
@pytest.mark.parametrize("threads", [0, 4])
def test_warnings_and_pastas_log_are_as_before_a_network(tmp_path, threads):
    pytest.importorskip("pastastore")
    from stores import store_of

    store = store_of(dict.fromkeys("abcd", solved("Exponential")), tmp_path / "wells")
    before = list(warnings.filters), warnings.showwarning, logging.getLogger("pastas").level
    with ThreadPoolExecutor(4) as executor:
        assert check_models(store, runs=3, executor=executor if threads else None).models.runs.tolist() == [3] * 4
    assert (warnings.filters, warnings.showwarning, logging.getLogger("pastas").level) == before


def test_on_a_full_disk_the_old_report_stays(tmp_path, monkeypatch):
    def full(file):
        raise OSError(28, "No space left on device")

    (tmp_path / "page.html").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CalibError, match=r"No space left on device\. Any old file is unchanged\. Make room"):
        Network([CheckResult("a", model="a")]).to_html(tmp_path / "page.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_ended_at_once_does_end(project):
    source = """
    @pytest.mark.filterwarnings("ignore")
    @coverage_check()
    def test_it(calib):
        if not (child := os.fork()):
            time.sleep(5)
            os._exit(0)
        os.kill(child, signal.SIGTERM)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
        normal(calib)
    """
    project.write(source).run(fresh=True).assert_outcomes(passed=1)
