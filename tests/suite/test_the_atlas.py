"""The shipped atlas, as a maintainer of Pastas runs it."""

import os
import shutil
from pathlib import Path

import mutations
import pastas as ps
import pytest

from pytest_coverage_calib import CalibError
from pytest_coverage_calib.atlas import Entry, Part
from pytest_coverage_calib.atlas.components import lacking_in
from pytest_coverage_calib.atlas.series import RAIN
from pytest_coverage_calib.atlas.table import ATLAS, PLAIN, PLAIN_TRUTH

pytestmark = pytest.mark.pastas
RUN = ["--pyargs", "pytest_coverage_calib.atlas"]
WIDER = """
import pastas as ps

def solve(model, solve=ps.Model.solve, **keywords):
    solve(model, **keywords)
    model._parameters["stderr"] *= 1.04

ps.Model.solve = solve
"""


@pytest.mark.slow
def test_every_entry_recovers_its_truth_and_none_is_lacking(project):
    outcomes = project.run(*RUN, "-m", "not coverage_check", "-W", "error", fresh=True).parseoutcomes()
    on_pastas_1 = sum(entry.needs_pastas_2 for entry in ATLAS.values()) * ps.__version__.startswith("1.")
    assert (outcomes["passed"], outcomes.get("skipped", 0)) == (len(ATLAS) + 1 - on_pastas_1, on_pastas_1)


def test_a_new_component_or_band_is_named(monkeypatch):
    monkeypatch.setattr(ps.rfunc, "Novel", type("Novel", (ps.Gamma,), {"__module__": "pastas.rfunc"}), raising=False)
    monkeypatch.setattr(ps.solver.LeastSquares, "ci_novel", lambda solver: None, raising=False)
    without_peterson = {name: entry for name, entry in ATLAS.items() if name != "Peterson"}
    assert lacking_in(without_peterson) == ["Novel", "Peterson", "ci_novel"]


def test_one_part_and_one_glob_need_no_list(draws):
    entry = Entry(Part(ps.StressModel, RAIN, ps.Exponential(), name="rain"), PLAIN_TRUTH, fixed="*_a")
    assert list(entry.heads(draws, None).truth) == ["rain_A", "constant_d"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fixed": ["rain_aa"]}, "'rain_aa' in fixed= matches nothing"),
        ({"start": {"rain_aa": 3}}, "start= names rain_aa"),
        ({"parts": [Part("StresModel")]}, "none of Pastas' stress models"),
        ({"parts": [*PLAIN, Part("Gamma")]}, "a response function is one of its arguments"),
    ],
)
def test_a_mistake_in_an_entry_is_named(draws, keywords, message):
    with pytest.raises(CalibError, match=message):
        Entry(**{"parts": PLAIN, "truth": PLAIN_TRUTH} | keywords).heads(draws, None)


@pytest.mark.slow
def test_intervals_that_cross_the_truth_by_a_hair_do_not_leave_it_undecided(project):
    chosen = ["--pyargs", "pytest_coverage_calib.atlas.test_atlas::test_intervals[One]"]
    project.run(*chosen, "--calib-save", "-n2").assert_outcomes(passed=1)
    project.pytester.makeconftest(WIDER)
    (check,) = project.run(*chosen, "--calib-quick", fresh=True).checks
    assert (check["verdict"], check["quick"]) == ("pass", False)


@pytest.mark.slow
def test_it_fails_the_jacobian_of_the_release_candidate(project):
    chosen = ["--pyargs", "pytest_coverage_calib.atlas.test_atlas::test_intervals[default-cutoff]"]
    project.run(*chosen, "--calib-save", "--calib-runs=120", "-n2").assert_outcomes(passed=1)
    project.pytester.makeconftest(
        "from functools import partialmethod\nimport pastas as ps\n"
        "ps.Model.solve = partialmethod(ps.Model.solve, jac='3-point')"
    )
    (check,) = project.run(*chosen, "--calib-quick", fresh=True).checks
    assert (check["verdict"], check["error"]) == ("fail", None)


@pytest.mark.slow
def test_saved_in_the_root_folder_it_passes_quickly_and_fails_a_fault_that_cancels(project, monkeypatch):
    chosen = [*RUN, "-k", "test_intervals and LinearTrend"]
    project.run(*chosen, "--calib-save", "-n2").assert_outcomes(passed=1)
    (stored,) = project.path.glob("calib_baselines/*/*")
    assert stored.parent.name == "pytest_coverage_calib.atlas.test_atlas"
    (check,) = project.run(*chosen, "--calib-quick", fresh=True).checks
    assert (check["verdict"], check["quick"]) == ("pass", True)
    assert "No test uses" not in project.write("def test_other(): pass").run().text

    faulty = shutil.copytree(Path(ps.__file__).parent, project.path / "faulty" / "pastas") / "stressmodels.py"
    faulty.write_text(faulty.read_text("utf-8").replace("cumsum() * p[0]", "cumsum() * p[0] + 0.01"), "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(faulty.parents[1]), prepend=os.pathsep)
    result = project.run(*chosen, "--calib-quick", fresh=True)
    result.assert_outcomes(failed=1)
    assert "noise-free heads moved by about 0.01" in result.text


@pytest.mark.long
@pytest.mark.timeout(7200)
def test_healthy_pastas_meets_the_target(project):
    project.pytester.runpytest_subprocess("-n2", *RUN, "--calib-against=target").assert_outcomes(
        passed=2 * len(ATLAS) + 1
    )


def test_each_mechanical_fault_changes_one_line_into_valid_code(tmp_path):
    source = "def f(x, y=0.5, z=len):\n    x += 1\n    return -x * y if x > 2 else x\n"
    (tmp_path / "a.py").write_text(source)
    results = set()
    for fault, _ in list(mutations.faults_in(tmp_path, "a.py", {("a.py", 2), ("a.py", 3)})):
        (tmp_path / "a.py").write_text(source)
        fault.plant(tmp_path)
        exec((tmp_path / "a.py").read_text(), scope := {})
        results.add(round(scope["f"](2), 9))
    assert results == {-1.2, 1, -2, 1.5, -6, 3}
