"""One check, on the worker that was given its test."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pytest

from ...engine.result import CheckResult
from ...engine.run import BaselinePlace, Job, Outcome, run_check
from ...engine.settings import Settings
from ...engine.sharing.hand import Hand
from ...engine.sharing.messages import CANCELLED, AskTime, Link
from ...reports.terminal import Terminal
from ...text import label_of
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
    blank = CheckResult(item.nodeid, command=command_for(item), model=model, case=_case_of(item))
    try:
        settings = settings_of(item)
        job = Job(
            blank,
            identity(item),
            settings,
            BaselinePlace(path, as_seen_by_user(config, path), stored_name(item)),
            quick=options.quick,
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


def _case_of(item: pytest.Function) -> dict[str, float | str]:
    spec = getattr(item, "callspec", None)
    return {name: label_of(value, spec.id) for name, value in spec.params.items()} if spec else {}


@cache
def _software(config: pytest.Config) -> str:
    """Digest what the fits of stored models run on. A conftest.py may patch Pastas, and a filter may make fits fail."""
    from ...studies.software import software_digest

    files = (getattr(plugin, "__file__", "") or "" for plugin in config.pluginmanager.get_plugins())
    conftests = sorted(Path(file).read_bytes() for file in files if file.endswith("conftest.py"))
    return software_digest(conftests, config.getoption("pythonwarnings", None), config.getini("filterwarnings"))


def _check_well(item: ModelCheck, job: Job, link: Link, hire: Callable[[Settings], Hand]) -> Outcome:
    from ...studies.well import NOT_SELECTED
    from ...studies.well_journal import WellJournal
    from ...studies.well_result import completed, settings_for

    level, job = job.settings.target, replace(job, inputs=item.well.inputs(_software(item.config)))
    journal = WellJournal(link, job, item.well)
    if not (real := journal.recall()):
        real = item.well.survey() if link.ask(AskTime()).stop else journal.keep(item.well.examine(job.settings))
    if not (settings := settings_for(job.settings, real)):
        pytest.skip(NOT_SELECTED.replace("params= or ignore=", "--calib-models-params"))
    outcome = run_check(replace(job, settings=settings), link, hire)
    result = completed(outcome.result, settings, real if job.with_plots else real._replace(plot=None), level)
    return outcome._replace(result=result)
