"""Changes to real Pastas fits, against their baseline."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_coverage_calib import AR1, default_weather, fit_pastas, run_study
from pytest_coverage_calib.fits.readers import read_fit

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("real baselines")]
RAIN = default_weather().rain


def heads(synthetic):
    return synthetic.heads(RAIN, A=400, n=1.1, a=100, d=20, noise=AR1(0.1, rho=0.9), tmin="1990", tmax="1999")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The baseline's path, and its fits, so that each change does not have to repeat them.

    They are found by a draw, since a body that reads its index never passes early.
    """
    path, fits = tmp_path_factory.mktemp("stored") / "run.txt", {}

    def body(calib, synthetic):
        data = heads(synthetic)
        fits[calib.rng.random()] = fit = read_fit(fit_pastas(data), data.truth, 0.95)
        calib.record(fit, data.truth)

    summary = run_study(body, baseline=path, save=True, runs=600).summary
    return path, fits, summary.empirical_se


def scaled(factor, share=1.0):
    return lambda e, chance, sd, truth, other: replace(e, stderr=e.stderr * (factor if chance < share else 1))


CHANGES = {
    "none": (scaled(1), "pass", 110, None),
    "standard errors + 3%": (scaled(1.03), "pass", 600, None),
    "standard errors - 3%": (scaled(0.97), "pass", 600, None),
    "a tenth end elsewhere": (lambda e, chance, sd, truth, other: other if chance < 0.1 else e, "pass", 600, None),
    "standard errors - 10%": (scaled(0.9), "fail", 40, "worse"),
    "standard errors x 1000": (scaled(1000), "fail", 40, "worse"),
    "shifted by 0.2 sd": (
        lambda e, chance, sd, truth, other: replace(e, value=e.value + 0.2 * sd),
        "fail",
        40,
        "worse",
    ),
    "errors and intervals x 10": (
        lambda e, chance, sd, truth, other: replace(e, value=truth + 10 * (e.value - truth), stderr=10 * e.stderr),
        "fail",
        40,
        "worse",
    ),
    "30% collapsed": (scaled(1e-6, 0.3), "fail", 150, "worse"),
    "40% x 100": (scaled(100, 0.4), "fail", 150, None),
    "7% fail": (scaled(np.nan, 0.07), "fail", 600, "worse"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_in_the_results(stored, name):
    (path, fits, sd), (change, verdict, most, looks) = stored, CHANGES[name]
    others = dict(zip(fits, [*fits.values()][300:] + [*fits.values()][:300], strict=True))

    def body(calib, synthetic):
        truth, chance = heads(synthetic).truth, calib.rng.random()
        fit, other = fits[chance], others[chance]
        calib.record({n: change(e, chance, sd[n], truth[n], other[n]) for n, e in fit.items()}, truth)

    study = run_study(body, baseline=path)
    print(study.verdict, "after", study.runs, "fits")
    assert (study.verdict, study.runs <= most) == (verdict, True), study
    assert looks is None or f"looks {looks}" in " ".join(repr(study).split()), study


def study_with(path, solve, **options):
    def body(calib, synthetic):
        data = heads(synthetic)
        calib.record(fit_pastas(data, **solve), data.truth)

    return run_study(body, baseline=path, **options)


@pytest.mark.parametrize("solve", [{"jac": "3-point"}, {"noise_model": False}], ids=str)
def test_a_change_in_the_fit_fails_as_worse(stored, solve):
    study = study_with(stored[0], solve)
    print(study.verdict, "after", study.runs, "fits")
    assert study.verdict == "fail"
    assert "looks worse" in " ".join(repr(study).split()), study


def test_adding_the_noise_model_fails_as_better(tmp_path):
    study_with(tmp_path / "run.txt", {"noise_model": False}, save=True, runs=150)
    study = study_with(tmp_path / "run.txt", {})
    print(study.verdict, "after", study.runs, "fits")
    assert study.verdict == "fail"
    assert "looks better" in " ".join(repr(study).split()), study
