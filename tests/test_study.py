from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from estimators import normal, raising, with_global_generator

from pytest_coverage_calib import CalibError, run_study, summarize


@contextmanager
def dask():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client.get_executor()


@pytest.mark.parametrize(
    "make",
    [lambda: ThreadPoolExecutor(4), lambda: ProcessPoolExecutor(2, get_context("spawn")), dask],
    ids=["threads", "processes", "dask"],
)
def test_any_executor_gives_the_serial_figures_and_the_bodys_own_exception(make):
    serial = run_study(with_global_generator, seed=5)
    with make() as executor:
        study = run_study(with_global_generator, seed=5, executor=executor)
        with pytest.raises(KeyError, match="33"):
            run_study(raising, executor=executor)
    assert study.replicates.equals(serial.replicates)
    assert study.summary.equals(serial.summary)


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


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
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
