"""Large changes in a few fits, against a baseline."""

import numpy as np
import pytest
from simulation import judge, outcomes, plausible

from pytest_coverage_calib import Estimate, run_study

RISKS = {"alpha": 0.02, "beta": 0.05}


def saved(error, half):
    return judge(replay(error, half), baseline=True).to_baseline("simulated")


def replay(error, half):
    return lambda start, size: (error[start : start + size], half[start : start + size])


def both_ways(chance, share, up, down, otherwise):
    return np.select([chance < share / 2, chance < share], [up, down], otherwise)


@pytest.mark.parametrize("tol", [0.03, None])
@pytest.mark.parametrize(
    ("offset", "change"),
    [
        (0, lambda error, half, u: (error, half * both_ways(u, 0.066, 2, 2, 1))),
        (0, lambda error, half, u: (error, half * both_ways(u, 0.066, 100, 0.01, 1))),
        (0, lambda error, half, u: (error + both_ways(u, 0.066, 1e6, -1e6, 0), half)),
        (50, lambda error, half, u: (error + both_ways(u, 0.066, 6, -6, 0), half)),
        (50, lambda error, half, u: (error + both_ways(u, 0.066, -3, -3, 0), half)),
        (0, lambda error, half, u: (error, half * both_ways(u, 1, 1.7, 1 / 1.7, 1))),
    ],
    ids=["doubled", "rescaled both ways", "blown up both ways", "both ways off the truth", "nearer", "all both ways"],
)
def test_jumps_in_twice_the_margin_pass_at_most_beta(tol, offset, change):
    """The intervals are so wide that the coverage shows few of these."""
    rng = np.random.default_rng(0)
    error, half = rng.normal(offset, 1, (1000, 1)), 100 * rng.lognormal(0, 0.1, (1000, 1))
    options = {"stored": saved(error, half), "baseline": True, "tol": tol, **RISKS}
    verdicts, _ = outcomes(60, lambda: replay(*change(error, half, rng.random((1000, 1)))), **options)
    assert plausible(verdicts.count("pass"), 60, RISKS["beta"])
    assert verdicts.count("fail") > 50


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: (rng.standard_t(2, shape), rng.lognormal(1, 1, shape)),
        lambda rng, shape: (rng.exponential(1, shape), np.where(rng.random(shape) < 0.1, 200, 2)),
        lambda rng, shape: (np.maximum(rng.normal(size=shape), 0), rng.exponential(2, shape)),
    ],
    ids=["heavy tails", "skewed", "on a bound"],
)
def test_wild_fits_that_differ_only_by_chance_fail_at_most_alpha(draw):
    rng, failures = np.random.default_rng(0), 0
    for _ in range(60):
        stored = saved(*draw(rng, (1000, 1)))
        failures += judge(replay(*draw(rng, (1000, 1))), stored, baseline=True, **RISKS).verdict == "fail"
    assert plausible(failures, 60, RISKS["alpha"])


@pytest.mark.parametrize(("tol", "runs"), [(0.03, 101), (None, 94)])
def test_unchanged_fits_pass_as_soon_as_their_coverage_and_failures_allow(tol, runs):
    fits = np.random.default_rng(0).normal(size=(1000, 3)), np.full((1000, 3), 1.96)
    check = judge(replay(*fits), saved(*fits), baseline=True, tol=tol)
    assert (check.verdict, check.table.size) == ("pass", runs)


@pytest.mark.parametrize(
    ("shift", "factor", "phrases"),
    [
        (0, (100, 0.01), ["twice as wide or more in", "half as wide or less in"]),
        (1e6, (1, 1), ["moved by over 2.5 standard deviations in", "looks worse"]),
    ],
)
@pytest.mark.parametrize("band", [False, True])
def test_the_message_says_what_jumped(tmp_path, shift, factor, phrases, band):
    def body(calib, _, share=0.15):
        z, u = calib.rng.normal(), calib.rng.random()
        value, stderr = z + both_ways(u, share, shift, -shift, 0), both_ways(u, share, *factor, 1)
        if band:
            calib.record_band("a", (np.full(3, value - 2 * stderr), np.full(3, value + 2 * stderr)), np.zeros(3))
        else:
            calib.record({"a": Estimate(value, stderr)}, {"a": 0})

    options = {"baseline": tmp_path / "run.txt", "tol": None}
    run_study(lambda calib, _: body(calib, _, 0), save=True, runs=400, **options)
    study = run_study(body, **options)
    assert study.verdict == "fail"
    for phrase in phrases:
        assert phrase in " ".join(repr(study).split())
