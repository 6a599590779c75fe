"""The exit code for `git bisect run`, which takes any failure of pytest for the fault that is sought."""

import sys
import traceback
from typing import TYPE_CHECKING, NamedTuple

import pytest

from ...text import printable

if TYPE_CHECKING:
    from ...engine.result import CheckResult, RunResult

HAS_STARTED = pytest.StashKey[bool]()


class Step(NamedTuple):
    exit_code: int
    meaning: str


def no_verdict(why: str) -> Step:
    return Step(125, f"skip, since there is no verdict: {why.rstrip('.')}")


NO_CHECK = no_verdict("no check ran")


def step_of(run: RunResult | None, red: set[str], exit_code: int) -> Step:
    """Judge a commit. `red` has the ids of the tests that pytest counts as failed, so not those marked xfail."""
    if run is None:
        return NO_CHECK
    if failed := [result.id for result in run.checks if result.id in red and _has_failed(result)]:
        return Step(1, f"bad, since {failed[0]} failed")
    for result in run.checks:
        if result.verdict != "pass" and not _has_failed(result):
            return no_verdict(f"{result.id} {'could not be checked' if result.error else 'is undecided'}")
    for name, reason in run.not_run.items():
        return no_verdict(f"{name} did not run ({reason})")
    if not run.checks:
        return NO_CHECK
    if exit_code != pytest.ExitCode.OK:
        return no_verdict(f"{min(red)} failed, which is no check" if red else f"pytest ended with {int(exit_code)}")
    return Step(0, "good, since all checks passed")


def _has_failed(result: CheckResult) -> bool:
    """Tell whether the figures speak against a commit, and not a crash or a mistake in the check."""
    if result.error is not None:
        return bool(result.baseline and result.baseline.pastas_differs)
    # Of a replay, nothing is judged.
    return result.verdict == "fail" and result.mode != "replay"


def announce(step: Step) -> int:
    print(printable(f"--calib-bisect: {step.meaning}.", sys.stdout.encoding or "utf-8"), flush=True)
    return step.exit_code


def skip_if_pytest_cannot_start(config: pytest.Config) -> None:
    """Give no verdict if a conftest.py or a setting ends pytest early. It then calls no hook, only the cleanups."""

    def leave() -> None:
        if HAS_STARTED not in config.stash and isinstance(error := sys.exception(), Exception):
            traceback.print_exception(error, limit=0)
            raise SystemExit(announce(no_verdict("pytest could not start")))

    config.add_cleanup(leave)
