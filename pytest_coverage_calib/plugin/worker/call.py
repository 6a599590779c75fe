"""One check, on the worker that was given its test."""

import math
from dataclasses import asdict, replace
from functools import partial

import pytest

from ...engine.result import CheckResult
from ...engine.run import BaselinePlace, Job, Outcome, run_check
from ...engine.sharing.messages import CANCELLED, Link
from ...engine.storage import environment
from ...engine.storage.entries import Key
from ...reports.terminal import Terminal
from ...values import CalibError
from ..naming import MODEL, as_seen_by_user, baseline_path, command_for, identity, stored_name
from ..options import OPTIONS
from .item import hand_for, output_dropper, settings_of
from .replay import replay


def call_check(item: pytest.Function, link: Link, worker: str, *, sharing: bool) -> Outcome:
    """The result, and what the test must raise."""
    config, options, path = item.config, item.config.stash[OPTIONS], baseline_path(item)
    terminal = Terminal(options.width, options.encoding)
    model = as_seen_by_user(config, item.stash[MODEL]) if MODEL in item.stash else None
    blank = CheckResult(item.nodeid, command=command_for(item), model=model)
    try:
        settings = settings_of(item)
        job = Job(
            blank,
            identity(item),
            settings,
            BaselinePlace(path, as_seen_by_user(config, path), stored_name(item)),
            key=_journal_key(item),
            save=options.save,
            shared=sharing and settings.share,
            with_plots="html" in options.reports,
        )
        if options.replay is not None:
            return replay(item, job, link, terminal)
        result, raised, _ = run_check(job, link, partial(hand_for, item, link, worker))
    except CalibError as mistake:
        result, raised = replace(blank, error=str(mistake)), mistake
    if raised is None:
        output_dropper(config)()
        if model and not result.unfinished:
            result = replace(result, held_out=_held_out(item, result.target))
    elif not isinstance(raised, CalibError):
        return Outcome(result, raised)
    if result.unfinished == CANCELLED:
        return Outcome(result, pytest.skip.Exception("the run was stopped before this check was decided"))
    if result.verdict == "pass":
        return Outcome(result)
    return Outcome(result, pytest.fail.Exception(terminal.failure(result), pytrace=False))


def _journal_key(item: pytest.Item) -> Key:
    # Without an ini file pytest's root can be any folder above, even the whole disk.
    ini = item.config.inipath
    project = ini.parent if ini and item.path.is_relative_to(ini.parent) else item.path.parent
    has_source = not environment.is_installed(str(item.path)) and (ini or MODEL not in item.stash)
    return {
        "source": environment.source_digests(project) if has_source else {},
        "options": {name: environment.text_digest(repr(value)) for name, value in _options(item.config).items()},
    }


def _options(config: pytest.Config) -> dict[str, object]:
    """Those that a test can feel: the project's own, filters of warnings, and changes to the ini settings."""
    names = {option.dest: option.names()[-1] for option in config._parser._anonymous.options}
    names |= {"pythonwarnings": "-W", "override_ini": "-o"}
    return {f"the option {flag}": config.getoption(name, None) for name, flag in names.items()}


def _held_out(item: pytest.Item, level: float) -> dict[str, object]:
    from ...wells.held_out import HeldOut, check_held_out

    try:
        return asdict(check_held_out(item.path, level=level))
    except Exception as error:  # Pastas raises plain exceptions, and the twin's verdict stands without this.
        return asdict(HeldOut("undecided", math.nan, 0, "", str(error)))
