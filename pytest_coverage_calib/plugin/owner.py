"""One check, on the worker that was given its test."""

import math
import time
import traceback
from dataclasses import asdict
from pathlib import Path

import pytest

from ..engine import baseline_file, environment
from ..engine.baseline import Baseline, Recalibrated
from ..engine.check import Check, ReplicateRaised
from ..engine.dispatcher import CANCELLED, Dispatcher
from ..engine.journal import Key
from ..engine.result import CheckResult, Stored
from ..engine.roles import KilledInterpreter, Owner, settings_key
from ..engine.runner import Runner
from ..engine.settings import Settings
from ..reports.account import replay_command
from ..reports.terminal import Terminal
from ..values import CalibError
from .naming import MODEL, as_seen_by_user, baseline_path, command_for, identity, stored_name
from .options import OPTIONS
from .replay import replay
from .setting import output_dropper, runner_for, settings_of


def run_check(
    item: pytest.Function, dispatcher: Dispatcher, worker: str, *, sharing: bool
) -> tuple[CheckResult, BaseException | None]:
    """The result, and what the test must raise."""
    options, began = item.config.stash[OPTIONS], time.monotonic()
    terminal = Terminal(options.width, options.encoding)
    result = CheckResult(item.nodeid, "fail", command=command_for(item))
    failure: BaseException | None = None
    try:
        settings = settings_of(item)
        stored_at = as_seen_by_user(item.config, baseline_path(item))
        result.target, result.seed = settings.target, settings.seed
        if settings.baseline:
            result.mode, result.baseline = "save" if options.save else "baseline", Stored(stored_at)
        if options.replay is not None:
            stored = settings.baseline and options.seed is None and dispatcher.read_file(baseline_path(item))
            seed = baseline_file.loads(stored, stored_at).seed if stored else settings.seed
            return result, replay(item, settings, seed if options.seed is None else options.seed, result, terminal)
        check = Check(item.nodeid, settings, _baseline(item, settings, dispatcher, stored_at))
        result.seed = check.settings.seed
        with runner_for(item, check.settings) as runner:
            owner = Owner(dispatcher, worker, check, runner)
            try:
                unfinished = owner.run(
                    identity(item), _journal_key(item, check.settings), share=sharing and settings.share
                )
            except ReplicateRaised as raised:
                return result, _native_failure(raised, runner, result, terminal)
            finally:
                result.runs, result.remarks = check.table.size, owner.remarks
        result = check.result(stored_at)
        result.command, result.unfinished, result.remarks = command_for(item), unfinished, owner.remarks
        if check.mode == "save" and result.verdict == "pass":
            dispatcher.write_file(baseline_path(item), baseline_file.dumps(check.to_baseline(stored_name(item))))
        _add_extras(item, check, result)
    except CalibError as error:
        result.verdict, result.error = "fail", str(error)
        if isinstance(error, KilledInterpreter):
            result.error += f"\nLook at it:  {replay_command(result, error.index)}"
        if result.baseline:
            result.baseline.recalibrated = isinstance(error, Recalibrated)
    finally:
        result.seconds = time.monotonic() - began
        result.model = as_seen_by_user(item.config, item.stash[MODEL]) if MODEL in item.stash else None
    output_dropper(item.config)()
    if result.unfinished == CANCELLED:
        failure = pytest.skip.Exception("the run was stopped before this check was decided")
    elif result.verdict != "pass":
        failure = pytest.fail.Exception(terminal.failure(result), pytrace=False)
    return result, failure


def _baseline(item: pytest.Item, settings: Settings, dispatcher: Dispatcher, shown: str) -> Baseline | None:
    if not settings.baseline or item.config.stash[OPTIONS].save:
        return None
    return baseline_file.loads(dispatcher.read_file(baseline_path(item)), shown)


def _journal_key(item: pytest.Item, settings: Settings) -> Key:
    # Without an ini file pytest's root can be any folder above, even the whole disk.
    ini = item.config.inipath
    project = ini.parent if ini and item.path.is_relative_to(ini.parent) else item.path.parent
    has_source = not environment.is_installed(item.path) and (ini or MODEL not in item.stash)
    return {
        "settings": settings_key(settings),
        "versions": environment.all_versions(),
        "source": environment.source_digests(project) if has_source else {},
        "modules": environment.imported_digests(),
    }


def _native_failure(raised: ReplicateRaised, runner: Runner, result: CheckResult, terminal: Terminal) -> BaseException:
    """The replicate's own exception; one from a helper is raised again here, for its traceback and output."""
    index = raised.index
    if index not in runner.raised:
        runner.run(index, 1)
    error = runner.raised.get(index)
    if error is None:
        raise CalibError(
            f"{raised} on another worker, but not when it was run again. Something in it is not repeatable."
        )
    look = f"Look at it:  {replay_command(result, index)}"
    if isinstance(error, pytest.skip.Exception):
        if index == 0:
            return error
        raise CalibError(
            f"pytest.skip() was called in replicate {index}, which would throw the earlier ones away. Skip in the "
            f"first replicate or in a fixture; for a fit that failed, use tolerate=.\n{look}"
        )
    if isinstance(error, CalibError):
        result.error = f"{error}\nIn replicate {index}{_users_line(error)}." + (f"\n{look}" if index else "")
        return pytest.fail.Exception(terminal.failure(result), pytrace=False)
    result.error = f"{raised}\n{look}"
    error.add_note(f"In replicate {index}. {look}")
    return error


def _users_line(error: BaseException) -> str:
    package = Path(__file__).parents[1]
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not Path(frame.filename).is_relative_to(package)
    ]
    return f", at {Path(frames[0].filename).name}:{frames[0].lineno}" if frames else ""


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
