"""What a body may hand in, and the mistakes that must never pass."""

import logging
import random
import re
import signal
import time
import warnings

import numpy as np
import pytest
from estimators import normal

from pytest_coverage_calib import Bias, CalibError, Estimate, White, run_study


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": 95}, "target=95 cannot be used: it must be a fraction such as 0.95"),
        ({"target": "0.95"}, "target='0.95'"),
        ({"tol": 3}, "tol=3"),
        ({"tol": 0}, "tol=0"),
        ({"tol": 1e-300}, "tol=1e-300 cannot be used: it must be a fraction from 1e-07"),
        ({"target": 1 - 1e-16}, "from 0.001 to 0.999999"),
        ({"timeout": 1e12}, "seconds above 0 and up to 10,000,000"),
        ({"timeout": 10**400}, "seconds above 0 and up to 10,000,000"),
        ({"bias": 1e-300}, "over a billion runs"),
        ({"bias": Bias(abs=5e-324)}, "over a billion runs"),
        ({"expect": {"mu": (0, 1e-300)}}, "over a billion runs"),
        ({"expect": {"mu": (0.95, 1)}}, "Leave room, as in (0.92, 1)."),
        ({"expect": {"mu": (0.95 - 1e-12, 1)}}, "Leave room, as in (0.92, 1)."),
        ({"expect": {"mu": (0.5, 0.9501)}}, "Leave room, as in (0.5, 0.98)."),
        ({"expect": {"mu": (0.949, 1)}}, "Widen tol= or the expect= range"),
        ({"tol": float("nan")}, "tol=nan"),
        ({"tolerence": 0.1}, "tolerence= is not a keyword of a check. Did you mean tolerate=?"),
        ({"runs": 10.5}, "runs=10.5"),
        ({"runs": True}, "runs=True"),
        ({"runs": 10**8}, "from 1 to 10,000,000"),
        ({"seed": -1}, "seed=-1"),
        ({"bias": -1}, "bias=-1"),
        ({"expect": (0.2, 0.5)}, "write {'name or glob': (low, high)}"),
        ({"expect": {"mu": (20, 50)}}, "expect['mu']=20"),
        ({"expect": {"mu": (0.5, 0.2)}}, "write (low, high)"),
        ({"expect": {"nu": (0.2, 0.5)}}, "'nu' in expect= matches nothing. The names are mu."),
        ({"params": ["m", "mu"]}, "'m' in params= matches nothing"),
        ({"ignore": "x*"}, "'x*' in ignore= matches nothing"),
        ({"bias": {"nu": 1}}, "'nu' in bias= matches nothing"),
        ({"ignore": "mu"}, "Nothing is left to judge"),
        ({"params": []}, "Nothing is left to judge"),
        ({"tol": None, "bias": None}, "Nothing is left to judge"),
        ({"expect": {"mu": (0, 1)}, "bias": None}, "Nothing is left to judge"),
        ({"tolerate": "ValueError"}, "must hold exception types"),
        ({"timeout": 0}, "timeout=0"),
        ({"share": "no"}, "must be True or False"),
        ({"tol": 0.0005}, "the limit is 50,000. Widen tol="),
        ({"bias": 0.001}, "Allow more with bias="),
        ({"bias": Bias(abs=1e-4)}, "Allow more with bias="),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(CalibError, match=re.escape(message)):
        run_study(lambda calib, _: normal(calib), **keywords)


