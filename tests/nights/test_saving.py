import re

import numpy as np
import pytest
from scipy import stats
from simulation import judge, normal_fits

from pytest_coverage_calib.__main__ import main

BODY = """
@coverage_check(baseline=True, {marker})
def test_it(calib, synthetic):
    error = synthetic.noise(White({sigma}), [0, 1])
    fit = {{name: Estimate(x, {stderr}) for name, x in zip("ab", error)}}
    calib.record(fit, dict.fromkeys(fit, 0))
"""


def save(project, *args, marker="", sigma=1, stderr=1):
    return project.write(BODY.format(marker=marker, sigma=sigma, stderr=stderr)).run("--calib-save", *args)


def stored(project):
    (path,) = project.path.glob("calib_baselines/*/*")
    return path


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_file_that_would_pass_stays_unless_more_runs_are_asked_for(project, workers):
    save(project, "--calib-runs=300")
    before = stored(project).read_bytes()
    for args in ([workers], ["--calib-runs=300"], ["--calib-seed=5", "--calib-quick"]):
        result = save(project, *args, stderr=1.007)
        assert (result.ret, "KEPT" in result.text, stored(project).read_bytes()) == (0, True, before)
    result = save(project, "--calib-runs=400", stderr=1.007)
    assert "nothing has changed by more than a comparison allows. The runs went from 300 to 400." in result.text
    result = save(project, workers, stderr=0.5**0.5)
    assert re.search(r"intervals of a are 30% narrower; coverage 9\d\.\d% -> 8\d\.\d%.* looks worse", result.text)
    assert "1.97 -> 1.39" in result.text
    assert project.run().ret == 0


def test_a_save_says_when_the_old_file_cannot_be_compared(project):
    save(project, "--calib-runs=120")
    assert "different experiments: the size of the noise" in save(project, "--calib-runs=120", sigma=2, stderr=2).text
    stored(project).write_text("<<<<<<< ours")
    assert "replaces a file that could not be read" in save(project, "--calib-runs=120").text


def test_not_calibrated_is_said_only_beyond_chance():
    def said(seed, coverage, runs):
        check = judge(normal_fits(np.random.default_rng(seed), [coverage] * 4), baseline=True, runs=runs)
        return bool(check.result().grounds.uncalibrated)

    assert sum(said(seed, 0.95, 101) for seed in range(40)) == 0
    assert all(said(seed, 0.75, 101) and said(seed, 0.9, 1000) for seed in range(10))


def test_a_failed_fit_that_keeps_a_short_save_from_passing_is_named(project):
    result = save(project, "--calib-runs=94", marker="tol=0.05", stderr="1 if calib.index != 7 else np.nan")
    assert "the share of failed fits: 1 fit failed (in replicate 7," in result.text


@pytest.mark.parametrize(("struck", "verdict"), [(0, "pass"), (3, "undecided"), (10, "fail"), (16, "fail")])
def test_the_shortest_baseline_can_fail_a_plain_fault(struck, verdict):
    error = np.random.default_rng(0).standard_normal((101, 5))
    half = np.where(np.arange(101)[:, None] % 6 * (np.arange(101)[:, None] < 6 * struck) == 1, 1e-3, 1.96)
    old = judge(lambda start, size: (error, 1.96), baseline=True, runs=101).to_baseline("old")
    assert judge(lambda start, size: (error, half), old, baseline=True).verdict == verdict


def test_an_early_failure_opens_with_the_coverage_of_all_stored_runs(project):
    save(project)
    text = project.write(BODY.format(marker="", sigma=1, stderr=0.72)).run().text
    assert re.search(r"28% narrower; coverage 9[456]% -> about 8[345]% on the same data, over all 1000 stored", text)


@pytest.mark.parametrize(("shift", "width", "direction"), [(-0.5, 1, "worse"), (0, 0.94, "neither"), (0, 0.8, "worse")])
def test_a_stored_coverage_that_is_high_by_chance_makes_no_fault_look_better(shift, width, direction):
    error = 0.92 * stats.norm.ppf(np.random.default_rng(0).permutation(1000)[:, None] / 1000 + 0.0005)
    old = judge(lambda start, size: (error[start : start + size], 1.96), baseline=True).to_baseline("old")
    check = judge(lambda start, size: (error[start : start + size] + shift, 1.96 * width), old, baseline=True)
    assert check.result().grounds.direction == direction


def test_a_seed_that_a_baseline_overrules_is_said(project):
    save(project, "--calib-runs=120")
    assert "--calib-seed did not apply to 1 check" in project.run("--calib-seed=random").text
    assert "did not apply" not in project.run("--calib-seed=random", "--calib-against=target").text


def test_compare_gives_the_same_account_for_files_and_folders(project, capfd):
    save(project)
    old = project.path.with_name(f"{project.path.name}-old")
    (project.path / "calib_baselines").copy(old)
    said = save(project, stderr=0.8).report["checks"][0]["findings"][1]
    new = stored(project)
    for name in ("same.txt", "gone.txt"):
        new.copy(old / name)
    for name in ("same.txt", "added.txt"):
        new.copy(new.parents[1] / name)

    def compare(*paths):
        capfd.readouterr()
        return main(["compare", *map(str, paths)]), "".join(capfd.readouterr()).replace("&gt;", ">")

    code, text = compare(old, new.parents[1])
    assert (code, text.partition("\n")[0]) == (0, "## Baselines: 1 changed, 1 removed, 1 new, 1 identical")
    assert "20% narrower" in said
    assert said in text
    assert said in compare(old / "test_it" / new.name, new)[1]
    assert "1 changed" in compare(old, project.path)[1]
    new.write_bytes(new.read_bytes()[:-99])
    code, text = compare(old, new.parents[1])
    assert (code, "is cut short" in text) == (1, True)
    assert compare(old, new)[0] == compare(old, "nowhere")[0] == 2
