import os
import re
import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from estimators import from_file, normal, raising, with_global_generator

from pytest_coverage_calib import CalibError, Estimate, register_reader, run_study, summarize


@contextmanager
def dask():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    try:
        with distributed.Client(cluster) as client:
            yield client.get_executor()
    finally:
        # On rare occasions Dask's scheduler never finishes closing, when its workers have already gone.
        with suppress(TimeoutError):
            cluster.close(timeout=20)


@pytest.fixture(
    scope="module",
    params=[lambda: ThreadPoolExecutor(4), lambda: ProcessPoolExecutor(2, get_context("spawn")), dask],
    ids=["threads", "processes", "dask"],
)
def pool(request):
    with request.param() as executor:
        yield executor


class Keeping(Executor):
    """Holds on to its futures, as a notebook's last traceback does."""

    def __init__(self, executor):
        self.executor, self.futures = executor, []

    def submit(self, *call):
        self.futures.append(self.executor.submit(*call))
        return self.futures[-1]


@pytest.mark.xdist_group("executors")
class TestAnyExecutor:
    def test_gives_the_serial_figures(self, pool):
        serial, study = (run_study(with_global_generator, seed=5, executor=executor) for executor in (None, pool))
        assert study.replicates.equals(serial.replicates)
        assert study.summary.equals(serial.summary)

    def test_stops_at_max_time_and_resumes_what_any_worker_ran(self, pool, tmp_path):
        (tmp_path / "stderr").write_text("1")
        body, options = partial(from_file, tmp_path / "stderr"), {"resume": tmp_path / "journals", "executor": pool}
        run_study(body, runs=5, resume=tmp_path / "warm-up", executor=pool)  # A first study may take all the time.
        stopped = run_study(body, runs=100_000, max_time=1.5, **options)
        assert (stopped.verdict, stopped.result.unfinished) == ("undecided", "max_time ran out")
        resumed = run_study(body, runs=stopped.runs + 5, **options)
        assert resumed.result.reused == stopped.runs
        assert resumed.replicates[: stopped.runs].equals(stopped.replicates)
        (tmp_path / "stderr").write_text("1.1")
        assert "now gives another result" in run_study(body, runs=5, **options).result.remarks[0]

    def test_gives_the_bodys_own_exception(self, pool):
        with pytest.raises(KeyError, match="33"):
            run_study(raising, executor=pool)

    def test_is_left_with_nothing_running_and_nothing_cancelled(self, pool, tmp_path):
        executor = Keeping(pool)
        (tmp_path / "stderr").write_text("0.01")
        assert run_study(partial(from_file, tmp_path / "stderr"), executor=executor, workers=40).verdict == "fail"
        assert all(future.done() and not future.cancelled() for future in executor.futures)

    def test_never_answers_with_the_results_of_an_earlier_study(self, pool, tmp_path):
        executor, body = Keeping(pool), partial(from_file, tmp_path / "stderr")
        for stderr in (1, 0.5):
            (tmp_path / "stderr").write_text(str(stderr))
            assert set(run_study(body, runs=20, executor=executor).replicates.stderr) == {stderr}


def test_a_study_has_the_figures_of_a_check_with_its_seed(project):
    source = (
        "from estimators import *\n@coverage_check(seed=5)\ndef test_it(calib, synthetic): "
        "with_global_generator(calib, synthetic)"
    )
    (check,) = project.write(source).run().checks
    study = run_study(with_global_generator, seed=5)
    assert (check["runs"], check["verdict"]) == (study.runs, study.verdict)
    assert [[one["coverage"], one["bias"]] for one in check["parameters"]] == study.summary[
        ["coverage", "bias"]
    ].values.tolist()


def test_summarize_gives_a_studys_summary_from_its_replicates_in_any_order():
    def body(calib, _):
        if calib.index % 90 == 0:
            raise ZeroDivisionError
        normal(calib, "ab")

    study = run_study(body, runs=900, tolerate=ZeroDivisionError)
    for table in (study.replicates, study.replicates.dropna().drop(columns=["low", "high"])[::-1]):
        found = summarize(table).loc[["a", "b"]]
        if len(table) == 1800:
            pd.testing.assert_frame_equal(found, study.summary)
        assert found.fitted_coverage.tolist() == study.summary.fitted_coverage.tolist()


def test_summarize_with_labels_degrees_of_freedom_and_few_rows():
    table = pd.DataFrame(
        {"label": list("xyxy"), "parameter": "a", "estimate": [2.5, 2.5, 0, 0.1], "stderr": 1, "truth": 0}
    )
    summary = summarize(table.assign(df=[3, np.nan] * 2))
    assert summary.coverage.to_dict() == {"x/a": 1, "y/a": 0.5}
    assert set(summary.verdict) == {"undecided"}


