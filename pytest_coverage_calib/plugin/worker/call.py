"""Runs one check, on the worker that was given its test."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from ...engine.judging.baseline import PastasDiffers
from ...engine.result import Stored
from ...engine.run import MakeFitter, Outcome, run_check
from ...engine.sharing.messages import CANCELLED, Claim, Link
from ...engine.sharing.steps import run_here
from ...reports.terminal import Terminal
from ...values import CalibError
from ..models import ModelCheck
from ..naming import identity
from ..options import OPTIONS
from .item import fitter_for, output_dropper
from .job import blank_result, job_of, software_of
from .replay import replay

_HAS_LOOKED = pytest.StashKey[bool]()


def call_check(item: pytest.Function, link: Link, worker: str, *, sharing: bool) -> Outcome:
    """Give the result, and what the test must raise."""
    options, make_fitter = item.config.stash[OPTIONS], partial(fitter_for, item, link, worker)
    terminal = Terminal(options.width, options.encoding)
    try:
        if options.replay is not None:
            return replay(item, job_of(item), link, terminal)
        if isinstance(item, ModelCheck):
            result, raised, _, stop = _check_well(item, link, make_fitter, sharing=sharing)
        else:
            result, raised, _, stop = run_here(run_check(job_of(item, sharing=sharing), link, make_fitter), link)
    except CalibError as mistake:
        result, raised, stop = replace(blank_result(item), error=str(mistake)), mistake, None
        if isinstance(mistake, PastasDiffers):
            result = replace(result, baseline=Stored(job_of(item).baseline.shown, pastas_differs=True))
    if raised is None:
        output_dropper(item.config)()
    elif not isinstance(raised, CalibError):
        return Outcome(result, raised)
    if stop == CANCELLED:
        return Outcome(result, pytest.skip.Exception("the run was stopped before this check was decided"))
    if result.verdict == "pass":
        return Outcome(result)
    return Outcome(result, pytest.fail.Exception(terminal.failure(result), pytrace=False))


def _check_well(item: ModelCheck, link: Link, make_fitter: MakeFitter, *, sharing: bool) -> Outcome:
    from ...studies.well_check import NOT_SELECTED, check_well

    config = item.config
    if config.stash[OPTIONS].max_time and _HAS_LOOKED not in config.stash:
        config.stash[_HAS_LOOKED] = True
        _look_at_all_real_heads(item, link)
    job = job_of(item, item.well.inputs(software_of(config)), sharing=sharing)
    outcome = run_here(check_well(item.well, job, link, make_fitter), link, item.well)
    if outcome.stop == NOT_SELECTED:
        pytest.skip(f"--calib-models-params: {NOT_SELECTED}")
    return outcome if job.with_plots else outcome._replace(result=replace(outcome.result, plots=None))


def _look_at_all_real_heads(first: ModelCheck, link: Link) -> None:
    """Take this worker's part of the cheap results, so that all wells have those before the time goes to twins."""
    from ...studies.well_check import look_at_real_heads

    for stages in range(1, len(first.well.stages) + 1):
        for item in first.session.items:
            if isinstance(item, ModelCheck) and link.ask(Claim(f"{identity(item)} {stages}")):
                with suppress(Exception):  # It comes again in that well's own test.
                    well = item.new_well()
                    job = job_of(item, well.inputs(software_of(item.config)))
                    run_here(look_at_real_heads(well, job, link, stages), link, well)
