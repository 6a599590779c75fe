"""The one way from a body to a result: in one process, on xdist's workers or on an executor."""

import contextlib
import os
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..values import CalibError, NotReproduced
from .judging.baseline import Baseline, PastasDiffers, Recalibrated
from .judging.check import Check, ReplicateRaised
from .judging.comparison import compare
from .recording.alarms import Overdue
from .recording.record import NO_NOTE
from .result import CheckResult, Stored
from .results.figures import result_of
from .results.plot_data import plot_data
from .settings import Settings
from .sharing.fitter import Fitter
from .sharing.messages import INTERRUPTED, Link, ReadBaseline, WriteBaseline
from .sharing.owner import KilledInterpreter, Owner
from .sharing.steps import Steps
from .storage import baseline_file

_NOT_USERS = f"{Path(__file__).parents[1]}{os.sep}", contextlib.__file__


class BaselinePlace(NamedTuple):
    """Where a baseline is: its path for the dispatcher, that path for the user, and the name that is stored in it.

    `elsewhere` are paths to read if there is no such file.
    """

    path: str = ""
    shown: str = ""
    name: str = ""
    elsewhere: tuple[str, ...] = ()

    def read(self, link: Link) -> bytes | None:
        found = (link.ask(ReadBaseline(path)) for path in (self.path, *self.elsewhere))
        return next((content for content in found if content is not None), None)


@dataclass(frozen=True)
class Job:
    """One check to run. `blank` is its result with only the names, and `inputs` a digest of all that it depends on."""

    blank: CheckResult
    identity: str
    settings: Settings
    baseline: BaselinePlace
    inputs: str | None = None
    quick: bool = False
    save: bool = False
    shared: bool = False
    lenient: bool = False
    with_plots: bool = False
    progress: Callable[[Check], None] = lambda check: None

    def stored_baseline(self, link: Link) -> Baseline:
        return baseline_file.loads(self.baseline.read(link), self.baseline.shown, self.settings.spelling)


class Outcome(NamedTuple):
    """How a check ended. `raised` is a mistake or the body's own exception; `stop` is why it has no verdict."""

    result: CheckResult
    raised: BaseException | None = None
    check: Check | None = None
    stop: str | None = None


MakeFitter = Callable[[Settings], Fitter]


def run_check(job: Job, link: Link, make_fitter: MakeFitter) -> Steps[Outcome]:
    """Run a check. `make_fitter` gets the settings as they are used, whose seed may be the baseline's.

    A save first compares, and ends there if that passes: new digits in a file would only hide the changes that count.
    """
    if job.save and job.settings.baseline and _is_long_enough(job, link):
        outcome = yield from _run(replace(job, save=False, quick=False), link, make_fitter)
        if outcome.result.verdict == "pass" and outcome.result.baseline:
            outcome.result.baseline.kept = True
            return outcome
        if outcome.stop:
            return outcome
    return (yield from _run(job, link, make_fitter))


def _is_long_enough(job: Job, link: Link) -> bool:
    """Tell whether there is a baseline with as many runs as are asked for."""
    try:
        return job.stored_baseline(link).runs >= (job.settings.runs or job.settings.saved_runs or 0)
    except CalibError:
        return False


def _save(job: Job, link: Link, check: Check, stored: Stored) -> None:
    """Write the check's baseline, and note in `stored` how it differs from the one before."""
    content, old_content = baseline_file.dumps(check.to_baseline(job.baseline.name)), job.baseline.read(link)
    link.ask(WriteBaseline(job.identity, job.baseline.path, content))
    if old_content is not None:
        try:
            old, new = (baseline_file.loads(text, job.baseline.shown) for text in (old_content, content))
        except CalibError:
            stored.was_unreadable = True
        else:
            renamings = check.table.notes.get(0, NO_NOTE).renamings
            stored.replaced = compare(old.under_current_names(renamings), new, job.settings)


def _run(job: Job, link: Link, make_fitter: MakeFitter) -> Steps[Outcome]:
    began, known, owner, raised = time.monotonic(), job.blank, None, None
    if job.settings.baseline:
        known = replace(known, mode="save" if job.save else "baseline", baseline=Stored(job.baseline.shown))

    def figures(stop: str | None) -> CheckResult:
        assert owner
        unfinished = stop and stop.format(job.settings.spelling)
        reuse = {"reused": owner.replays.reused, "replayed": owner.replays.confirmed}
        so_far = replace(known, unfinished=unfinished, quick=owner.is_quick, remarks=owner.remarks, **reuse)
        result = result_of(owner.check, replace(so_far, seconds=time.monotonic() - began))
        return replace(result, plots=plot_data(owner.check, result)) if job.with_plots else result

    try:
        stored = None
        if known.mode == "baseline":
            stored = job.stored_baseline(link)
        anew = partial(Check, job.settings, stored, lenient=job.lenient, quick=job.quick)
        check = anew()
        known = replace(known, target=check.settings.target, tol=check.settings.tol, seed=check.settings.seed)
        with make_fitter(check.settings) as fitter:
            owner = Owner(fitter, check, anew, job.progress, quick=job.quick)
            try:
                stop = yield from owner.run(job.identity, job.inputs, lambda: figures(INTERRUPTED), shared=job.shared)
            except ReplicateRaised as event:
                raised, known = _own_exception(event, fitter, known)
                if stored and isinstance(raised, NotReproduced):
                    raise stored.explained(raised, job.settings.spelling) from None
        if raised is None:
            result = figures(stop)
            if result.mode == "save" and result.verdict == "pass" and result.baseline:
                _save(job, link, owner.check, result.baseline)
            return Outcome(result, None, owner.check, stop)
    except CalibError as mistake:
        index = mistake.index if isinstance(mistake, KilledInterpreter) else None
        raised, known = mistake, replace(known, error=str(mistake), error_in=index)
        if known.baseline:
            known.baseline.recalibrated = isinstance(mistake, Recalibrated)
            known.baseline.pastas_differs = isinstance(mistake, PastasDiffers)
    runs = owner.check.table.size if owner else 0
    return Outcome(replace(known, runs=runs, seconds=time.monotonic() - began), raised)


def _own_exception(event: ReplicateRaised, fitter: Fitter, known: CheckResult) -> tuple[BaseException, CheckResult]:
    """Find the body's exception. One from another process is raised again here, for its traceback and output."""
    failed = replace(known, error=str(event), error_in=event.index)
    try:
        if event.index not in fitter.runner.raised:
            fitter.one(event.index)
    except Overdue:
        return CalibError(str(event)), failed
    if (error := fitter.runner.raised.get(event.index)) is None:
        raise CalibError(
            f"{event} on another worker, but not when run again. Something in it is not repeatable, or that worker has "
            "other code."
        )
    error.add_note(known.whereabouts(event.index))
    if not isinstance(error, CalibError):
        return error, failed
    frames = (frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_NOT_USERS))
    place = next((f"\nAt {Path(frame.filename).name}:{frame.lineno}." for frame in frames), "")
    return error, replace(known, error=f"{error}{place}", error_in=event.index or None)
