import json
import math

import numpy as np
import pandas as pd
import pytest
from pastas_models import solved

from pytest_coverage_calib import AR1, CalibError, check_held_out
from pytest_coverage_calib.engine.plain import from_plain, to_plain
from pytest_coverage_calib.values import HeldOut
from pytest_coverage_calib.wells.head_plot import head_plot
from pytest_coverage_calib.wells.held_out import examine
from pytest_coverage_calib.wells.preparation import original_of

pytestmark = pytest.mark.pastas


@pytest.fixture(scope="module")
def model():
    return solved(noise=AR1(0.05, alpha=20))


def test_a_well_is_examined_as_plain_data(model):
    found, plot = both = examine(original_of(model, None), 0.95)
    assert from_plain(json.loads(json.dumps(to_plain(both), allow_nan=False)), tuple[HeldOut, dict]) == both
    assert (found.message, found.rules_out) == (check_held_out(model).message, 0.665)
    assert sum(season.heads for season in found.stretches.values()) == found.heads
    assert all(len(values) <= 300 for name in ("heads", "fit", "band") for values in plot[name].values())
    assert 1999.9 < plot["split"] <= plot["band"]["years"][0] < 2000
    assert plot["fit"]["values"][0] == pytest.approx(model.simulate().iloc[0])


def test_a_refit_that_raises_is_undecided_with_its_cause(model, monkeypatch):
    original = original_of(model, None)
    monkeypatch.setattr(type(model), "solve", lambda *args, **keywords: 1 / 0)
    found, plot = examine(original, 0.95)
    assert (found.verdict, plot["band"], plot["split"]) == ("undecided", None, None)
    assert math.isnan(found.coverage)
    assert "ZeroDivisionError" in found.message
    assert plot["heads"]["values"]


def test_thinning_draws_no_head_on_the_wrong_side_of_the_band():
    times = pd.date_range("2000", periods=4000)
    heads = pd.Series(np.random.default_rng(0).normal(0, 9, len(times)), times)
    plot = head_plot(heads, heads, pd.DataFrame({"low": heads - 0.1, "high": heads + 0.1}), times[0])
    low, high = (np.interp(plot["heads"]["years"], plot["band"]["years"], plot["band"][end]) for end in ("low", "high"))
    assert ((low < plot["heads"]["values"]) & (plot["heads"]["values"] < high)).all()


def test_a_step_after_the_split_is_not_held_against_the_model():
    model = solved("StepModel")
    with pytest.raises(CalibError, match=r"step_A of .* has no effect on the heads up to 1997"):
        check_held_out(model, "1997-10")
    assert check_held_out(model, "1999").heads > 0
