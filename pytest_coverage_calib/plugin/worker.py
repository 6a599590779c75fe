"""The hooks of a process that runs checks: as the owner of its own tests, then as a helper with those of others."""

import time
import warnings
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from ..engine.dispatcher import Dispatcher
from ..engine.result import CheckResult
from ..reports.data import PROPERTY_PREFIX, properties
from .body import PYTESTS_OWN_DISPLAY
from .collected import first_line
from .marker import marker_of
from .naming import identity

RESULT = pytest.StashKey[CheckResult]()
_IDLE_SECONDS = 0.02


class Worker:
    """Registered only when there are checks, with xdist and without it."""

    def __init__(self, config: pytest.Config, dispatcher: Dispatcher, checks: dict[str, pytest.Item]) -> None:
        shared: dict[str, Any] = getattr(config, "workerinput", {})
        self._config, self._dispatcher, self._checks = config, dispatcher, checks
        self._name: str = shared.get("workerid", "main")
        self._sharing: bool = shared.get("calib_sharing", False)
        self._helping: tuple[int, int] | None = None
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
            self._dispatcher.times_out_in(identity(item), settings.timeout)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        __tracebackhide__ = True
        if not self._is_check(pyfuncitem):
            return None
        from ..engine.roles import help_with
        from ..engine.surroundings import Overdue
        from .owner import run_check
        from .setting import hand_for, runner_for, settings_of

        if self._helping:
            number, seed = self._helping
            with runner_for(pyfuncitem, replace(settings_of(pyfuncitem), seed=seed)) as runner, suppress(Overdue):
                self._withdrawal = help_with(hand_for(pyfuncitem, self._dispatcher, self._name, runner), number)
            return True
        result, failure = run_check(pyfuncitem, self._dispatcher, self._name, sharing=self._sharing)
        pyfuncitem.stash[RESULT] = result
        others = [entry for entry in pyfuncitem.user_properties if not entry[0].startswith(PROPERTY_PREFIX)]
        pyfuncitem.user_properties[:] = others + properties(result)
        if failure:
            raise failure
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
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
                report.calib_result = item.stash[RESULT].to_dict()
                del item.stash[RESULT]
        return report

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_end(self, item: pytest.Item) -> Generator[None, object, object]:
        outcome = yield
        if self._sharing and not self._helping and self._is_check(item):
            self._dispatcher.test_ended(identity(item))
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
            while not (session.shouldfail or session.shouldstop) and (found := self._dispatcher.find(self._name)):
                if isinstance(found, bool):
                    time.sleep(_IDLE_SECONDS)
                else:
                    self._help(*found)
            self._tear_down(session)
        return outcome

    def _help(self, number: int, check: str, seed: int) -> None:
        item = self._checks[check]
        self._helping, self._withdrawal = (number, seed), None
        # Through the hook, so that the item's warning filters and other plugins' wrappers apply.
        self._config.hook.pytest_runtest_protocol(item=item, nextitem=item.session)
        self._helping = None
        self._dispatcher.leave(self._name, number, check, self._withdrawal)

    def _tear_down(self, session: pytest.Session) -> None:
        """The session fixtures that were kept; an error is the last test's, as it would have been."""
        if item := self._last_item:
            call = pytest.CallInfo.from_call(lambda: session._setupstate.teardown_exact(None), "teardown")
            if call.excinfo:
                self._report_late(item, pytest.TestReport.from_item_and_call(item, call))

    def _report_late(self, item: pytest.Item, report: pytest.TestReport) -> None:
        data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        check = identity(item) if self._is_check(item) else None
        self._dispatcher.report_late(data | {"when": "teardown", "calib_check": check})
