"""The hooks of the process that the user started: it holds the dispatcher, gathers the results, and reports them.

Everything is made on first use, so that a run without checks pays and prints nothing.
"""

import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..options import Options
from ..shell import shell_join
from .bisecting import Step, step_of
from .report_files import empty_reports, write_reports

if TYPE_CHECKING:
    from ...engine.result import Origin, RunResult
    from ...engine.sharing.dispatcher import Dispatcher
    from .collected import Collected
    from .random_seed import SeedNote

_MARKUP = {"pass": "green", "fail": "red", "undecided": "yellow"}


class Controller:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self._deadline = options.max_time and time.monotonic() + options.max_time
        self._run: RunResult | None = None
        self._origin: Origin | None = None
        self._red: set[str] = set()
        self._written: list[str] = []
        self._uncollected: dict[str, str] = {}

    @cached_property
    def _journals(self) -> Path | None:
        if self._options.journal:
            return Path(self._options.journal)
        if self._config.pluginmanager.has_plugin("cacheprovider"):
            cache = Path(os.path.expandvars(self._config.getini("cache_dir"))).expanduser()
            # Pytest writes the cache's .gitignore only if it makes the folder itself.
            with suppress(OSError):
                self._config.cache.mkdir("coverage_calib")
            return self._config.rootpath / cache / "d" / "coverage_calib"
        if self._options.resume:
            raise pytest.UsageError(
                "--calib-resume needs journals, but pytest's cache is off. Name a folder with --calib-journal."
            )
        return None

    @cached_property
    def dispatcher(self) -> Dispatcher:
        from ...engine.sharing.dispatcher import Dispatcher
        from ...engine.storage.archive import Archive
        from .progress import Progress

        config, options = self._config, self._options
        archive = Archive(config.rootpath, self._journals, resume=options.resume or options.quick)
        dispatcher = Dispatcher(archive, self._deadline)
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        if reporter and options.progress and options.replay is None:
            # A test that prints or stops in the debugger needs the terminal for itself.
            live = reporter.isatty and os.environ.get("TERM") != "dumb" and config.getoption("capture", "no") != "no"
            config.pluginmanager.register(Progress(options, dispatcher, live=bool(live)), "coverage_calib_progress")
        return dispatcher

    @cached_property
    def _collected(self) -> Collected:
        from .collected import Collected

        return Collected(each_worker=self._config.getoption("dist", "no") == "each")

    @cached_property
    def _seed_note(self) -> SeedNote | None:
        from .random_seed import SeedNote

        return SeedNote(self._config, self._journals) if self._journals else None

    @property
    def _runs_tests(self) -> bool:
        return not any(
            self._config.getoption(name, False) for name in ("collectonly", "setuponly", "setupplan", "showfixtures")
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config, options = self._config, self._options
        self._session = session
        if config.pluginmanager.has_plugin("terminalreporter"):
            options.width = config.get_terminal_writer().fullwidth
        if self._runs_tests:
            empty_reports(options.reports)
            if "json" in options.reports:  # Now, since the checkout may move on during a long run.
                from .origin import origin_of

                self._origin = origin_of(config.rootpath)
        if options.random_seed:
            options.seed = self._choose_seed()
        if config.pluginmanager.has_plugin("dsession"):
            from .nodes import Nodes

            config.pluginmanager.register(Nodes(config, options, self.dispatcher), "coverage_calib_nodes")

    def _choose_seed(self) -> int:
        from .random_seed import new_seed

        note, seed = self._seed_note, new_seed()
        if note and self._runs_tests:
            with suppress(OSError):  # The journals will fail in the same way, and say so.
                if self._options.resume and (unfinished := note.unfinished()) is not None:
                    seed = unfinished
                note.keep(seed)
        return seed

    def pytest_report_header(self) -> list[str]:
        return (
            [f"calib: random seed, repeat with --calib-seed {self._options.seed}"] if self._options.random_seed else []
        )

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected[report.nodeid] = "it could not be collected"

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._red.add(report.nodeid)
        if check := getattr(report, "calib_check", None):
            self._collected.add(check, report)
            if report.failed and report.when == "teardown":
                # A fixture has objected to what it saw, and would not see replicates that came from the journal.
                self.dispatcher.undo(check)
        if self._session.shouldfail and "dispatcher" in vars(self):
            from ...engine.sharing.messages import CANCELLED

            self.dispatcher.halt = CANCELLED

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        options = self._options
        if "dispatcher" in vars(self):
            self.dispatcher.shut_down()
            self.dispatcher.archive.tidy()
        has_news = "dispatcher" in vars(self) and (self.dispatcher.titles or self.dispatcher.unused_baselines)
        if not self._runs_tests or not (has_news or options.reports or self._config.option.calib_bisect):
            return
        self._run = run = self._collected.run_result(self.dispatcher)
        run.not_run |= self._uncollected
        run.origin = self._origin
        if options.seed is not None and not options.save:
            from ...reports.notes import stored_seeds

            run.remarks += stored_seeds(run.checks, options.seed)
        if (options.resume or options.quick) and run.checks:
            from ...reports.notes import quick_passes, reuse

            run.remarks += [reuse(run.checks), *quick_passes(run.checks)]
        unfinished = any(result.unfinished for result in run.checks) or set(run.not_run.values()) - {"skipped"}
        if not unfinished:
            if options.seed is not None and self._seed_note:
                with suppress(OSError):
                    self._seed_note.forget(options.seed)
        elif self._journals and options.replay is None and run.checks and not session.shouldfail:
            run.resume = self._resume_command()
        if options.save and all(result.mode == "target" and not result.error for result in run.checks):
            run.remarks.append(
                "--calib-save wrote nothing: no selected check runs against a baseline. That takes baseline=True "
                "without --calib-against=target, or --calib-against=baseline."
            )
        if not run.checks and not run.not_run:
            run.remarks.append(
                "No check ran. To check stored models, give --calib-models or the ini setting calib_models."
            )
        self._written, complete = write_reports(options.reports, run) if options.reports else ([], True)
        if not complete and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def bisect_step(self, exit_code: int) -> Step:
        return step_of(self._run, self._red, exit_code)

    def _resume_command(self) -> str:
        words = ["pytest", *map(str, self._config.invocation_params.args)]
        words += [] if "--calib-resume" in words else ["--calib-resume"]
        # The last one wins over an earlier "random".
        return shell_join(words + ([f"--calib-seed={self._options.seed}"] if self._options.random_seed else []))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._run is None:
            return
        from ...reports.terminal import Terminal
        from ...text import printable

        terminal = Terminal(self._options.width, self._options.encoding)
        terminalreporter.section("calibration")
        for verdict, line in terminal.summary(self._run, self._config.option.verbose):
            terminalreporter.line(line, **({_MARKUP[verdict]: True, "bold": True} if verdict else {}))
        for text in self._written:
            terminalreporter.line(printable(text, terminal.encoding))
