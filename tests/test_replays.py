"""Stored runs stand if they come out the same again."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from estimators import normal
from stale_risk import stale_passes

from pytest_coverage_calib import Bias, CalibError, Estimate, Width, run_study, sweep
from pytest_coverage_calib.engine.storage.journal import journals_in
from pytest_coverage_calib.stats import support

SAMPLES = Path(__file__).parents[1] / "fixtures" / "formats"


class Body:
    """Calibrated, but for a share of its runs that get `harm`. Its journal is found whatever those are."""

    def __init__(self, share=0.0, **harm):
        self.share, self.harm, self.calls = share, harm, 0

    def __repr__(self):
        return "body"

    def __call__(self, calib, synthetic):
        self.calls += 1
        harm = dict(self.harm) if calib.rng.random() < self.share else {}
        if harm.pop("raises", False):
            raise ZeroDivisionError
        time.sleep(harm.pop("seconds", 0))
        normal(calib, "abcd", **harm)


def as_fresh(body, journals, **keywords):
    """Resumes, and requires the figures of a fresh run. Gives the study, and the fits that it took."""
    fresh = run_study(body, **keywords)
    body.calls = 0
    study = run_study(body, resume=journals, **keywords)
    assert (study.verdict, study.replicates.equals(fresh.replicates)) == (fresh.verdict, True)
    return study, body.calls


@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_pass_takes_a_good_hundred_replays(tmp_path, seed):
    run_study(Body(), resume=tmp_path, seed=seed)
    study, calls = as_fresh(Body(), tmp_path, seed=seed)
    assert study.result.is_reused
    assert 90 < calls == study.result.replayed < min(230, study.runs)


@pytest.mark.parametrize("harm", [{"stderr": 1e-3}, {"stderr": 9}, {"shift": 5}, {"raises": True}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_harm_to_a_tenth_and_its_repair_give_a_fresh_run_at_about_its_cost(tmp_path, harm, seed):
    options = {"seed": seed, "tolerate": ZeroDivisionError}
    run_study(Body(), resume=tmp_path, **options)
    for body in (Body(0.1, **harm), Body()):
        study, calls = as_fresh(body, tmp_path, **options)
        assert (study.result.reused, "now gives another result" in study.result.remarks[0]) == (0, True)
        assert calls <= 1.04 * study.runs + 15


@pytest.mark.parametrize("share", [0, 0.015])
def test_the_count_is_that_of_theory_and_grows_towards_an_edge(tmp_path, share):
    for _ in range(2):
        study = run_study(Body(share, stderr=1e-3), resume=tmp_path, runs=5000, bias=None, params="a")
    # So many hits must come out the same that the turn to 89% would show, but for a third of the risk.
    held = study.summary.coverage["a"]
    hits = np.log(0.01 / 3) / np.log(1 - (held - 0.89 - (held * (1 - held) / 5000) ** 0.5) / held)
    assert hits <= study.result.replayed <= hits + 20


@pytest.mark.parametrize(("stored", "now"), [(0.95, 0.89), (0.92, 0.89), (0.91, 0.89), (0.97, 0.99)])
def test_a_stored_pass_seldom_stands_for_intervals_that_are_off_by_twice_the_tolerance(stored, now):
    assert stale_passes(stored, now, checks=150, beta=0.1) <= 0.1


def test_no_share_of_the_runs_moves_a_bias_further_than_is_allowed_for():
    errors = np.sort(np.random.default_rng(0).normal(size=4000))
    for bias in (0, 0.1, 0.24):
        moved = round(len(errors) * support.of_bias(1, 0.5 - bias).share)
        changed = (np.r_[np.full(moved, to), errors[moved:] + bias] for to in np.linspace(0, 20, 200))
        assert max(one.mean() / one.std() for one in changed) < 0.5


@pytest.mark.parametrize(
    "limits",
    [{"tol": 0.04}, {"expect": {"a": (0.5, 0.8)}}, {"bias": Bias(abs=0.3), "runs": 1500}, {"width": Width(abs=2)}],
    ids=str,
)
def test_other_limits_are_judged_on_the_stored_runs(tmp_path, limits):
    stored = run_study(Body(), resume=tmp_path).runs
    study, calls = as_fresh(Body(), tmp_path, **limits)
    assert study.result.reused >= min(stored, study.runs)
    assert calls <= min(study.runs, 230 + max(study.runs - stored, 0)) + 0.04 * study.runs


def test_a_mistake_in_the_limits_costs_few_fits_and_no_journal(tmp_path):
    run_study(Body(), resume=tmp_path)
    body = Body()
    with pytest.raises(CalibError, match="matches nothing"):
        run_study(body, resume=tmp_path, expect={"typo": (0.5, 0.8)})
    assert body.calls <= 10
    assert run_study(body, resume=tmp_path).result.is_reused


def test_a_name_that_the_stored_runs_lack_is_no_mistake(tmp_path):
    def study(names, **limits):
        body.names = names
        return run_study(body, resume=tmp_path, **limits)

    def body(calib, synthetic):
        normal(calib, body.names)

    study("a")
    assert study("ab", expect={"b": (0.9, 1)}).verdict == "pass"


def test_runs_that_were_added_by_other_code_are_replayed_too(tmp_path):
    def study(harmed, **options):
        body.harmed = harmed
        return run_study(body, resume=tmp_path, **options)

    def body(calib, synthetic):
        normal(calib, stderr=0.01 if calib.index in body.harmed else 1)

    study((), runs=400)
    assert study(range(400, 800), runs=800).verdict == "fail"
    assert study((), runs=800).verdict == "pass"


def test_the_journal_of_todays_code_is_found_behind_a_fuller_stale_one(tmp_path):
    run_study(Body(), resume=tmp_path / "old", runs=900)
    run_study(Body(1, shift=0.01), resume=tmp_path / "new", runs=300)
    (old,), (new,) = (tmp_path.glob(f"{name}/*/*.done") for name in ("old", "new"))
    shutil.copy(new, old.with_name("1.journal"))
    assert as_fresh(Body(1, shift=0.01), tmp_path / "old", runs=900)[0].result.reused == 300


def test_a_run_that_timed_out_is_exempt_unless_it_fails_the_check(tmp_path):
    for share, stands in ((0.004, True), (0.3, False)):
        options = {"resume": tmp_path / str(share), "timeout": 0.1, "seed": 1}
        assert run_study(Body(share, seconds=9), **options).result.failed_fits
        again = run_study(Body(), **options)
        assert (again.verdict, again.result.is_reused) == ("pass", stands)


@pytest.mark.parametrize("seed", range(6))
def test_a_saved_baseline_and_an_undecided_check_notice_a_change_to_3_in_100(tmp_path, seed):
    for options in ({"baseline": tmp_path / "stored.txt", "save": True}, {"runs": 400, "tol": 0.01}):
        run_study(Body(), resume=tmp_path, seed=seed, **options)
        assert not run_study(Body(0.03, shift=0.01), resume=tmp_path, seed=seed, **options).result.reused


def test_a_fit_that_raised_is_replayed_also_under_a_timeout(tmp_path):
    options = {"timeout": 60, "tolerate": ZeroDivisionError}
    assert run_study(Body(0.1, raises=True), resume=tmp_path, **options).verdict == "fail"
    assert as_fresh(Body(), tmp_path, **options)[0].verdict == "pass"


def test_a_band_whose_means_stay_is_still_compared(tmp_path):
    def study(tilt):
        body.tilt = tilt
        return run_study(body, resume=tmp_path, tol=0.05)

    def body(calib, synthetic):
        middle = body.tilt * np.tile([1, -1], 20)
        calib.record_band("band", (middle - 1.96, middle + 1.96), calib.rng.normal(size=40))

    assert [study(tilt).verdict for tilt in (0, 2)] == ["pass", "fail"]


@pytest.mark.parametrize("version", [1, 2])
def test_the_runs_of_an_older_journal_are_reused(tmp_path, version):
    first = run_study(Body(), resume=tmp_path)
    (path,) = journals_in(next(tmp_path.iterdir()))
    # The sample's header, and its list of what was read.
    header = (SAMPLES / f"journal-{version}.journal").read_bytes().partition(b"[0,3,")[0][:-20]
    path.write_bytes(header + path.read_bytes().partition(b"\n")[2])
    assert run_study(Body(), resume=tmp_path).result.reused == first.runs


class TestQuick:
    def test_replays_8_says_so_and_leaves_no_evidence(self, tmp_path):
        run_study(Body(), resume=tmp_path)
        stored = {path: path.read_bytes() for path in tmp_path.glob("*/*.done")}
        quick = run_study(same := Body(), resume=tmp_path, quick=True)
        assert (quick.verdict, quick.result.quick, same.calls) == ("pass", True, 8)
        assert "fewer than about half of the fits" in " ".join(repr(quick).split())
        assert stored == {path: path.read_bytes() for path in stored}
        assert run_study(Body(0.1, stderr=1e-3), resume=tmp_path).verdict == "fail"

    @pytest.mark.parametrize(("harm", "verdict"), [({"stderr": 0.3}, "fail"), ({"shift": 0.01}, "pass")])
    def test_any_difference_brings_the_full_rule(self, tmp_path, harm, verdict):
        run_study(Body(), resume=tmp_path / "journals")
        run_study(Body(), baseline=tmp_path / "stored.txt", save=True, runs=300)
        for kept in ({"resume": tmp_path / "journals"}, {"baseline": tmp_path / "stored.txt"}):
            study = run_study(Body(1, **harm), quick=True, **kept)
            assert (study.verdict, study.result.quick) == (verdict, False)

    def test_a_stored_failure_is_never_quick(self, tmp_path):
        run_study(Body(0.1, stderr=1e-3), resume=tmp_path)
        study = run_study(Body(), resume=tmp_path, quick=True)
        assert (study.verdict, study.result.quick) == ("pass", False)

    def test_a_baseline_needs_no_journal_and_is_never_saved_quickly(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        options = {"baseline": "stored.txt", "quick": True}
        for _ in range(2):
            Path("stored.txt").unlink(missing_ok=True)
            saved = run_study(Body(), save=True, runs=300, resume="journals", **options).result
        assert (saved.quick, saved.replayed == 300) == (False, True)
        study = run_study(body := Body(), **options)
        assert (study.verdict, study.result.quick, study.runs, body.calls) == ("pass", True, 8, 8)
        assert not Path(".calib_journals").exists()
        assert run_study(Body(), width=Width(abs=1), **options).verdict == "fail"

    def test_does_not_overrule_an_exception(self, tmp_path):
        run_study(Body(), resume=tmp_path)
        for quick in (False, True):
            with pytest.raises(ZeroDivisionError):
                run_study(Body(0.05, raises=True), resume=tmp_path, quick=quick)
        assert [run_study(Body(), resume=tmp_path, quick=True).result.quick for _ in "12"] == [False, True]

    def test_a_baseline_that_is_too_short_for_the_limits_does_not_pass(self, tmp_path):
        run_study(Body(), baseline=tmp_path / "stored.txt", save=True, runs=300)
        assert run_study(Body(), baseline=tmp_path / "stored.txt", quick=True, tol=0.008).verdict == "undecided"

    def test_a_sweep_says_so(self, tmp_path):
        def body(calib, synthetic, size):
            calib.record({"mu": Estimate(size * calib.rng.normal(), size)}, {"mu": 0})

        with ThreadPoolExecutor(1) as executor:
            first, again = (sweep(body, {"size": [1, 2]}, executor=executor, resume=tmp_path, quick=True) for _ in "12")
        assert ["quick" in repr(one) for one in (first, again)] == [False, True]
        assert again.table.reason.str.contains("half of the fits").all()
