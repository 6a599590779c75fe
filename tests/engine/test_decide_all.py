"""decide="all" gives every row its own verdict, under the same promises."""

import numpy as np
import pytest
from estimators import normal
from hypothesis import given
from hypothesis import strategies as st
from simulation import judge, normal_fits, plausible

from pytest_coverage_calib import CalibError, Estimate, run_study

RISKS = {"alpha": 0.02, "beta": 0.05}


def test_each_row_gets_its_verdict_and_its_reason():
    def body(calib, _):
        normal(calib, ["good"])
        normal(calib, ["narrow"], stderr=0.3)
        normal(calib, ["wide"], stderr=3)
        normal(calib, ["biased"], stderr=1.15, shift=0.6)
        calib.record({"noise": Estimate(calib.rng.normal(), 1, nuisance=True)}, {"noise": 0})

    assert run_study(body).summary.verdict.tolist().count("fail") == 1
    rows = run_study(body, decide="all").result.parameters
    assert [one.verdict for one in rows] == ["pass", "fail", "fail", "fail", "not judged"]
    words = ["The interval holds 9", "misses too often", "is too wide", "too high on average", "describes the noise"]
    assert all(word in one.reason for word, one in zip(words, rows, strict=True))


def test_failed_fits_fail_every_row_of_their_fit():
    def body(calib, _):
        normal(calib, "ab", stderr=np.nan if calib.rng.random() < 0.2 else 1)
        normal(calib, "a", label="other")

    rows = run_study(body, decide="all").result.parameters
    assert [(one.verdict, "The fit fails in" in one.reason) for one in rows] == [("fail", True)] * 2 + [("pass", False)]


@pytest.mark.slow
def test_beside_a_row_that_fails_the_others_keep_both_risks():
    rng = np.random.default_rng(0)
    checks = [judge(normal_fits(rng, [0.3, 0.95, 0.89]), decide="all", **RISKS).result() for _ in range(400)]
    bad, calibrated, off = zip(*([one.verdict for one in check.parameters] for check in checks), strict=True)
    assert set(bad) == {"fail"}
    assert plausible(400 - calibrated.count("pass"), 400, RISKS["alpha"])
    assert plausible(off.count("pass"), 400, RISKS["beta"])


@given(st.integers(0, 2**32), st.floats(0.85, 0.99), st.floats(0, 0.5), st.integers(7, 200))
def test_every_verdict_agrees_with_its_final_figures_however_the_runs_are_cut(seed, coverage, bias, chunk):
    error, half = normal_fits(np.random.default_rng(seed), [coverage, 0.95, 0.8], np.array([0, bias, 0]))(0, 1000)
    result, other = (
        judge(lambda start, size: (error[start : start + size], half), chunk=c, decide="all").result()
        for c in (chunk, 999)
    )
    assert repr(result) == repr(other)
    for one in result.parameters:
        inside = 0.92 - 1e-9 <= one.coverage <= 0.98 + 1e-9 and abs(one.bias) <= 0.25
        assert one.verdict == ("pass" if inside else "fail")


def test_another_word_is_refused():
    with pytest.raises(CalibError, match="'first' or 'all'"):
        run_study(lambda calib, _: normal(calib), decide="each")
