"""Gathers the checks' results from the test reports, and accounts for those that never gave one."""

from dataclasses import replace

import pytest

from ...engine.plain import from_plain
from ...engine.result import CheckResult, RunResult
from ...engine.sharing.attempt import Attempt
from ...engine.sharing.dispatcher import Dispatcher
from ...engine.sharing.messages import INTERRUPTED
from ..naming import first_line


def _interrupted(title: str, attempt: Attempt) -> CheckResult:
    return attempt.figures or CheckResult(
        title, runs=attempt.ledger.read, seed=attempt.terms.seed, unfinished=INTERRUPTED
    )


class Collected:
    def __init__(self, *, each_worker: bool) -> None:
        self._each_worker = each_worker
        self._results: dict[tuple[str, str], CheckResult] = {}
        self._skipped: set[str] = set()

    def add(self, check: str, report: pytest.TestReport) -> None:
        key = check, getattr(report, "worker_id", "") if self._each_worker else ""
        if report.when == "setup":  # A rerun starts over.
            self._results.pop(key, None)
        if data := getattr(report, "calib_result", None):
            self._results[key] = from_plain(data, CheckResult)
        result = self._results.get(key)
        went_wrong = report.failed or (hasattr(report, "wasxfail") and report.skipped)
        if went_wrong and (result is None or result.verdict == "pass"):
            self._results[key] = replace(result or CheckResult(report.nodeid), error=first_line(report))
        elif report.skipped and not went_wrong and not (result and result.unfinished):
            self._results.pop(key, None)
            self._skipped.add(check)

    def run_result(self, dispatcher: Dispatcher) -> RunResult:
        run = RunResult([], unused_baselines=dispatcher.unused_baselines, remarks=list(dispatcher.archive.problems))
        if dispatcher.software:
            run.versions, folders = dispatcher.software
            run.remarks += [f"Tested {name} {run.versions[name]} from {folder}." for name, folder in folders.items()]
        by_check: dict[str, list[CheckResult]] = {}
        for (check, _), result in sorted(self._results.items()):
            by_check.setdefault(check, []).append(result)
        for check, title in dispatcher.titles.items():
            results = by_check.get(check, [])
            if not results and check not in self._skipped and (attempt := dispatcher.latest.get(check)):
                results = [_interrupted(title, attempt)]
            if not results:
                run.not_run[title] = "skipped" if check in self._skipped else "stopped before it"
            run.checks += [replace(one, remarks=[*one.remarks, *dispatcher.remarks[check]]) for one in results]
        return run
