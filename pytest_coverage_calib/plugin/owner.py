"""One check, on the worker that was given its test."""

import math
import time
import traceback
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..engine import baseline_file, environment
from ..engine.baseline import Recalibrated
from ..engine.check import Check, ReplicateRaised
from ..engine.dispatcher import CANCELLED, INTERRUPTED, Dispatcher
from ..engine.journal import Key
from ..engine.result import CheckResult, Stored
from ..engine.roles import KilledInterpreter, Owner, settings_key
from ..engine.runner import Runner
from ..engine.settings import Settings
from ..reports.account import replay_command
from ..reports.terminal import Terminal
from ..values import CalibError
from .body import LEAVING
from .naming import MODEL, as_seen_by_user, baseline_path, command_for, identity, stored_name
from .options import OPTIONS
from .replay import replay
from .setting import hand_for, output_dropper, runner_for, settings_of


def run_check(
    item: pytest.Function, dispatcher: Dispatcher, worker: str, *, sharing: bool
) -> tuple[CheckResult, BaseException | None]:
    """The result, and what the test must raise."""
    run = _Run(item, dispatcher)
    failure = None
    try:
        failure = run.replay() if run.options.replay is not None else run.judge(worker, sharing=sharing)
    except CalibError as error:
        run.note_mistake(error)
    result = run.result
    result.seconds = time.monotonic() - run.began
    if result.unfinished == CANCELLED:
        failure = pytest.skip.Exception("the run was stopped before this check was decided")
    elif failure is None and result.verdict != "pass":
        failure = pytest.fail.Exception(run.terminal.failure(result), pytrace=False)
    return result, failure


class _Run:
    """`result` holds what is known so far, for when a mistake or an exception ends the check."""

    def __init__(self, item: pytest.Function, dispatcher: Dispatcher) -> None:
        self._item, self._dispatcher = item, dispatcher
        self._stored_at = as_seen_by_user(item.config, baseline_path(item))
        self.options = item.config.stash[OPTIONS]
        self.terminal = Terminal(self.options.width, self.options.encoding)
        self.began = time.monotonic()
        model = as_seen_by_user(item.config, item.stash[MODEL]) if MODEL in item.stash else None
        self.result = CheckResult(item.nodeid, "fail", command=command_for(item), model=model)

    def replay(self) -> BaseException:
        settings, seed = settings_of(self._item), self.options.seed
        if seed is None:
            stored = settings.baseline and self._dispatcher.read_file(baseline_path(self._item))
            seed = baseline_file.loads(stored, self._stored_at).seed if stored else settings.seed
        return replay(self._item, replace(settings, seed=seed), self.result, self.terminal)

    def judge(self, worker: str, *, sharing: bool) -> BaseException | None:
        """Returns the exception of a replicate, if one ended the check."""
        item, check = self._item, self._prepare()
        with runner_for(item, check.settings) as runner:
            owner = Owner(hand_for(item, self._dispatcher, worker, runner), check)
            self.result.remarks = owner.remarks
            try:
                key = _journal_key(item, check.settings)
                figures = partial(self._figures_so_far, check)
                unfinished = owner.run(identity(item), key, figures, share=sharing and check.settings.share)
            except ReplicateRaised as raised:
                return self._own_exception(raised, runner)
            finally:
                self.result.runs = check.table.size
        output_dropper(item.config)()
        self.result = self._result_of(check, unfinished)
        if check.mode == "save" and check.verdict == "pass":
            self._dispatcher.write_file(baseline_path(item), baseline_file.dumps(check.to_baseline(stored_name(item))))
        _add_extras(item, check, self.result)
        return None

    def note_mistake(self, error: CalibError) -> None:
        result = self.result
        result.verdict, result.error = "fail", str(error)
        if isinstance(error, KilledInterpreter):
            result.error += f"\n{self._look_at(error.index)}"
        if result.baseline:
            result.baseline.recalibrated = isinstance(error, Recalibrated)

    def _result_of(self, check: Check, unfinished: str | None) -> CheckResult:
        known, result = self.result, check.result(self._stored_at)
        return replace(result, unfinished=unfinished, command=known.command, model=known.model, remarks=known.remarks)

    def _figures_so_far(self, check: Check) -> dict[str, Any]:
        result = self._result_of(check, INTERRUPTED)
        _add_extras(self._item, check, result)
        return replace(result, verdict="undecided", seconds=time.monotonic() - self.began).to_dict()

    def _prepare(self) -> Check:
        settings, result, baseline = settings_of(self._item), self.result, None
        if settings.baseline:
            result.mode, result.baseline = "save" if self.options.save else "baseline", Stored(self._stored_at)
            if not self.options.save:
                baseline = baseline_file.loads(self._dispatcher.read_file(baseline_path(self._item)), self._stored_at)
        check = Check(self._item.nodeid, settings, baseline)
        result.target, result.seed = settings.target, check.settings.seed
        return check

    def _own_exception(self, raised: ReplicateRaised, runner: Runner) -> BaseException:
        """One from a helper is raised again here, for its traceback and output."""
        index, look = raised.index, self._look_at(raised.index)
        if index not in runner.raised:
            runner.run(index, 1)
        error = runner.raised.get(index)
        if error is None:
            raise CalibError(f"{raised} on another worker, but not when run again. Something in it is not repeatable.")
        if isinstance(error, LEAVING):
            if index == 0:
                return error
            raise CalibError(
                f"A skip or xfail was called in replicate {index} ({error}), which would throw the earlier ones away. "
                f"Do that in the first replicate or in a fixture; for a fit that failed, use tolerate=.\n{look}"
            )
        if isinstance(error, CalibError):
            lines = [str(error), _users_line(error), f"In replicate {index}. {look}" if index else ""]
            raise CalibError("\n".join(filter(None, lines)))
        self.result.error = f"{raised}\n{look}"
        error.add_note(f"In replicate {index}. {look}")
        return error

    def _look_at(self, index: int) -> str:
        return f"Look at it:  {replay_command(self.result, index)}"


