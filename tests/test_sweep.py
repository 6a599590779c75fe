"""Limits on the width, sweeps, and workflows whose names come and go."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators import normal
from scipy import stats

from pytest_coverage_calib import CalibError, Estimate, White, Width, fit_polynomial, run_study, sweep

Z = stats.norm.ppf(0.975)


@pytest.fixture
def here():
    with ThreadPoolExecutor(1) as executor:
        yield {"executor": executor}


def mean(calib, synthetic, n):
    calib.record({"mu": Estimate(calib.rng.normal(5, 1, n).mean(), n**-0.5)}, {"mu": 5})


def test_the_smallest_sufficient_sample_for_a_mean_is_that_of_theory(here):
    found = sweep(mean, {"n": range(58, 66)}, width=Width(rel=0.05), **here)
    assert found.table.query("sufficient").n.tolist() == list(range(math.ceil((Z / 0.25) ** 2), 66))
    assert found.table.half_width.to_numpy() == pytest.approx(Z / np.sqrt(found.table.n))
    assert "Within all limits: (n=62)," in repr(found)
    assert [axes.get_ylabel() for axes in found.plot().axes] == ["coverage", "half-width"]


def test_the_smallest_sufficient_design_for_a_slope_is_that_of_theory(here):
    def line(calib, synthetic, n):
        data = synthetic.polynomial([2, 1], np.arange(n), noise=White(1))
        calib.record(fit_polynomial(data), data.truth)

    # The median of s, times Student's t, over the root of the sum of squares of 0 to n - 1.
    sizes = range(14, 22)
    halves = [stats.t.ppf(0.975, n - 2) * (stats.chi2.median(n - 2) / (n - 2) / (n**3 - n) * 12) ** 0.5 for n in sizes]
    table = sweep(line, {"n": sizes}, params="c1", width=Width(abs=0.1), **here).table
    assert table.sufficient.tolist() == [half <= 0.1 for half in halves]
    assert 0 < table.sufficient.sum() < len(sizes)


@pytest.mark.parametrize(("share", "wrong"), [(0.4, "fail"), (0.6, "pass")])
@pytest.mark.slow
def test_a_width_keeps_both_risks(share, wrong):
    def body(calib, synthetic):
        normal(calib, stderr=2 if calib.rng.random() < share else 1)

    limits = {"tol": None, "bias": None, "width": Width(abs=3), "alpha": 0.1, "beta": 0.1}
    verdicts = [run_study(body, seed=seed, **limits).verdict for seed in range(150)]
    assert verdicts.count(wrong) <= 15
    assert "undecided" not in verdicts


def test_an_interval_that_is_everything_or_nothing_covers_but_is_stopped():
    def body(calib, synthetic):
        value, reach = 3 + calib.rng.normal(), 1e9 * (calib.rng.random() < 0.95)
        calib.record({"mu": Estimate(value, low=value - reach, high=value + reach)}, {"mu": 3})

    assert run_study(body, bias=None).verdict == "pass"
    study = run_study(body, bias=None, width={"m*": Width(abs=3)})
    assert study.result.findings[0] == "mu: the intervals reach 1e+09 to each side (the median); 3 is allowed."


@pytest.mark.parametrize(
    ("width", "message"),
    [(0.2, r"write Width\(rel=0.2\)"), ({"x": Width(abs=1)}, "matches nothing"), (Width(rel=0.5), "is 0")],
)
def test_a_width_that_cannot_be_judged_is_refused(width, message):
    with pytest.raises(CalibError, match=message):
        run_study(lambda calib, _: calib.record({"mu": Estimate(calib.rng.normal(), 1)}, {"mu": 0}), width=width)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "one name or more"),
        ({"n": []}, "empty"),
        ({"n": 5}, "Give a list"),
        ({"n": range(10**9)}, "1,000,000,000 designs"),
        ({"m": [1]}, r"Write the function as f\(calib, synthetic, m\)"),
        ({"runs": [1]}, "a column of the table"),
        ({"n": [-1, -2]}, "No design could run. With n=-1: .*negative"),
    ],
)
def test_a_grid_that_cannot_be_used_is_named(here, grid, message):
    with pytest.raises(CalibError, match=message):
        sweep(mean, grid, **here)


@pytest.mark.slow
def test_on_all_cores_a_design_that_breaks_is_alone_and_the_rest_is_reused(tmp_path):
    def run(stderr):
        def body(calib, synthetic, kind):
            assert kind != "raises"
            if kind == "dies":
                os._exit(1)
            normal(calib, stderr=stderr)

        return sweep(body, {"kind": ["fine", "raises", "dies", "fine too"]}, resume=tmp_path)

    first, again, other = run(1), run(1), run(0.5)
    assert first.table.verdict.tolist() == ["pass", "error", "error", "pass"]
    assert first.table.coverage[0] == first.table.coverage[3]
    assert again.table.equals(first.table)
    assert again.results[0].is_reused
    assert other.table.verdict[0] == "fail"


def choosing(calib, synthetic):
    is_big = calib.rng.random() < 0.3
    fit = {"mu": Estimate(error := calib.rng.normal(), 1 if is_big else 0.5)}
    fit |= {"n": Estimate(calib.rng.normal(), 1)} if is_big else {}
    calib.record(fit, {"mu": 0, "n": 0}, extra={"size": "big" if is_big else "small", "error": error})


@pytest.mark.parametrize("seed", range(4))
def test_names_that_are_not_judged_come_and_go_and_words_are_counted(seed):
    study = run_study(choosing, ignore="n", runs=400, seed=seed)
    rows = study.replicates
    counts = rows.query("parameter == 'mu'").groupby("size").covered.agg(["size", "mean"])
    found = {one.word: [one.runs, one.coverage["mu"]] for one in study.result.choices["size"]}
    assert found == {word: list(row) for word, row in counts.iterrows()}
    assert (found["big"][1], found["small"][1]) == pytest.approx((0.95, 2 * stats.norm.cdf(Z / 2) - 1), abs=0.09)
    assert study.summary.coverage["n"] == rows.query("parameter == 'n'").covered.mean()
    assert study.summary.absent["n"] == found["small"][0]
    assert "size=small" in repr(study)


def test_a_judged_name_may_not_come_and_go():
    with pytest.raises(CalibError, match=r"was not fitted|leave out n with"):
        run_study(choosing)


def test_the_cases_of_a_parametrised_check_are_a_sweep_in_every_report(project):
    source = """
    from pytest_coverage_calib import Width
    @pytest.mark.parametrize("name", ["<b>", "x"])
    @pytest.mark.parametrize("size", [1, 2])
    @coverage_check(width=Width(abs=3))
    def test_it(calib, size, name):
        calib.record({"mu": Estimate(size * calib.rng.normal(), size)}, {"mu": 0}, extra={"way": name})
    """
    result = project.write(source).run("--calib-html=page.html", "--calib-markdown=summary.md")
    result.assert_outcomes(passed=2, failed=2)
    assert result.checks[0]["case"] == {"size": 1, "name": "<b>"}
    assert "Within all limits: (size=1, name=<b>) and (size=1, name=x)." in result.text
    assert "way=x" in result.text
    page = (project.path / "page.html").read_text("utf-8")
    assert "mu: half-width by size" in page and "name=<b>" not in page
    assert "| sufficient |" in (project.path / "summary.md").read_text("utf-8")
