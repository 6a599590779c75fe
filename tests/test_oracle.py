"""Whenever a generated check passes, plain counts of what its body produced are inside every stated limit."""

import pickle
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
import pytest
from bodies import Body, Call
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from oracle import broken_limits

from pytest_coverage_calib import Bias, CalibError, run_study, summarize

# The shares of replicates that a flaw strikes, and its sizes in sd: on both sides of each limit.
FAILURES = ([0.01, 0.045, 0.1, 0.2], [0])
FLAWS = {
    "nan": FAILURES,
    "inf": FAILURES,
    "no convergence": FAILURES,
    "raises": FAILURES,
    "shift": ([1], [0.1, -0.3, 0.6, 1]),
    "outlier": ([0.005, 0.02, 0.08], [50, -4000]),
    "width": ([1, 0.08], [0.1, 0.85, 1.15, 3]),
    "some wide": ([0.06, 0.1], [3, 10]),
    "stuck": ([1, 0.6], [0, 1, 100]),
    "bound": ([1], [-1, 0]),
}


class Case(NamedTuple):
    calls: tuple[Call, ...]
    scale: float
    truth: float
    keywords: dict

    def body(self):
        return Body(self.calls, self.scale, self.truth)


@st.composite
def cases(
    draw,
    kinds=("record", "record", "derived", "band"),
    labels=(None, None, None, "fit"),
    often=("outlier", "shift", "nan"),
):
    """Healthy calls and up to two flawed ones, often under limits so wide that only one of them can object."""
    # Hypothesis' own choices cluster, which would leave most pairs of a flaw and a limit untried.
    random = draw(st.randoms(use_true_random=True))
    pick = random.choice
    scale, truth = pick([1, 1, 1e-170, 1e-9, 1e160]), pick([0, 100, -100])
    calls = []
    for position in range(pick([1, 2, 2, 3])):
        kind, label = pick(kinds), pick(labels)
        if kind == "band":
            calls.append(Call(kind, None, (f"band{position}",)))
        else:
            names = ("a", "b") if label else (f"a{position}", f"b{position}")
            nuisance = kind == "record" and position > 0 and random.random() < 0.15
            calls.append(Call(kind, label and f"{label}{position}", names[: pick([1, 2])], nuisance))
    for _ in range(pick([0, 1, 1, 1, 1, 2])):
        position, flaw = pick([-1, *range(len(calls))]), pick([*FLAWS, *often, *often])
        calls[position] = replace(calls[position], flaw=flaw, rate=pick(FLAWS[flaw][0]), size=pick(FLAWS[flaw][1]))

    names = [f"{call.label}/{name}" if call.label else name for call in calls for name in call.names]
    pattern = pick([names[0], calls[0].names[0], f"{calls[0].names[0][0]}*"])
    limit = pick([0.25, 0.5, None, Bias(abs=0.3 * scale), Bias(abs=0.5 * scale), Bias(rel=0.004) if truth else 0.4])
    keywords = {"seed": random.randrange(2**32), "tolerate": ArithmeticError}
    keywords |= pick([{}, {}, {"target": 0.9}, {"target": 0.8}])
    keywords |= pick([{}, {"tol": 0.05}, {"tol": 0.08}, {"tol": None}, {"tol": None}])
    keywords |= pick([{}, {}, {"expect": {"*": (0.5, 1)}}, {"expect": {"*": (0.5, 1), pattern: (0.7, 0.99)}}])
    keywords |= pick([{}, {"bias": limit}, {"bias": limit}, {"bias": limit}, {"bias": {"*": 0.5, pattern: limit}}])
    keywords |= pick([{}, {}, {}, {"runs": 300}, {"runs": 600}])
    if random.random() < 0.25:
        keywords |= {"expect": {"*": (0.5, 1)}}
    if len(names) > 1:
        keywords |= pick([{}, {}, {}, {"ignore": [pick(names[1:])]}, {"params": [pattern, names[-1]]}])
    return Case(tuple(calls), scale, truth, keywords)