def _journal_key(item: pytest.Item, settings: Settings) -> Key:
    # Without an ini file pytest's root can be any folder above, even the whole disk.
    ini = item.config.inipath
    project = ini.parent if ini and item.path.is_relative_to(ini.parent) else item.path.parent
    has_source = not environment.is_installed(str(item.path)) and (ini or MODEL not in item.stash)
    return {
        "settings": settings_key(settings),
        "versions": environment.all_versions(),
        "source": environment.source_digests(project) if has_source else {},
        "options": {name: environment.text_digest(repr(value)) for name, value in _options(item.config).items()},
    }


def _options(config: pytest.Config) -> dict[str, object]:
    """Those that a test can feel: the project's own, filters of warnings, and changes to the ini settings."""
    names = {option.dest: option.names()[-1] for option in config._parser._anonymous.options}
    names |= {"pythonwarnings": "-W", "override_ini": "-o"}
    return {f"the option {flag}": config.getoption(name, None) for name, flag in names.items()}


def _users_line(error: BaseException) -> str:
    package = Path(__file__).parents[1]
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not Path(frame.filename).is_relative_to(package)
    ]
    return f"At {Path(frames[0].filename).name}:{frames[0].lineno}." if frames else ""


def _add_extras(item: pytest.Item, check: Check, result: CheckResult) -> None:
    if "html" in item.config.stash[OPTIONS].reports:
        from ..engine.plot_data import plot_data

        result.plots = plot_data(check, result)
    if MODEL in item.stash and not result.unfinished:
        from ..synthetic.held_out import check_held_out

        try:
            result.held_out = asdict(check_held_out(item.path, level=result.target))
        except Exception as error:  # Pastas raises plain exceptions, and the twin's verdict stands without this.
            result.held_out = {
                "verdict": "undecided",
                "coverage": math.nan,
                "heads": 0,
                "split": "",
                "message": str(error),
            }
