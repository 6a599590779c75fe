"""Stored models in every format, from made-up results."""

import csv
import io
import math
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pytest_coverage_calib.engine.result import (
    CheckResult,
    Fault,
    Grounds,
    ParameterResult,
    RuledOut,
    RunResult,
    WellFigures,
)
from pytest_coverage_calib.reports import rows
from pytest_coverage_calib.reports.data import to_json
from pytest_coverage_calib.reports.findings import worded
from pytest_coverage_calib.reports.html import to_html
from pytest_coverage_calib.reports.markdown import to_markdown
from pytest_coverage_calib.reports.spreadsheet import to_csv
from pytest_coverage_calib.reports.terminal import Terminal, network_text
from pytest_coverage_calib.values import HeldOut

YEARS = np.linspace(1990, 2020, 300)
HEADS = 20 + np.sin(6.28 * YEARS)
WELL = {
    "heads": {"years": list(YEARS), "values": list(HEADS)},
    "fit": {"years": list(YEARS), "values": [math.nan, *HEADS[1:]]},
    "band": {"years": list(np.linspace(2012, 2020, 300)), "low": list(HEADS - 0.3), "high": list(HEADS + 0.3)},
    "split": 2012.0,
}
HELD_OUT = HeldOut("pass", 0.94, 60, "2012-01-01", "It holds 94%.", rules_out=0.665)


def parameter(name, coverage, *failing, estimate=400.0, widen=1.0):
    return ParameterResult(
        name,
        "parameter",
        verdict="fail" if failing else "pass",
        failing=list(failing),
        truth=estimate,
        coverage=coverage,
        coverage_interval=[coverage - 0.03, coverage + 0.02],
        allowed=[0.92, 0.98],
        bias=-0.4,
        widen=widen,
        bias_limit=0.25,
        measures={"bias": {"value": -2.0, "mc_error": 0.1}},
        counts={"failed": 0},
        well=WellFigures(estimate, estimate - 10, estimate + 10),
    )


def well(name, *parameters, **more):
    ruling = "fail" if any(one.failing for one in parameters) else "pass"
    rules = {"low": "coverage", "bias": "bias"}
    faults = [Fault(rules[one.failing[0]], one.name, one.failing, [one.name]) for one in parameters if one.failing]
    known = {
        "grounds": Grounds(faults, [RuledOut("coverage", 0.89)]),
        "runs": 400,
        "target": 0.95,
        "held_out": HELD_OUT,
        "plots": {"well": WELL},
    } | more
    return CheckResult(f"id of {name}", ruling, model=name, parameters=list(parameters), **known)


GOOD = well("good", parameter("gain", 0.95, estimate=90.0))
NARROW = well(
    "narrow",
    parameter("shape", 0.94, "bias", estimate=-3.0, widen=1.9),
    parameter("gain", 0.8, "low", estimate=1000.0, widen=1.5),
)
SHORT = well("short", replace(parameter("gain", 0.571), verdict="undecided"), runs=7, unfinished="time ran out")
BROKEN = CheckResult("x", model="<b>broken</b>", error="It is\ndamaged.", error_in=3, command="pytest")
RUN = RunResult([GOOD, NARROW, SHORT, BROKEN])
FORMATS = {
    "terminal": lambda run: "\n".join(line for _, line in Terminal().summary(run, 0)),
    "verbose": lambda run: "\n".join(line for _, line in Terminal().summary(run, 1)),
    "repr": lambda run: network_text(run.checks, 100),
    "markdown": to_markdown,
    "html": to_html,
}


def test_a_row_has_the_figures_of_one_parameter_and_widens_only_where_that_helps():
    table = pd.DataFrame(rows.parameter_rows(RUN.checks))
    assert list(table) == rows.parameter_columns([])
    assert list(table.verdict) == ["pass", "fail", "fail", "undecided", "error"]
    np.testing.assert_equal(list(table.widen), [np.nan, np.nan, 1.5, np.nan, np.nan])
    np.testing.assert_equal(list(table.coverage), [0.95, 0.94, 0.8, np.nan, np.nan])
    assert table.reason[4] == "It is damaged."
    _, narrow, short, _ = rows.model_rows(RUN.checks)
    assert tuple(narrow) == rows.MODEL_COLUMNS
    assert [narrow[key] for key in ("worst", "coverage", "widen", "held_out_rules_out")] == ["gain", 0.8, 1.5, 0.665]
    assert "time ran out" in short["reason"]


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_reasons_and_stated_intervals_and_nothing_that_misleads(form):
    text = " ".join(FORMATS[form](RUN).split())
    reason = "The estimate is too low on average, by 0.4 times its own spread; 0.25 is allowed."
    for wanted in ("990 to 1010", reason, "rules out 66.5% or less", "damaged", "model is right"):
        assert wanted in text
    assert "truth" not in text
    assert "57.1%" not in text


