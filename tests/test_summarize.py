"""Tables made elsewhere: scored as a check would, and only if they are a sample."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from estimators import normal
from scipy import signal

from pytest_coverage_calib import CalibError, Estimate, run_study, summarize


def mixed(calib, _, failing=0.01, shift=0.0):
    normal(calib, "ab", shift=shift)
    value = calib.rng.normal()
    calib.record({"c": Estimate(value, math.nan if calib.rng.random() < failing else 1)}, {"c": 0}, extra={"label": 1})
    if calib.rng.random() < 0.003:
        raise ZeroDivisionError
    normal(calib, "a", label="other")
    middle = np.where(calib.rng.random(20) < 0.01, np.nan, calib.rng.normal(size=20))
    calib.record_band("heads", (middle - 2, middle + 2), np.zeros(20))


@pytest.mark.parametrize("faults", [{}, {"failing": 0.2}, {"shift": 1.5}], ids=str)
def test_a_studys_replicates_give_its_summary(faults):
    keywords = {"expect": {"a": (0.85, 1), "heads": (0.85, 1)}, "tol": 0.08}
    study = run_study(lambda calib, _: mixed(calib, _, **faults), tolerate=ZeroDivisionError, **keywords)
    assert study.verdict == ("fail" if faults else "pass")
    pd.testing.assert_frame_equal(summarize(study.replicates, **keywords), study.summary, check_exact=True)
    from_file = pd.read_csv(io.StringIO(study.replicates.to_csv(index=False)))
    pd.testing.assert_frame_equal(summarize(from_file, **keywords), study.summary)


def series(rng, rho, size=1826):
    return signal.lfilter([math.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=size + 500))[500:]


def table_of(errors, truth=0.0):
    return pd.DataFrame({"estimate": truth + errors, "stderr": 1.0, "truth": truth})


@pytest.mark.parametrize(
    "arrange",
    [
        lambda table: table,
        lambda table: table[:200],
        lambda table: table.rename_axis("replicate").reset_index().sample(frac=1, random_state=0, ignore_index=True),
        lambda table: table.sort_values("estimate"),
        lambda table: table.assign(day=pd.date_range("2000", periods=1826)).sort_values("estimate", ignore_index=True),
        lambda table: table_of(table.estimate, truth=10.0 * table.index),
        lambda table: table_of(np.column_stack([table.estimate[:900], table.estimate[900:1800]]).ravel()),
        lambda table: table_of(np.exp(table.estimate) * np.random.default_rng(0).normal(size=len(table))),
    ],
    ids=["in order", "short", "shuffled", "sorted", "dated", "rising truth", "two wells", "calm and wild spells"],
)
def test_days_of_one_series_are_refused(arrange):
    for seed in range(5):
        with pytest.raises(CalibError, match="not independent"):
            summarize(arrange(table_of(series(np.random.default_rng(seed), 0.98))))


@pytest.mark.parametrize("by", ["estimate", "stderr", "truth", "low", "error", "size", "z", "covered", "score"])
@pytest.mark.parametrize("spread_of_truth", [0, 0.3, 5])
def test_independent_rows_are_accepted_however_they_are_sorted(by, spread_of_truth):
    rng = np.random.default_rng(0)
    truth, stderr = spread_of_truth * rng.normal(size=2000), rng.lognormal(0, 0.3, 2000)
    error = stderr * rng.normal(size=2000) - 0.2 * truth
    table = table_of(error, truth).assign(stderr=stderr, error=error, size=abs(error), z=error / stderr)
    table = table.assign(low=table.estimate - 2 * stderr, high=table.estimate + 2 * stderr)
    table = table.assign(covered=abs(table.z) < 2, score=error + rng.normal(size=2000))
    found = summarize(table.sort_values(by, ignore_index=True))
    assert found.coverage.item() == table.covered.mean()


def test_missing_replicate_numbers_are_failed_fits_or_refused():
    table = table_of(np.random.default_rng(0).normal(size=1000)).assign(replicate=range(1, 1001))
    few = summarize(table.drop([5, 70]))
    assert few[["runs", "failed", "missing"]].to_numpy().tolist() == [[1000, 2, 2]]
    with pytest.raises(CalibError, match="499 of the replicate numbers from 1 to 999 are missing, first 2"):
        summarize(table[::2])
    with pytest.raises(CalibError, match="number is missing in 1 rows"):
        summarize(table.assign(replicate=table.replicate.shift()))
