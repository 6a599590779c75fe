"""Replicates that cost nearly nothing, or only wait, so that all that is timed is our own work."""

import os
import time

import pytest

from pytest_coverage_calib import Estimate, coverage_check

TRUTH = {f"p{number}": 0.0 for number in range(int(os.environ.get("PARAMETERS", 1)))}


def trivial(calib, synthetic=None):
    errors = calib.rng.standard_normal(len(TRUTH)).tolist()
    calib.record({name: Estimate(error, 1.0) for name, error in zip(TRUTH, errors, strict=True)}, TRUTH)


@coverage_check()
def test_trivial(calib):
    trivial(calib)


@coverage_check(baseline=True)
def test_stored(calib):
    trivial(calib)


@pytest.mark.parametrize("copy", range(int(os.environ.get("CHECKS", 1))))
@coverage_check()
def test_many(calib, copy):
    trivial(calib)


@coverage_check()
def test_sleeping(calib):
    time.sleep(float(os.environ["SLEEP"]))
    trivial(calib)
