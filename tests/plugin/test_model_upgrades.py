"""Baselines of twins across versions of Pastas, and of this package."""

import os
import subprocess
from dataclasses import replace

import numpy as np
import pastas as ps
import pytest
from pastas_models import solved

from pytest_coverage_calib import AR1, Estimate, Fit, run_study
from pytest_coverage_calib.engine.column import Column
from pytest_coverage_calib.engine.judging.baseline import Baseline
from pytest_coverage_calib.engine.storage import baseline_file
from pytest_coverage_calib.stats.paired import Fits
from pytest_coverage_calib.wells import residual_noise

pytestmark = pytest.mark.pastas
MODELS = ["--calib-models=*.pas", "--calib-models-against=baseline"]
SAVE = ["--calib-save", "--calib-runs=105"]
RENAMED = ["One", "ThresholdTransform", "WellModel"]


def rewrite_baseline(project, change):
    (path,) = project.path.glob("calib_baselines/**/*.txt")
    path.write_bytes(baseline_file.dumps(change(baseline_file.loads(path.read_bytes(), path.name))))


@pytest.mark.slow
def test_a_baseline_of_twins_that_trusted_the_noise_model_gets_the_upgrade_step(project, monkeypatch):
    def fix_alpha(model):
        model.set_parameter("noise_alpha", initial=1.0, vary=False)

    def without_recipe(baseline):
        return replace(baseline, samples=[{key: one[key] for key in ("truth", "data")} for one in baseline.samples])

    solved(noise=AR1(0.05, alpha=50), prepare=fix_alpha).to_file(project.path / "earlier.pas")
    with monkeypatch.context() as patch:
        patch.setattr(residual_noise, "_is_borne_out", lambda *args: True)
        patch.setattr("pytest_coverage_calib.wells.preparation._prepared", {})
        project.run(*MODELS, *SAVE).assert_outcomes(passed=1)
    assert "no longer those of the baseline" in project.run(*MODELS).text
    rewrite_baseline(project, without_recipe)
    result = project.run(*MODELS)
    result.assert_outcomes(failed=1)
    assert "To upgrade, run once with --calib-save" in result.text


def test_a_baseline_is_read_under_the_names_and_scale_of_the_installed_pastas():
    forward = not ps.__version__.startswith("1.")
    then, now, factor = (["s_d", "w_b"], ["s_A", "w_b"], 0.5) if forward else (["s_A", "w_b"], ["s_d", "w_b"], 2)
    columns = [Column(f"fit/{name}", name, "fit/", False, False) for name in then]
    samples = [{"truth": {column.name: 4.0 for column in columns}, "data": []}]
    stored = Baseline(
        "", 0, 0.95, {"pastas": "1.14.0" if forward else "2.0.1"}, columns, samples, Fits(*np.ones((3, 1, 2)))
    )
    renamings = [("s_d", "s_A", 1), ("w_b", "w_b", 0.5)]
    read = stored.under_current_names(renamings).under_current_names(renamings)
    assert [column.short_name for column in read.columns] == now
    assert read.samples[0]["truth"] == {f"fit/{now[0]}": 4, "fit/w_b": 4 * factor}
    assert np.concatenate(read.fits).tolist() == [[1, factor], [1, factor], [1, 1]]
    assert replace(stored, versions={"pastas": ps.__version__}).under_current_names(renamings).columns == columns


def test_levels_and_pairs_are_renamed_with_their_parameters(tmp_path):
    def stored(names, scale):
        def body(calib, _):
            errors = dict(zip(names, calib.rng.normal(size=2) * scale, strict=True))
            fit = Fit({name: Estimate(error, scale) for name, error in errors.items()}, np.eye(2) * scale**2)
            calib.record(fit, dict.fromkeys(names, 0.0), label="fit")

        run_study(body, levels=(0.5,), joint=True, runs=200, baseline=tmp_path / names[0], save=True)
        return baseline_file.loads((tmp_path / names[0]).read_bytes(), "")

    on_1, on_2 = stored(["t_1", "t_2"], 1.0), stored(["t_d", "t_f"], 0.5)
    then, now, version = (on_2, on_1, "2.0.1") if ps.__version__.startswith("1.") else (on_1, on_2, "1.14.0")
    read = replace(then, versions={"pastas": version}).under_current_names([("t_1", "t_d", 0.5), ("t_2", "t_f", 0.5)])
    assert read.columns == now.columns
    assert len(read.columns) == 6
    assert read.fits.width == pytest.approx(now.fits.width, rel=1e-3)


@pytest.mark.long
def test_renamed_parameters_saved_on_pastas_1_14_are_compared_on_2(project):
    if not (previous := os.environ.get("CALIB_PREVIOUS_PYTHON")):
        pytest.skip("CALIB_PREVIOUS_PYTHON does not name a Python with Pastas 1.14")
    build = f"from pastas_models import solved\nfor name in {RENAMED}: solved(name).to_file(name + '.pas')"
    subprocess.run([previous, "-c", build], check=True)
    subprocess.run([previous, "-m", "pytest", *MODELS, *SAVE], check=True)
    checks = project.run(*MODELS).checks
    assert len(checks) == len(RENAMED)
    # So short a baseline is undecided by one interval whose end rounds the other way, so look at the figures.
    for check in checks:
        assert check["verdict"] in ("pass", "undecided")
        for parameter in check["parameters"]:
            assert parameter["change"]["width_ratio"] == pytest.approx(1, abs=0.01)
            assert parameter["change"]["shift"] == pytest.approx(0, abs=0.02)