def through_a_study(case, folder):
    body = case.body()
    study = run_study(body, **case.keywords)
    return study.verdict, broken_limits(body, case.keywords, study.runs)


def through_a_table(case, folder):
    """The table is made from the log, so nothing that the study concluded is in it."""
    body, keywords = case.body(), {key: value for key, value in case.keywords.items() if key != "runs"}
    runs = run_study(body, **keywords | {"runs": 400}).runs
    rows = [
        {"replicate": index, "label": call.label, "parameter": name, "nuisance": call.nuisance}
        | points[0]._asdict()
        | {"truth": case.scale * case.truth}
        for index, entry in enumerate(body.log[:runs])
        for call, by_name in zip(case.calls, entry, strict=True)
        for name, points in by_name.items()
    ]
    verdicts = set(summarize(pd.DataFrame(rows), **keywords).verdict) - {"not judged"}
    verdict = "pass" if verdicts == {"pass"} else "fail" if "fail" in verdicts else "undecided"
    return verdict, broken_limits(body, keywords, runs)


def through_a_baseline(case, folder):
    """The healthy body is stored, and the flawed one compared with it."""
    keywords = {key: value for key, value in case.keywords.items() if key not in ("runs", "expect", "bias")}
    keywords["baseline"] = folder / "stored.txt"
    stored = case._replace(calls=tuple(replace(call, flaw=None) for call in case.calls)).body()
    assert run_study(stored, save=True, runs=250, **keywords).verdict == "pass"
    study = run_study(body := case.body(), **keywords)
    return study.verdict, broken_limits(body, keywords, study.runs, stored)


ROUTES = {
    "study": (through_a_study, cases(), 90),
    "table": (through_a_table, cases(kinds=["record"], labels=["fit"]), 40),
    "baseline": (through_a_baseline, cases(often=["some wide"] * 3), 30),
}


def examples(count, number):
    """A case is one draw, so there is nothing to shrink."""
    limits = settings(max_examples=count, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    return lambda test: seed(number)(limits(test))


@pytest.mark.parametrize("effort", [pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.long)])
@pytest.mark.parametrize("route", ROUTES)
def test_a_pass_is_inside_every_limit(route, effort, tmp_path):
    run, strategy, count = ROUTES[route]
    verdicts = Counter()

    @examples(count * effort, effort)
    @given(strategy)
    def check(case):
        try:
            verdict, broken = run(case, tmp_path)
        except CalibError:  # Such as a limit on a name that is not judged.
            verdict = "refused"
        verdicts[verdict] += 1
        assert verdict != "pass" or not broken, broken

    check()
    assert min(verdicts["pass"], verdicts["fail"]) >= 0.1 * verdicts.total(), verdicts
    assert verdicts["refused"] <= 0.25 * verdicts.total(), verdicts


def test_a_pass_under_pytest_is_inside_every_limit(project):
    drawn = []

    @examples(16, 0)
    @given(cases())
    def draw(case):
        drawn.append(case)

    draw()
    (project.path / "cases").write_bytes(pickle.dumps([(case.body(), case.keywords) for case in drawn]))
    result = project.write("""
        import pathlib, pickle
        CASES = pickle.loads(pathlib.Path("cases").read_bytes())

        @pytest.fixture
        def body(number):
            yield CASES[number][0]
            pathlib.Path(f"body{number}").write_bytes(pickle.dumps(CASES[number][0]))

        @pytest.mark.parametrize(
            "number", [pytest.param(number, marks=coverage_check(**case[1])) for number, case in enumerate(CASES)]
        )
        def test_it(calib, body):
            body(calib)
    """).run()
    passed = {number: check for number, check in enumerate(result.checks) if check["verdict"] == "pass"}
    result.assert_outcomes(passed=len(passed), failed=len(drawn) - len(passed))
    assert 0 < len(passed) < len(result.checks) == len(drawn)
    for number, check in passed.items():
        body = pickle.loads((project.path / f"body{number}").read_bytes())
        assert not broken_limits(body, drawn[number].keywords, check["runs"]), drawn[number]
