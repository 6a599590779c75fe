"""What the xdist controller does for its workers: give each a channel, and go on when one dies."""

import threading
from collections.abc import Generator
from copy import copy
from dataclasses import asdict
from typing import Any, cast

import pytest
from _pytest.junitxml import xml_key

from ...engine.sharing.dispatcher import OVERTIME_SECONDS, Dispatcher
from ...engine.sharing.messages import OUT_OF_TIME
from ...values import AS_FLAGS
from ..link import serve
from ..options import Options
from ..termination import interrupt_on_termination

_RESUMED = "resumed"


class Nodes:
    def __init__(self, config: pytest.Config, options: Options, dispatcher: Dispatcher) -> None:
        self._config, self._options, self._dispatcher = config, options, dispatcher
        self._owned: dict[str, str] = {}
        self._withheld: dict[str, Any] = {}
        self._gateways: dict[str, Any] = {}
        self._ended: set[str] = set()

    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        serve(self._dispatcher, channel)
        self._gateways[node.gateway.id] = node.gateway
        self._dispatcher.worker_started(node.gateway.id)
        # Workers cannot tell: they all see dist="no".
        sharing = self._config.option.dist != "each" and self._options.replay is None
        node.workerinput.update(calib_channel=channel, calib_options=asdict(self._options), calib_sharing=sharing)

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        # A replacement that came up when all tests were handed out is not in the scheduler. If a second death has
        # brought a test back since, xdist would stop on an assertion that it is.
        sched = cast(Any, self._config.pluginmanager.get_plugin("dsession")).sched
        if self._dispatcher.titles and node not in sched.nodes:
            sched.add_node(node)
        if self._dispatcher.titles:
            interrupt_on_termination(self._config)

    def pytest_testnodedown(self, node: Any) -> None:
        if check := self._dispatcher.worker_gone(node.gateway.id):
            self._owned[node.gateway.id] = check

    # Last, to leave the test to pytest-rerunfailures if that has taken it.
    @pytest.hookimpl(trylast=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any, sched: Any) -> None:
        owned = self._owned.pop(report.node.gateway.id, None)
        check = owned or next((name for name, title in self._dispatcher.titles.items() if title == crashitem), None)
        if check is None:
            return
        report.calib_check = check
        if report.node.gateway.id in self._ended:
            spent = OUT_OF_TIME.format(AS_FLAGS)
            report.longrepr = f"{spent}, and a fit could not be interrupted, so its worker was ended."
        elif self._dispatcher.has_timed_out(check):
            report.longrepr = f"Timeout: pytest-timeout ended the check ({report.longrepr}). Its limit is for all runs."
        elif owned and report.failed and self._dispatcher.is_worth_resuming(check):
            try:
                sched.mark_test_pending(crashitem)
            except NotImplementedError:
                report.longrepr = (
                    f"{report.longrepr}. This --dist mode cannot give a test to another worker; go on with "
                    "--calib-resume."
                )
            else:
                report.outcome = _RESUMED
                self._withheld[check] = report

    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
        return (_RESUMED, "r", ("RESUMED", {"yellow": True})) if report.outcome == _RESUMED else None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == _RESUMED:
            self._drop_junit_case(report)
        elif report.when != "setup" or not report.passed:
            self._withheld.pop(getattr(report, "calib_check", ""), None)

    def _drop_junit_case(self, report: Any) -> None:
        """The one that was begun for the dead worker would stay in the file, without a name."""
        if xml := self._config.stash.get(xml_key, None):
            xml.node_reporters_ordered.remove(xml.node_reporter(report))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        seconds = min(self._dispatcher.time().seconds_for_fits + 2 * OVERTIME_SECONDS, threading.TIMEOUT_MAX)
        last_resort = threading.Timer(seconds, self._end_stuck_workers)
        if self._options.max_time:
            last_resort.start()
        try:
            return (yield)
        finally:
            last_resort.cancel()
            for data in self._dispatcher.late_reports:
                report = self._config.hook.pytest_report_from_serializable(config=self._config, data=data)
                self._config.hook.pytest_runtest_logreport(report=report)
            # If xdist stopped replacing workers, a test that was handed back never ran: its crash stands.
            for report in list(self._withheld.values()):
                failed = copy(report)
                failed.outcome = "failed"
                self._config.hook.pytest_runtest_logreport(report=failed)

    def _end_stuck_workers(self) -> None:
        """No signal reaches compiled code."""
        self._ended = set(self._dispatcher.in_checks)
        for worker in self._ended:
            self._gateways[worker]._io.kill()