def test_summarize_reads_joined_tables_as_it_reads_each():
    error = np.random.default_rng(0).normal(size=1000)
    parts = [
        pd.DataFrame({"parameter": "a", "estimate": error, "stderr": 0.3, "truth": 0}),
        pd.DataFrame({"parameter": "a", "label": "boot", "estimate": error, "low": error - 2, "high": error + 2}),
        pd.DataFrame({"parameter": "n", "label": "noise", "estimate": error, "stderr": 1, "nuisance": True}),
    ]
    summary = summarize(pd.concat(parts, ignore_index=True).assign(truth=0))
    assert summary.verdict.to_dict() == {"a": "fail", "boot/a": "pass", "noise/n": "not judged"}
    assert summary.coverage.tolist() == [np.mean(np.abs(error) <= half) for half in (0.3 * 1.959964, 2, 1.959964)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.assign(parameter=["a", None]), "parameter is empty in 1 rows"),
        (lambda table: table.drop(columns="truth"), "It has estimate, stderr"),
        (lambda table: table.assign(stderr=-1), "negative"),
        (lambda table: table.assign(estimate="1,5"), "other than numbers"),
        (lambda table: table.assign(replicate=1), "twice"),
        (lambda table: table.assign(truth=np.nan), "missing values"),
    ],
)
def test_summarize_refuses_what_it_cannot_read(spoil, message):
    with pytest.raises(CalibError, match=message):
        summarize(spoil(pd.DataFrame({"estimate": [1.0, 2.0], "stderr": 1, "truth": 0})))


def test_studies_from_one_loop_each_resume_their_own_journal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def study(stderr, runs):
        return run_study(lambda calib, _: normal(calib, stderr=stderr), runs=runs, resume=True)

    assert [study(stderr, 500).result.remarks for stderr in (1, 2)] == [[], []]
    for stderr in (1, 2):
        resumed = study(stderr, 600)
        assert "Resumed: 500 runs came from the journal." in repr(resumed)
        assert resumed.replicates.equals(run_study(lambda c, _, s=stderr: normal(c, stderr=s), runs=600).replicates)


STDERR = 1


def test_a_global_that_changed_is_noticed(tmp_path, monkeypatch):
    def body(calib, _):
        normal(calib, stderr=STDERR if calib.rng.random() < 0.2 else 1)

    run_study(body, runs=800, resume=tmp_path)
    monkeypatch.setitem(globals(), "STDERR", 0.1)
    study = run_study(body, runs=800, resume=tmp_path)
    assert (study.verdict, study.result.reused) == ("fail", 0)


@pytest.mark.platform
@pytest.mark.slow
def test_a_fit_that_hangs_is_ended_after_max_time():
    study = run_study(lambda calib, _: time.sleep(1000 * (calib.index == 30)) or normal(calib), max_time=1)
    assert (study.verdict, study.runs) == ("undecided", 30)


@pytest.mark.parametrize(
    ("wanted", "is_terminal", "shown"), [(None, False, False), (None, True, True), (False, True, False)]
)
def test_the_progress_bar_is_for_terminals(capsys, monkeypatch, wanted, is_terminal, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    run_study(lambda calib, _: time.sleep(0.01) or normal(calib), runs=70, progress=wanted)
    assert bool(re.search(r"\d+/70 .*worst mu \d", capsys.readouterr().err)) == shown


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_pool_that_still_has_the_old_function_is_refused(monkeypatch):
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        assert run_study(with_global_generator, executor=pool, runs=5).runs == 5
        monkeypatch.setattr("estimators.Estimate", lambda value, stderr: Estimate(value, 0.3 * stderr))
        with pytest.raises(CalibError, match="Start a new executor"):
            run_study(with_global_generator, executor=pool)


def test_messages_name_keywords_and_not_flags(tmp_path):
    with pytest.raises(CalibError, match="Write it with save=True"):
        run_study(lambda calib, _: normal(calib), baseline=tmp_path / "none.txt")


def test_a_users_own_result_type_can_be_registered():
    class Mean:
        def __init__(self, x):
            self.value, self.error = x.mean(), x.std(ddof=1) / len(x) ** 0.5

    class Trimmed(Mean):
        pass

    def body(calib, _):
        calib.record(Trimmed(calib.rng.normal(size=6)), {"mu": 0})

    with pytest.raises(CalibError, match="register_reader"):
        run_study(body)
    register_reader(Mean, lambda fit, level: {"mu": Estimate(fit.value, fit.error, df=5)})
    assert run_study(body).verdict == "pass"


def test_a_body_may_leave_out_synthetic_but_not_want_more():
    assert run_study(lambda calib, stderr=1: normal(calib, stderr=stderr)).verdict == "pass"
    with pytest.raises(CalibError, match=r"Write the function as f\(calib, synthetic\)"):
        run_study(lambda calib, synthetic, weather: normal(calib))
