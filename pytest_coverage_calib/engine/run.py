"""The one way from a body to a result: in one process, on xdist's workers or on an executor."""

import os
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..values import CalibError
from .judging.baseline import Recalibrated
from .judging.check import Check, ReplicateRaised
from .recording.alarms import Overdue
from .result import CheckResult, Stored
from .results.figures import result_of
from .results.plot_data import plot_data
from .settings import Settings
from .sharing.hand import Hand
from .sharing.messages import INTERRUPTED, Link, ReadBaseline, WriteBaseline
from .sharing.owner import KilledInterpreter, Owner
from .storage import baseline_file

_OWN_FOLDER = f"{Path(__file__).parents[1]}{os.sep}"


class BaselinePlace(NamedTuple):
    """Its path for the dispatcher, that path for the user, and the name that is stored in it."""

    path: str
    shown: str
    name: str


@dataclass(frozen=True)
class Job:
    """`blank` is the result with only its names. `inputs` is a digest of all that its runs depend on, if known."""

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
    so_far: Check | None = None
    """To go on with, from an earlier call that ran out of time."""


class Outcome(NamedTuple):
    """`raised` is the mistake, or the body's own exception, that ended the check."""

    result: CheckResult
    raised: BaseException | None = None
    check: Check | None = None


def run_check(job: Job, link: Link, hire: Callable[[Settings], Hand]) -> Outcome:
    """`hire` gives the hand that runs the body with the settings as used, whose seed may be the baseline's."""
    began, known, owner, raised = time.monotonic(), job.blank, None, None
    if job.settings.baseline:
        known = replace(known, mode="save" if job.save else "baseline", baseline=Stored(job.baseline.shown))

    def figures(unfinished: str | None) -> CheckResult:
        assert owner
        reuse = {"reused": owner.replays.reused, "replayed": owner.replays.confirmed}
        so_far = replace(known, unfinished=unfinished, quick=owner.is_quick, remarks=owner.remarks, **reuse)
        result = result_of(owner.check, replace(so_far, seconds=time.monotonic() - began))
        return replace(result, plots=plot_data(owner.check, result)) if job.with_plots else result

    try:
        stored = None
        if known.mode == "baseline":
            stored = baseline_file.loads(link.ask(ReadBaseline(job.baseline.path)), job.baseline.shown)
        anew = partial(Check, job.settings, stored, lenient=job.lenient, quick=job.quick)
        check = job.so_far or anew()
        known = replace(known, target=check.settings.target, tol=check.settings.tol, seed=check.settings.seed)
        with hire(check.settings) as hand:
            owner = Owner(hand, check, anew, job.progress, quick=job.quick)
            try:
                unfinished = owner.run(job.identity, job.inputs, lambda: figures(INTERRUPTED), shared=job.shared)
            except ReplicateRaised as event:
                raised, message = _own_exception(event, hand, known)
        if raised is None:
            result = figures(unfinished)
            if result.mode == "save" and result.verdict == "pass":
                content = baseline_file.dumps(owner.check.to_baseline(job.baseline.name))
                link.ask(WriteBaseline(job.identity, job.baseline.path, content))
            return Outcome(result, None, owner.check)
    except CalibError as mistake:
        raised, message = mistake, str(mistake)
        if isinstance(mistake, KilledInterpreter):
            message += f"\n{_whereabouts(known, mistake.index)}"
        if known.baseline:
            known.baseline.recalibrated = isinstance(mistake, Recalibrated)
    runs = owner.check.table.size if owner else 0
    return Outcome(replace(known, error=message, runs=runs, seconds=time.monotonic() - began), raised)


def _own_exception(event: ReplicateRaised, hand: Hand, known: CheckResult) -> tuple[BaseException, str]:
    """One from another process is raised again here, for its traceback and output."""
    try:
        if event.index not in hand.runner.raised:
            hand.one(event.index)
    except Overdue:
        raise CalibError(f"{event}\n{_whereabouts(known, event.index)}") from None
    if (error := hand.runner.raised.get(event.index)) is None:
        raise CalibError(f"{event} on another worker, but not when run again. Something in it is not repeatable.")
    error.add_note(whereabouts := _whereabouts(known, event.index))
    if not isinstance(error, CalibError):
        return error, f"{event}\n{whereabouts}"
    frames = (
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_OWN_FOLDER)
    )
    place = next((f"At {Path(frame.filename).name}:{frame.lineno}." for frame in frames), "")
    return error, "\n".join(filter(None, [str(error), place, whereabouts if event.index else ""]))


def _whereabouts(result: CheckResult, index: int) -> str:
    command = result.replay_command(index)
    return (
        f"In replicate {index}. Look at it:  {command}" if command else f"In replicate {index} of seed {result.seed}."
    )