def one(calib, estimate, truth=None):
    calib.record({"mu": estimate}, {"mu": 0} if truth is None else truth)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda c: None, "recorded nothing"),
        (lambda c: (normal(c), normal(c))[0], "mu was recorded twice"),
        (
            lambda c: normal(c, "ab" if c.index < 30 else "ac"),
            "replicate 0 recorded a, b, but replicate 30 recorded a, c",
        ),
        (lambda c: one(c, Estimate(0.1, 1)), "draws no noise"),
        (lambda c: one(c, Estimate(np.random.default_rng(1).normal(), 1e-9)), "draws no noise"),
        (lambda c: one(c, Estimate(0.1, -1)), "standard error of mu is negative"),
        (lambda c: one(c, Estimate(0.1, low=1, high=0)), "Swap its ends"),
        (lambda c: one(c, Estimate(0.1, low=1)), "only one end"),
        (lambda c: one(c, Estimate(0.1)), "no uncertainty"),
        (lambda c: one(c, Estimate(0.1, 1, df=0)), "df=0"),
        (lambda c: one(c, (0.1, 1)), "Write Estimate"),
        (lambda c: one(c, Estimate(np.ones(3), 1)), "single numbers"),
        (lambda c: one(c, Estimate(0.1, 1), {"m": 0}), "mu was fitted, but has no true value"),
        (lambda c: one(c, Estimate(0.1, 1), {"mu": 0, "nu": 1}), "nu has a true value, but was not fitted"),
        (lambda c: one(c, Estimate(0.1, 1), {"mu": np.nan}), "true value of mu is nan"),
        (lambda c: one(c, Estimate(0.1, 1), 3.0), "has no names"),
        (lambda c: one(c, Estimate(0.1, 1, nuisance=True)), "Nothing is left to judge"),
        (lambda c: c.record("fit", {"mu": 0}), "A str is not a fit"),
        (lambda c: c.record({"mu": Estimate(0, 1)}, {"mu": 0}, extra={"r2": [1, 2]}), "single numbers"),
        (lambda c: normal(c) or True, "returned a bool"),
        (lambda c: normal(c, list(map(str, range(1001)))), "the limit is 1,000"),
    ],
)
def test_mistakes_in_the_body_are_errors_even_when_everything_is_tolerated(body, message):
    with pytest.raises(CalibError, match=message):
        run_study(lambda calib, _: body(calib), tolerate=Exception)


def test_too_many_cells_are_refused_after_one_replicate():
    with pytest.raises(CalibError, match="at most 5,000,000 runs"):
        run_study(lambda calib, _: normal(calib, "abcdefghij"), runs=10_000_000)


def test_the_order_of_names_may_change():
    def body(calib, _, flip=False):
        fit = {name: Estimate(calib.rng.normal(truth), 1) for name, truth in (("a", 0), ("b", 9))}
        calib.record(dict(reversed(fit.items())) if flip and fit["a"].value > 0 else fit, {"a": 0, "b": 9})

    assert run_study(lambda c, s: body(c, s, flip=True)).summary.sort_index().equals(run_study(body).summary)


def test_params_ignore_nuisance_and_labels_choose_what_is_judged():
    def body(calib, _):
        normal(calib, ["a", "x[0]"], label="good")
        normal(calib, ["a"], stderr=0.2, label="bad")
        calib.record({"noise": Estimate(calib.rng.normal(), 0.1, nuisance=True)}, {"noise": 0, "noise_alpha": 1})

    def verdicts(**keywords):
        return run_study(body, runs=1000, **keywords).summary.verdict.tolist()

    assert verdicts() == ["pass", "pass", "fail", "not judged"]
    assert verdicts(ignore="bad/*") == ["pass", "pass", "not judged", "not judged"]
    assert verdicts(params=["x[0]", "noise"]) == ["not judged", "pass", "not judged", "fail"]
    assert verdicts(expect={"*": (0.9, 1), "bad/a": (0.2, 0.4)}) == ["pass", "pass", "pass", "not judged"]
    with pytest.raises(CalibError, match="matches only noise, which is not judged"):
        verdicts(expect={"noise": (0.1, 0.3)})


@pytest.mark.parametrize(
    ("bias", "verdict"),
    [
        (Bias(abs=1), "pass"),
        (Bias(abs=0.2), "fail"),
        (Bias(rel=0.3), "pass"),
        (Bias(rel=0.07), "fail"),
        ({"mu": 1}, "pass"),
        (0.25, "fail"),
    ],
)
def test_bias_limits_in_each_unit(bias, verdict):
    assert run_study(lambda calib, _: normal(calib, shift=0.5), tol=None, bias=bias).verdict == verdict


