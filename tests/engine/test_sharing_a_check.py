"""The dispatcher, the owner and the helpers, with made-up workers and a made-up clock."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from fake_workers import Death, Team

from pytest_coverage_calib.engine.sharing import messages
from pytest_coverage_calib.engine.sharing.shares import Shares


def figures(outcome):
    return repr(replace(outcome.result, seconds=0, reused=0, replayed=0, remarks=[]))


@pytest.fixture(scope="module")
def alone():
    return Team().run(helpers=0)


@pytest.mark.parametrize("helpers", [1, 7])
def test_helpers_change_the_time_and_not_the_figures(alone, helpers):
    team = Team()
    assert figures(team.run(helpers)) == figures(alone)
    assert len({worker for worker, _ in team.calls}) == helpers + 1
    assert team.clock.now() < 1.15 * alone.result.runs / (helpers + 1) + 6
    assert len(team.calls) <= 1.04 * alone.result.runs + 4 * helpers


@pytest.mark.parametrize("seed", range(12))
def test_workers_that_die_at_random_lose_nothing(alone, tmp_path, seed):
    doomed = set(random.Random(seed).sample(range(1, alone.result.runs), 3))

    def fit(worker, index):
        if index in doomed:
            doomed.remove(index)
            raise Death

    team = Team(tmp_path, fit, seed=seed)
    assert figures(team.run(helpers=2)) == figures(alone)
    assert not doomed
    assert len(team.calls) < alone.result.runs + 200


@pytest.mark.parametrize("helpers", [0, 3])
def test_a_replicate_that_kills_whoever_runs_it_is_named(tmp_path, helpers):
    def fit(worker, index):
        if index == 41:
            raise Death

    result = Team(tmp_path, fit, runs=800).run(helpers).result
    assert (result.verdict, result.runs) == ("fail", 41)
    assert result.error.startswith("Replicate 41 killed the interpreter twice")


def test_the_lowest_exception_wins_however_late_it_comes():
    def fit(worker, index):
        if index >= 30:
            team.clock.spend(100 * (index == 30))
            raise KeyError(index)

    team = Team(fit=fit, runs=800)
    assert team.run(helpers=3).raised.args == (30,)


def test_an_exception_past_the_verdict_is_ignored():
    def fit(worker, index):
        team.clock.spend(100 * (index == 2))
        if index > 20:
            raise KeyError(index)
        return 9

    team = Team(fit=fit)
    result = team.run(helpers=3).result
    assert (result.verdict, result.error) == ("fail", None)
    assert max(index for _, index in team.calls) > 20


def test_at_the_time_limit_running_fits_end_and_count_and_the_journal_goes_on(tmp_path):
    first = Team(tmp_path, max_time=60, runs=800)
    stopped = first.run(helpers=2).result
    assert (stopped.verdict, stopped.unfinished) == ("undecided", "--calib-max-time ran out")
    assert stopped.runs == len({index for _, index in first.calls})
    assert first.clock.now() < 67
    second = Team(tmp_path, resume=True, runs=800)
    assert figures(second.run(helpers=0)) == figures(Team(runs=800).run(helpers=0))
    assert len(second.calls) == 800 - stopped.runs + second.outcome.result.replayed < 800 - stopped.runs + 50


def test_a_time_limit_that_only_suffices_for_the_replays_says_so(tmp_path):
    Team(tmp_path, max_time=20, runs=800).run(helpers=0)
    result = Team(tmp_path, resume=True, max_time=1, runs=800).run(helpers=0).result
    assert "replaying some of its runs took all the time" in result.remarks[-1]


@pytest.mark.parametrize("helpers", [0, 3])
def test_all_workers_replay_and_after_a_difference_the_replays_count(alone, tmp_path, helpers):
    def changed(worker, index):
        return 0.01 * (index % 10 == 7)

    Team(tmp_path, runs=800).run(helpers=0)
    same = Team(tmp_path, resume=True, runs=800)
    assert same.run(helpers).result.is_reused
    assert len({worker for worker, index in same.calls if index}) == helpers + 1
    team = Team(tmp_path, changed, resume=True, runs=800)
    assert figures(team.run(helpers)) == figures(Team(fit=changed, runs=800).run(helpers=0))
    assert len(team.calls) <= 800 + 5 * helpers


def test_a_stored_pass_is_no_verdict_until_it_is_replayed(tmp_path):
    Team(tmp_path, decide="all").run(helpers=0)
    result = Team(tmp_path, resume=True, max_time=30, decide="all").run(helpers=0).result
    assert (result.verdict, result.parameters[0].verdict, result.replayed > 8) == ("undecided", "undecided", True)


@pytest.mark.parametrize("helpers", [0, 3])
def test_a_replay_that_kills_whoever_runs_it_is_named(tmp_path, helpers):
    def fit(worker, index):
        if index >= 41:
            raise Death

    Team(tmp_path).run(helpers=0)
    assert "killed the interpreter twice" in Team(tmp_path, fit, resume=True).run(helpers).result.error


def test_the_owner_does_not_wait_long_for_a_helper_that_hangs():
    def fit(worker, index):
        if worker == "w1" and index > 10:
            team.clock.spend(69 - team.clock.now())
            waiting.append(team.outcome is None)

    team, waiting = Team(fit=fit, max_time=60, runs=800), []
    assert team.run(helpers=1).result.unfinished == "--calib-max-time ran out"
    assert not any(waiting)


def test_a_cancelled_check_leaves_its_figures_with_the_dispatcher():
    def fit(worker, index):
        if index == 50:
            team.dispatcher.halt = messages.CANCELLED

    team = Team(fit=fit, runs=800)
    assert team.run(helpers=1).result.unfinished == messages.CANCELLED
    kept = team.dispatcher.latest["check"].figures
    assert (kept.verdict, kept.runs, kept.parameters[0].name) == ("undecided", team.outcome.result.runs, "mu")


@pytest.mark.parametrize(
    ("on_helper", "why"),
    [(lambda calls: 0.1, "differs between workers"), (lambda calls: calls, "keeps state"), (lambda _: 1 / 0, "raised")],
)
def test_a_helper_that_gives_other_results_withdraws(alone, on_helper, why):
    calls = Counter()

    def fit(worker, index):
        calls[worker] += 1
        return on_helper(calls[worker]) if worker == "w1" else 0

    team = Team(fit=fit)
    assert figures(team.run(helpers=1)) == figures(alone)
    assert why in " ".join(team.dispatcher.remarks["check"])
    assert calls["w1"] <= 2


def test_an_owner_that_is_ended_at_its_own_time_limit_did_not_crash():
    team = Team()
    team.dispatcher.ask(messages.TimesOut("check", 10))
    assert not team.dispatcher.has_timed_out("check")
    team.clock.time += 10
    assert team.dispatcher.has_timed_out("check")


def test_checks_that_share_the_time_each_get_some_and_room_to_spare_cuts_none_short():
    def turns(seconds_needed):
        now, shares, had = 0, Shares("abcdefghij", 100), []
        for check, needed in zip("abcdefghij", seconds_needed, strict=True):
            had.append(min(needed, shares.take(check, now) - now))
            now += had[-1]
        return had

    assert turns([1000] * 10) == pytest.approx([28] + [8] * 9)
    assert turns([25] + [1] * 9) == [25] + [1] * 9
