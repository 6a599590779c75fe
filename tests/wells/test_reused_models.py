"""An unchanged stored model needs no fit, and a changed one is never taken for it."""

import os
import shutil
from pathlib import Path

import pastas
import pytest
from pastas_models import solved

from pytest_coverage_calib import White, check_models

pytestmark = [pytest.mark.pastas, pytest.mark.slow]
QUICK = {"tol": 0.15, "bias": None, "beta": 0.2}
HARM_TO_A_THIRD = """
def solve(self, *args, solve=Model.solve, **keywords):
    solve(self, *args, **keywords)
    if (round(1e6 * self.observations().iloc[5]) - {real}) % 3 == 1:
        self._parameters["stderr"] /= 100
Model.solve = solve
"""
NO_PASTAS = "import sys\ndef pytest_sessionfinish(): print('imported:', 'pastas' in sys.modules)"


@pytest.fixture(scope="module")
def models():
    return [solved("Exponential", White(0.05), seed) for seed in range(3)]


def test_pytest_keeps_twins_held_out_heads_and_corrected_intervals(project, models):
    for name, model in zip("ab", models, strict=False):
        model.to_file(project.path / f"{name}.pas")
    project.pytester.makeconftest(NO_PASTAS)
    args = ["--calib-models=*.pas", "--calib-models-correct", "--calib-resume", "--calib-models-tol=0.15"]
    args += ["--calib-runs=60", "-o", "calib_beta=0.2"]
    first, again = project.run(*args, fresh=True), project.run(*args, fresh=True)
    assert ("imported: True" in first.text, "imported: False" in again.text) == (True, True)
    assert again.checks == first.checks
    assert again.checks[0]["parameters"][0]["low"] < again.checks[0]["parameters"][0]["estimate"]
    models[2].to_file(project.path / "b.pas")
    changed = project.run(*args, "-n2")
    assert "Started afresh: replicate 0 now gives another result" in changed.text
    assert [bool(entry["reused"]) for entry in changed.report["execution"]] == [True, False]
    assert changed.checks == project.run(*args, "--calib-journal=other").checks


def test_an_edit_to_pastas_is_replayed_once_and_a_quick_pass_does_not_settle_it(project, models, tmp_path, monkeypatch):
    def run(*more):
        limits = ["--calib-models-tol=0.15", "-o", "calib_beta=0.2"]
        result = project.run("--calib-models=a.pas", "--calib-resume", *limits, *more, fresh=True)
        (check,), (execution,) = result.checks, result.report["execution"]
        return check["verdict"], execution["reused"] == check["runs"], execution["replayed"]

    def append(line):
        (copy / "__init__.py").write_text(f"{(copy / '__init__.py').read_text('utf-8')}\n{line}", "utf-8")

    copy = shutil.copytree(Path(pastas.__file__).parent, tmp_path / "pastas")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    models[0].to_file(project.path / "a.pas")
    assert run() == ("pass", False, 0)
    append("# A comment")
    assert run("--calib-quick") == ("pass", True, 8)
    assert run()[2] > 30
    assert run() == ("pass", True, 0)
    append(HARM_TO_A_THIRD.format(real=round(1e6 * models[0].observations().iloc[5])))
    assert run() == ("fail", False, 0)


@pytest.mark.long
def test_a_store_pays_only_for_the_model_whose_series_changed(models, tmp_path):
    pytest.importorskip("pastastore")
    from stores import store_of

    store, options = (
        store_of(dict(zip("ab", models, strict=False)), tmp_path / "wells"),
        {"resume": tmp_path / "j", **QUICK},
    )
    archive = shutil.make_archive(tmp_path / "wells", "zip", tmp_path / "wells")
    first, again = (check_models(source, **options) for source in (tmp_path / "wells", archive))
    assert again.table.equals(first.table)
    assert [result.is_reused for result in again.results] == [True, True]
    store.update_oseries(store.get_oseries("b_well") + 1, "b_well", force=True)
    changed = check_models(tmp_path / "wells", **options)
    assert (changed.results[0].is_reused, "cannot be reproduced" in changed.results[1].error) == (True, True)


def test_quantities_of_ones_own_are_not_taken_on_trust(models, tmp_path):
    models[0].to_file(tmp_path / "a.pas")
    gains = [
        check_models(tmp_path / "a.pas", quantities={"q": lambda p, k=k: k * p["s_A"]}, resume=tmp_path / "j", **QUICK)
        .results[0]
        .parameters[-1]
        for k in (1, 2)
    ]
    assert (gains[1].truth, gains[1].estimate) == pytest.approx((2 * gains[0].truth, 2 * gains[0].estimate))