@pytest.mark.parametrize("how", ["raises", "nan", "infinite"])
def test_failed_fits_cannot_make_intervals_that_always_cover_look_right(how):
    def body(calib, _):
        if calib.index % 40 == 0:
            return one(calib, Estimate(1 // 0 if how == "raises" else 0, np.nan if how == "nan" else np.inf))
        return normal(calib, stderr=10)

    result = run_study(body, tolerate=ZeroDivisionError, runs=1000).result
    (mu,) = result.parameters
    assert (result.verdict, mu.coverage, mu.coverage_with_failed) == ("fail", 0.975, 1)
    assert mu.failing == ["high", "lower end", "upper end"]
    assert sum(result.failed_fits.values()) == 25


def test_a_check_whose_fits_all_fail_ends_at_once():
    study = run_study(lambda *_: 1 / 0, tolerate=ArithmeticError)
    assert (study.verdict, study.result.failed_fits) == ("fail", {"ZeroDivisionError": study.runs})
    assert study.runs < 10


def test_the_truth_may_change():
    def body(calib, _):
        truth = calib.rng.uniform(0, 100)
        one(calib, Estimate(calib.rng.normal(truth), 1), {"mu": truth})

    study = run_study(body, runs=2000)
    assert study.verdict == "pass"
    assert study.summary.empirical_se["mu"] == pytest.approx(1, abs=0.06)


def test_data_do_not_depend_on_the_estimators_use_of_its_generator():
    def body(calib, synthetic, wasted):
        calib.rng.random(wasted)
        one(calib, Estimate(synthetic.noise(White(1), [0])[0], 1))

    first, second = (run_study(lambda c, s, n=n: body(c, s, n), runs=30).replicates for n in (0, 9))
    assert first.equals(second)


def test_global_generators_follow_the_replicate_and_are_given_back():
    def body(calib, _):
        draws = random.gauss(), np.random.normal(), np.random.default_rng().normal(), np.random.default_rng().normal()
        calib.record({str(k): Estimate(x, 1) for k, x in enumerate(draws)}, dict.fromkeys("0123", 0))

    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.default_rng
    first, again, other = (run_study(body, seed=seed, runs=1000) for seed in (1, 1, 2))
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), np.random.default_rng)
    assert first.verdict == "pass"
    assert first.replicates.equals(again.replicates)
    assert len({*first.replicates.estimate, *other.replicates.estimate}) == 8000


def test_a_timeout_is_a_failed_fit_that_the_body_cannot_swallow():
    def body(calib, _):
        try:
            time.sleep(60 * (calib.index == 3))
        except Exception:
            pytest.fail("swallowed")
        normal(calib)

    assert run_study(body, timeout=0.5, runs=20).result.failed_fits == {"over the timeout of 0.5 s": 1}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="Windows has no timer signal")
def test_another_timer_survives_a_timeout():
    def body(calib, _):
        time.sleep(60 * (calib.index == 3))
        normal(calib)

    signal.setitimer(signal.ITIMER_REAL, 500)
    try:
        run_study(body, timeout=0.5, runs=20)
    finally:
        left = signal.setitimer(signal.ITIMER_REAL, 0)[0]
    assert 400 < left < 499.6


@pytest.mark.filterwarnings("always")
def test_warnings_and_log_lines_are_counted_by_kind():
    def body(calib, _):
        warnings.warn(f"step {calib.index} is 1.5e-3 too small", stacklevel=1)
        if calib.index % 2:
            logging.getLogger("solver").warning("bound %s", calib.index)
        normal(calib)

    assert run_study(body, runs=50).result.messages == {"UserWarning: step # is # too small": 50, "solver: bound #": 25}