@pytest.mark.parametrize("width", [60, 80, 120])
def test_the_table_of_models_fits_the_terminal(width):
    assert max(map(len, network_text(RUN.checks, width).splitlines())) <= width


def test_a_network_names_the_likely_cause():
    gain = replace(parameter("gain", 0.5, "low", widen=3.0), autocorrelation=0.8, se_over_sd=0.33, source="pastas")
    assert "no noise model" in " ".join(network_text([well("bare", gain)], 100).split())


def test_a_pass_far_from_the_target_says_that_this_is_expected():
    low = replace(GOOD.parameters[0], coverage=0.17, allowed=[0.05, 0.3])
    check = replace(GOOD, model=None, held_out=None, parameters=[low])
    assert "worst gain 17.0% (5% to 30% is expected)" in FORMATS["terminal"](RunResult([check]))


@pytest.mark.parametrize(("width", "count"), [(50, 0), (200, 2)])
def test_the_legend_explains_only_columns_that_fit(width, count):
    check = replace(GOOD, parameters=[replace(GOOD.parameters[0], half_width=10.0)])
    assert Terminal(width).failure(check).count("half-width") == count


def test_a_passing_check_is_one_line_that_keeps_its_cautions():
    check = replace(GOOD, model=None, held_out=None, grounds=replace(GOOD.grounds, close=["gain"]))
    assert FORMATS["terminal"](RunResult([check])) == "PASS  id of good  400 runs, worst gain 95.0%; close call"
    assert "A pass rules out coverage of 89% or less." in FORMATS["verbose"](RunResult([check]))


@pytest.mark.parametrize("form", [FORMATS["verbose"], to_html, to_json, lambda run: to_markdown(run).replace("\\", "")])
def test_an_error_says_on_one_line_where_to_look(form):
    command = "pytest " + "long/" * 30
    for known, where in [
        ({"command": command}, f"In replicate 3. Look at it:  {command} --calib-seed 7 --calib-replay 3"),
        ({}, "In replicate 3 of seed 7."),
    ]:
        result = CheckResult("x", seed=7, error="It broke.", error_in=3, **known)
        assert where in form(RunResult([result]))
        assert worded(worded(result)).error == f"It broke.\n{where}"


def test_names_that_excel_would_convert_stay_text_and_numbers_stay_numbers():
    risky = ["=A1", "+x", "-x", "@x", " =1", "1-2", "12E3", "007", "1/2", "MAR1", "3 pm", "5%", "TRUE", "'a"]
    plain = ["B32C0639", "nb1", "Marum", "12E", 'a,"b"', "水位"]
    text = to_csv(RunResult([replace(NARROW, model=name) for name in risky + plain]))
    assert text.startswith("\ufeffmodel,")
    assert text.count("\n") == text.count("\r\n")
    first = next(csv.DictReader(io.StringIO(text)))
    assert (first["estimate"], first["widen"]) == ("-3.0", "")
    table = pd.read_csv(io.BytesIO(text.encode()))
    assert list(table.model[::2]) == [f"'{name}" for name in risky] + plain
    assert table.bias.dtype == float


def test_each_of_200_wells_has_its_plot_on_a_small_page():
    html = to_html(RunResult([replace(NARROW, model=f"well {index}") for index in range(200)]))
    assert html.count('<figure class="well">') == 200
    assert len(html.encode()) < 4_000_000
    assert not re.search(r"\bnan\b", html)


def test_in_a_browser_the_table_sorts_by_keyboard_and_fits_a_phone():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 375, "height": 900})
        page.set_content(to_html(RUN))

        def sorted_by(heading, column):
            page.get_by_role("button", name=heading).press("Enter")
            return page.locator(f"#overview tbody .{column}").all_text_contents()

        assert page.locator("#overview tbody .name").last.text_content() == "<b>broken</b>"
        assert sorted_by("Estimate", "estimate") == ["-3", "90", "400", "1000", ""]
        assert sorted_by("Estimate", "estimate") == ["1000", "400", "90", "-3", ""]
        assert sorted_by("Verdict", "verdict") == ["ERROR", "FAIL", "FAIL", "undecided", "pass"]
        assert page.evaluate((Path(__file__).parents[2] / "fixtures" / "layout_faults.js").read_text()) == []

        ends = WellFigures(400.0, -0.001469, -0.0008713, low=-0.00154, high=-0.0008745, note="")
        page.set_content(
            to_html(RunResult([well("B49F0232_1", replace(parameter("constant_d", 0.95), well=ends)), SHORT]))
        )
        for width in (1080, 1140, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
