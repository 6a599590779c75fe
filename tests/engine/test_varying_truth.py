"""A truth that changes between replicates."""

import numpy as np
import pytest

from pytest_coverage_calib import Bias, CalibError, Estimate, run_study


def test_a_fixed_band_around_a_noisy_truth_draws_noise():
    def body(calib, _):
        calib.record_band("b", (np.full(40, -1.96), np.full(40, 1.96)), calib.rng.normal(size=40))

    assert run_study(body).verdict == "pass"


@pytest.mark.parametrize(("bias", "verdict"), [(0, "pass"), (0.15, "fail")])
def test_a_scale_that_follows_the_truth_is_neither_a_wrong_optimum_nor_a_collapse(bias, verdict):
    def body(calib, _):
        truth = 10 ** calib.rng.uniform(0, 3)
        calib.record({"A": Estimate(truth * (1 + bias + 0.2 * calib.rng.normal()), 0.2 * truth)}, {"A": truth})

    study = run_study(body, runs=2000)
    assert study.verdict == verdict
    assert study.summary.loc["A", ["clipped", "collapsed"]].tolist() == [0, 0]


def test_a_relative_bias_needs_a_truth_of_one_sign():
    def body(calib, _):
        truth = calib.rng.uniform(-5, 5)
        calib.record({"a": Estimate(1.3 * truth, 0.1)}, {"a": truth})

    with pytest.raises(CalibError, match="takes both signs"):
        run_study(body, tol=None, bias=Bias(rel=0.05))
