import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from pastas_models import EIGHT_YEARS, solved

from pytest_coverage_calib import AR1, CalibError, check_models, corrected_intervals, report_models
from pytest_coverage_calib.fits.pastas_api import set_heads, unsolved_copy
from pytest_coverage_calib.reports.sheets import Figure
from pytest_coverage_calib.studies import well as well_module
from pytest_coverage_calib.wells.corrected import Corrected
from pytest_coverage_calib.wells.quantities import About

ASKED = ["GHG", "GLG", "recharge", "drawdown"]
ODD = "<b>x</b> & =1"


def here(*source, **keywords):
    with ThreadPoolExecutor(1) as pool:
        return report_models(*source, executor=pool, **keywords)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    broken = tmp_path_factory.mktemp("models") / "broken.pas"
    broken.write_text("{")
    wells = {ODD: "Linear", "pumped": "WellModel"}
    return {"broken": broken} | {
        name: solved(component, AR1(0.02, alpha=10), times=EIGHT_YEARS) for name, component in wells.items()
    }


@pytest.fixture(scope="module")
def report(models):
    return here(models, ASKED, unit="m NAP")


@pytest.mark.xdist_group("report")
class TestOneNetwork:
    def test_its_figures_are_those_of_corrected_intervals(self, report, models):
        table = report.table.set_index(["model", "parameter"])
        alone = corrected_intervals(models[ODD], ASKED[:3], params=[])
        columns = ["estimate", "low", "high", "measured", "note"]
        pd.testing.assert_frame_equal(table.loc[ODD].loc[ASKED[:3], columns], pd.DataFrame(alone)[columns])
        assert list(table.loc[ODD].unit) == ["m NAP", "m NAP", "m/year", ""]
        assert table.loc["pumped"].unit["drawdown_s_w1"] == "m"
        assert table.loc[ODD].years["GHG"] == "April 1993 to March 2001"
        assert "That needs a WellModel" in table.loc[ODD].note["drawdown"]
        assert report.table.model.iloc[-1] == "broken"

    def test_the_page_and_the_file_keep_names_as_text_and_unused_wells_last(self, report, tmp_path):
        report.to_html(page := tmp_path / "new" / "r.html", title="<i>Polder</i>")
        report.to_csv(tmp_path / "r.csv")
        text = page.read_text("utf-8")
        assert not re.search("<b>x|<i>Polder|nan|None", text)
        assert text.index("&lt;b&gt;x") < text.index('id="well-2"') < text.index("broken")
        assert list(pd.read_csv(tmp_path / "r.csv").estimate.dropna()) == pytest.approx(report.table.estimate.dropna())
        assert repr(report).startswith("3 wells: 2 borne out")

    @pytest.mark.slow
    def test_in_a_browser_each_sheet_is_one_page_of_a4(self, report, tmp_path):
        api = pytest.importorskip("playwright.sync_api")
        if not (chromium := shutil.which("chromium")):
            pytest.skip("chromium is not on PATH")
        report.to_html(tmp_path / "r.html")
        with api.sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
            page = browser.new_page(viewport={"width": 375, "height": 900})
            page.goto((tmp_path / "r.html").as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            pdf = page.pdf(prefer_css_page_size=True)
        assert len(re.findall(rb"/MediaBox \[0 0 59[45][\d.]* 84[12]", pdf)) == 4


def test_heads_after_the_calibration_can_refute_a_model_and_its_own_unit_stays(models):
    model, heads = unsolved_copy(models[ODD]), models[ODD].oseries.series_original
    set_heads(model, heads - 0.5 * (heads.index > "2000"))
    model.oseries.metadata["unit"] = "cm"
    model.solve(tmax="1999-12-31", report=False)
    (row,) = here(model, [], params="constant_d", unit="m NAP").table.itertuples()
    assert (row.held_out, row.unit) == ("fail", "cm")
    assert "holds 0% of the 78 heads outside" in row.held_out_reason


def test_a_long_call_shows_progress_also_in_a_log(models, monkeypatch, capsys):
    for patience, is_shown in ((1000, False), (1e-6, True)):
        monkeypatch.setattr("pytest_coverage_calib.studies.progress._PATIENCE_SECONDS", patience)
        here(models[ODD], ["recharge"])
        corrected_intervals(models[ODD], params="s_A")
        said = capsys.readouterr().err
        assert ("wells:" in said, "corrected intervals:" in said) == (is_shown, is_shown)


def test_a_resumed_well_is_not_fitted_again_until_something_changes(models, tmp_path, monkeypatch):
    prepared, prepare = [], well_module.prepare
    monkeypatch.setattr(well_module, "prepare", lambda *given: prepared.append(1) or prepare(*given))

    def run(quantities=("recharge",), **keywords):
        prepared.clear()
        return here(models[ODD], quantities, resume=tmp_path, **keywords).table, len(prepared)

    late = run(max_time=1e-6)[0]
    assert "With resume=True" in late.note[0]
    (first, fits), (again, refits) = run(), run(unit="cm")
    assert (fits, refits) == (1, 0)
    pd.testing.assert_frame_equal(first, again)
    for change in ({"period": ("1995", "1996")}, {"level": 0.8}, {"params": "s_A"}):
        assert not run(**change)[0].equals(first)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"quantities": []}, "nothing to report"),
        ({"quantities": ["GVG"]}, "is not a quantity"),
        ({"unit": 1}, "unit=1"),
        ({"params": "nope"}, "matches nothing"),
        ({"level": 95}, "level=95"),
    ],
)
def test_mistakes_are_refused_before_any_fit(models, keywords, message):
    with pytest.raises(CalibError, match=message):
        report_models(models[ODD], **keywords)


@pytest.mark.parametrize(
    ("kind", "unit", "values", "is_open", "estimate", "interval"),
    [
        ("GHG", "m NAP", (1700.9712, 1700.9049, 1701.0411), (False, False), "1700.97", "1700.90 to 1701.05"),
        ("GHG", "cm", (-0.2, -7.4, 8.2), (False, False), "0", "-8 to 9"),
        ("recharge", "mm/year", (383.2, 151.7, 548.9), (False, False), "380", "150 to 550"),
        ("t95", "days", (2524.0, 1094.9, 25710.0), (False, True), "2500", "at least 1000"),
        ("drawdown", "m", (0.0512, 0.0, 0.0631), (True, True), "0.05", "not determined"),
    ],
)
def test_digits_follow_the_interval_and_its_ends_go_outward(kind, unit, values, is_open, estimate, interval):
    figure = Figure(
        kind, About(kind, "1991 to 2020", "."), values[0], Corrected(*values[1:], [], is_open=is_open), unit, 0.95
    )
    assert figure.range == interval
    assert ("do not rely" if all(is_open) else f"about {estimate} {unit}") in figure.sentence
    assert "1991 to 2020" in figure.sentence


@pytest.mark.slow
def test_the_page_of_check_models_has_only_the_rows_that_were_asked_for(models, tmp_path):
    check_models({name: models[name] for name in ("broken", ODD)}, params=[], quantities=["GHG"], runs=3).to_html(
        tmp_path / "n.html"
    )
    overview = re.search(r'<table id="overview".*?</table>', (tmp_path / "n.html").read_text("utf-8"), re.DOTALL)[0]
    assert re.findall(r'class="words parameter">(.*?)<', overview) == ["GHG", ""]
