"""One check, on the worker that was given its test."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pytest

from ...engine.result import CheckResult
from ...engine.run import BaselinePlace, Job, Outcome, run_check
from ...engine.settings import Settings
from ...engine.sharing.hand import Hand
from ...engine.sharing.messages import CANCELLED, AskTime, Link
from ...engine.storage import environment
from ...engine.storage.entries import Key
from ...reports.terminal import Terminal
from ...values import CalibError
from ..models import ModelCheck
from ..naming import MODEL, as_seen_by_user, baseline_path, command_for, identity, stored_name
from ..options import OPTIONS
from .item import hand_for, output_dropper, settings_of
from .replay import replay


def call_check(item: pytest.Function, link: Link, worker: str, *, sharing: bool) -> Outcome:
    """The result, and what the test must raise."""
    config, options, path = item.config, item.config.stash[OPTIONS], baseline_path(item)
    terminal = Terminal(options.width, options.encoding)
    place = item.stash.get(MODEL, None)
    model = (place.member or as_seen_by_user(config, place.path)) if place else None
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
        run = partial(_check_well, item) if isinstance(item, ModelCheck) else run_check
        result, raised, _ = run(job, link, partial(hand_for, item, link, worker))
    except CalibError as mistake:
        result, raised = replace(blank, error=str(mistake)), mistake
    if raised is None:
        output_dropper(config)()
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


def _check_well(item: ModelCheck, job: Job, link: Link, hire: Callable[[Settings], Hand]) -> Outcome:
    from ...studies.well import NOT_SELECTED, completed, settings_for

    level = job.settings.target
    real = item.well.survey() if link.ask(AskTime()).stop else item.well.examine(job.settings)
    if not (settings := settings_for(job.settings, real)):
        pytest.skip(NOT_SELECTED.replace("params= or ignore=", "--calib-models-params"))
    outcome = run_check(
        replace(
            job,
            settings=settings,
            key=job.key
            | {"well": {"the timeout": repr(item.well.timeout), "the quantities": repr(item.well.quantities)}},
        ),
        link,
        hire,
    )
    result = completed(outcome.result, settings, real if job.with_plots else real._replace(plot=None), level)
    return outcome._replace(result=result)
