"""Draw the picture of a sheet in report.md, for a made-up well: python docs/draw_sheet.py

It needs Playwright and Chromium.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pastas as ps
from playwright.sync_api import sync_playwright

from pytest_coverage_calib import AR1, default_weather, report_models


def made_up_well():
    rng, (rain, evap) = np.random.default_rng(0), (1000 * series for series in default_weather())
    rates = pd.Series(np.repeat(rng.uniform(1000, 5000, 41), 366)[: len(rain)], rain.index, name="waterworks")
    times = pd.date_range("2000-01-14", "2016-12-31", freq="14D")

    def build(heads):
        model = ps.Model(heads, name="North-7")
        ps.RechargeModel(model, rain, evap, ps.Exponential(), name="rch")
        ps.StressModel(model, rates, ps.Exponential(), name="waterworks", settings="well", up=False)
        return model

    clean = build(pd.Series(rng.normal(size=len(times)), times)).simulate(np.array([0.45, 120, -0.9, -1e-4, 60, 12.3]))
    model = build(clean[times] + AR1(0.07, alpha=30)(rng, times))
    ps.ArNoiseModel(model)
    model.set_parameter("noise_alpha", initial=14)
    model.solve(report=False)
    return model


if __name__ == "__main__":
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = report_models(made_up_well(), ["GHG", "GLG", "recharge", "drawdown"], period=8, unit="m NAP")
        report.to_html(path := Path(folder, "report.html"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 680, "height": 1000})
        page.emulate_media(media="print")
        page.goto(path.as_uri())
        page.locator(".sheet").screenshot(path=Path(__file__).with_name("sheet.png"))
