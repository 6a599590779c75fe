"""Every format, made from one run that has gone wrong in many ways."""

import json
import re
import shutil
from dataclasses import fields, replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from estimators import normal
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

from pytest_coverage_calib import Estimate, run_study
from pytest_coverage_calib.engine.result import CheckResult, ParameterResult, RunResult, Stored
from pytest_coverage_calib.engine.results.plot_data import plot_data
from pytest_coverage_calib.reports.account import account_of
from pytest_coverage_calib.reports.data import to_json
from pytest_coverage_calib.reports.html import to_html
from pytest_coverage_calib.reports.markdown import to_markdown
from pytest_coverage_calib.reports.rows import model_rows
from pytest_coverage_calib.text import percent_beside
from pytest_coverage_calib.values import Change, HeldOut

ROOT = Path(__file__).parents[2]
NAMES = ["$x_$/<script>alert(1)</script>", "_水位 уровень/a|b `c` **d**"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def rendered(markdown):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return Page(parser.render(markdown))


@pytest.fixture
def failing(project, monkeypatch):
    shutil.copy(ROOT / "fixtures" / "failing_project" / "test_wells.py", project.path)
    project.run("--calib-save", "-k", "baseline")
    monkeypatch.setenv("STDERR", "0.85")
    return project


@pytest.mark.slow
def test_names_stay_text_in_every_format_under_xdist(failing, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    result = failing.run("-n2", "--calib-html=r.html", "--calib-markdown=r.md", "--junitxml=r.xml")
    result.assert_outcomes(failed=7)
    page, summary = (
        Page((failing.path / "r.html").read_text("utf-8")),
        rendered((failing.path / "r.md").read_text("utf-8")),
    )
    properties = {entry.get("name") for entry in ElementTree.parse(failing.path / "r.xml").iter("property")}
    for name in NAMES:
        assert name in page.texts
        assert name in summary.texts
        assert f"calib.coverage.{name}" in properties
    assert "script" not in summary.tags
    assert (failing.path / "r.html").read_text("utf-8").count("<script") == 1
    assert all(link.startswith("#") for link in page.links)
    groups = ["Decision", "Intervals", "Estimates", "Estimators", "Agreement", "Draws", "Bands", "Before and after"]
    assert set(groups) <= set(page.texts)

    strict = json.loads((failing.path / "report.json").read_text(), parse_constant=pytest.fail)
    assert strict["checks"][2]["parameters"][0]["bias"] is None

    rows = [line for line in result.outlines if re.search(r"\(\d+ to \d+\)", line)]
    assert len(rows) > 20
    assert max(map(len, rows)) <= 80
    assert r"_\u6c34\u4f4d" in result.text


@pytest.mark.slow
def test_in_a_browser_nothing_is_clipped_or_overlaps_at_either_width(failing):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    failing.run("--calib-html=r.html")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        for width in (1280, 375):
            page = browser.new_page(viewport={"width": width, "height": 900})
            page.on("dialog", lambda _: pytest.fail("a script ran"))
            page.goto((failing.path / "r.html").as_uri())
            assert page.locator("figure svg").count() > 30
            assert page.evaluate((ROOT / "fixtures" / "layout_faults.js").read_text()) == []


@given(
    st.text(st.sampled_from("ab1 _*`|<>&[]()#-+.!~$\\:@=é"), min_size=1).filter(
        lambda text: text == " ".join(text.split())
    )
)
def test_any_id_and_message_stay_text_in_markdown(text):
    page = rendered(to_markdown(RunResult([CheckResult(text, error=text)])))
    assert page.texts.count(text) == 2
    assert f"ERROR: {text}" in page.texts


@pytest.mark.slow
def test_a_page_of_100_checks_stays_small_and_draws_the_worst():
    def result(stderr):
        study = run_study(lambda calib, _: normal(calib, "abcde", stderr))
        return replace(study.result, plots=plot_data(study._check, study.result))

    html = to_html(RunResult([result(1)] * 99 + [result(0.3)]))
    assert len(html.encode()) < 3_000_000
    first = html.split("<section")[1]
    assert "FAIL" in first
    assert "<figure>" in first


def test_study_plot_draws_the_same_panels_and_takes_no_name_for_mathematics():
    figure = run_study(lambda calib, _: normal(calib, ["$x_$"]), runs=100).plot()
    figure.canvas.draw()
    titles = [axes.get_title("left") for axes in figure.axes]
    pyplot.close(figure)
    assert titles == ["Decision: $x_$", "Decision: All levels", "Intervals: $x_$", "Estimates: $x_$"]


def test_achieved_coverage_follows_the_nominal_level_for_students_intervals():
    def body(calib, _):
        calib.record({"a": Estimate(calib.rng.standard_t(3), 1, df=3)}, {"a": 0})

    study = run_study(body, runs=20_000)
    (drawn,) = plot_data(study._check, study.result)["parameters"]
    np.testing.assert_allclose(drawn["achieved"], drawn["levels"], atol=0.012)


@pytest.mark.parametrize(
    ("estimate", "cause"),
    [
        (lambda z, u: Estimate(z + 2, 1), "bias, not narrow intervals"),
        (lambda z, u: Estimate(z, 1e-9 if u < 0.3 else 1), "collapses"),
        (lambda z, u: Estimate(z + 500 * (u < 0.15), 1), "wrong optimum"),
        (lambda z, u: Estimate(min(z, -0.5), 0.2, at_bound=z > -0.5), "on a bound"),
        (lambda z, u: Estimate(z, 0.6), None),
    ],
)
def test_a_cause_is_given_only_where_the_evidence_is_plain(estimate, cause):
    study = run_study(lambda calib, _: calib.record({"a": estimate(calib.rng.normal(), calib.rng.random())}, {"a": 0}))
    found = account_of(study.result).cause
    assert study.verdict == "fail"
    assert cause in found if cause else found is None


def test_a_models_row_is_about_its_physical_parameters_in_every_mode(tmp_path):
    def body(calib, _):
        first, second = calib.rng.normal(size=2)
        calib.record({"a": Estimate(first, 0.8), "alpha": Estimate(second, 0.2, nuisance=True)}, {"a": 0, "alpha": 0})

    stored = {"baseline": tmp_path / "stored.txt"}
    for options in ({}, stored | {"save": True}, stored):
        (row,) = model_rows([replace(run_study(body, runs=1000, **options).result, model="well.pas")])
        assert row["worst"] == "a"
        assert row["widen"] == pytest.approx(1 / 0.8, abs=0.1)


def test_a_share_just_outside_its_range_does_not_round_into_it():
    assert [percent_beside(share, [0.92]) for share in (0.91996, 0.92, 0.93)] == ["91.996%", "92.0%", "93.0%"]


def test_every_field_of_the_json_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "formats.md").read_text()))
    result = CheckResult("x", parameters=[ParameterResult("a", "parameter")])
    report = json.loads(to_json(RunResult([result])))
    (check,), (execution,) = report["checks"], report["execution"]
    names = {field.name for kind in (Change, Stored, HeldOut) for field in fields(kind)}
    assert {*names, *check, *execution, *check["parameters"][0]} - documented == set()
