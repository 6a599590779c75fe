"""The hooks of a process that runs checks: as the owner of its own tests, then as a helper with those of others."""

import warnings
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from ...engine.plain import to_plain
from ...engine.result import CheckResult
from ...engine.sharing.messages import Assignment, Ended, Leave, Link, ReportLate, TimesOut
from ...reports.data import PROPERTY_PREFIX, properties
from ..marker import marker_of
from ..naming import first_line, identity
from .body import PYTESTS_OWN_DISPLAY

RESULT = pytest.StashKey[CheckResult]()


class Worker:
    """Registered only when there are checks, with xdist and without it."""

    def __init__(self, config: pytest.Config, link: Link, checks: dict[str, pytest.Item]) -> None:
        shared: dict[str, Any] = getattr(config, "workerinput", {})
        self._config, self._link, self._checks = config, link, checks
        self._name: str = shared.get("workerid", "main")
        self._sharing: bool = shared.get("calib_sharing", False)
        self._helping: Assignment | None = None
        self._withdrawal: str | None = None
        self._last_item: pytest.Item | None = None

    def _is_check(self, item: pytest.Item) -> bool:
        return marker_of(item) is not None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._is_check(item):
            item.stash[PYTESTS_OWN_DISPLAY] = warnings.showwarning = partial(warnings.showwarning)

    @pytest.hookimpl(wrapper=True, optionalhook=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> Generator[None, object, object]:
        """Its thread method ends the process, which the controller could not tell from a crash."""
        if self._is_check(item) and not self._helping:
            self._link.ask(TimesOut(identity(item), settings.timeout))
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        __tracebackhide__ = True
        if not self._is_check(pyfuncitem):
            return None
        from ...engine.sharing.helper import help_with
        from .call import call_check
        from .item import fitter_for, settings_of

        if self._helping:
            fitter = fitter_for(
                pyfuncitem,
                self._link,
                self._name,
                replace(settings_of(pyfuncitem), seed=self._helping.seed, twin_noise=self._helping.twin_noise),
            )
            self._withdrawal = help_with(fitter, self._helping.attempt)
            return True
        result, failure, *_ = call_check(pyfuncitem, self._link, self._name, sharing=self._sharing)
        pyfuncitem.stash[RESULT] = result
        others = [entry for entry in pyfuncitem.user_properties if not entry[0].startswith(PROPERTY_PREFIX)]
        pyfuncitem.user_properties[:] = others + properties(result)
        if failure:
            raise failure
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        yield
        if self._is_check(item) and not self._helping and RESULT not in item.stash:
            pytest.fail(
                f"{item.name} is marked as a check, but was run once by something else, such as unittest. "
                "Make it a plain pytest function or method.",
                pytrace=False,
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if self._is_check(item):
            report.calib_check = identity(item)
            if RESULT in item.stash:
                report.calib_result = to_plain(item.stash[RESULT])
                del item.stash[RESULT]
            elif report.failed:  # JUnit takes its properties from the teardown's report.
                passed, failed = ((f"{PROPERTY_PREFIX}verdict", verdict) for verdict in ("pass", "fail"))
                report.user_properties = [failed if entry == passed else entry for entry in report.user_properties]
        return report

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_end(self, item: pytest.Item) -> Generator[None, object, object]:
        outcome = yield
        if not self._helping and self._is_check(item):
            self._link.ask(Ended(identity(item)))
        return outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> object:
        # With the session as the next item, its fixtures stay: not all of them can be set up twice.
        session = cast(pytest.Item, item.session)
        if self._helping:
            self._last_item = item
            reports = runtestprotocol(item, log=False, nextitem=session)
            for report in reports:
                if not report.passed and not self._withdrawal:
                    self._withdrawal = f"its {report.when} failed there: {first_line(report)}"
                # Once it has been set up it may have run replicates, and what goes wrong may be about them.
                if report.failed and reports[0].passed:
                    self._report_late(item, report)
            return True
        if nextitem is None and self._sharing:
            self._last_item = item
            manager = self._config.pluginmanager
            hooks = manager.hook.pytest_runtest_protocol.get_hookimpls()
            entered = [hook.plugin for hook in hooks if hook.wrapper or hook.hookwrapper]
            return manager.subset_hook_caller("pytest_runtest_protocol", entered)(item=item, nextitem=session)
        return None

    # Innermost, so that pytest-cov is still measuring.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        outcome = yield
        if self._sharing:
            from ...engine.sharing.helper import assignments

            for assignment in () if session.shouldfail or session.shouldstop else assignments(self._link, self._name):
                self._help(assignment)
            self._tear_down(session)
        return outcome

    def _help(self, assignment: Assignment) -> None:
        item = self._checks[assignment.check]
        self._helping, self._withdrawal = assignment, None
        # Through the hook, so that the item's warning filters and other plugins' wrappers apply.
        self._config.hook.pytest_runtest_protocol(item=item, nextitem=item.session)
        self._helping = None
        self._link.ask(Leave(self._name, assignment, self._withdrawal))

    def _tear_down(self, session: pytest.Session) -> None:
        """The session fixtures that were kept; an error is the last test's, as it would have been."""
        if item := self._last_item:
            call = pytest.CallInfo.from_call(lambda: session._setupstate.teardown_exact(None), "teardown")
            if call.excinfo:
                self._report_late(item, pytest.TestReport.from_item_and_call(item, call))

    def _report_late(self, item: pytest.Item, report: pytest.TestReport) -> None:
        data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        check = identity(item) if self._is_check(item) else None
        self._link.ask(ReportLate(data | {"when": "teardown", "calib_check": check}))
