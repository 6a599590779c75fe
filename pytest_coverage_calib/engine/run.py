"""The one way from a body to a result: in one process, on xdist's workers or on an executor."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..values import CalibError
from .judging.baseline import Recalibrated
from .judging.check import Check, ReplicateRaised
from .recording.alarms import Overdue
from .result import CheckResult, Stored
from .results.figures import result_of
from .results.plot_data import plot_data
from .settings import IN_THE_KEY, Settings
from .sharing.hand import Hand
from .sharing.messages import INTERRUPTED, Link, ReadBaseline, WriteBaseline
from .sharing.owner import KilledInterpreter, Owner
from .storage import baseline_file
from .storage.entries import Key
from .storage.packages import foundation
from .storage.places import OWN_FOLDER


class BaselinePlace(NamedTuple):
    """Its path for the dispatcher, that path for the user, and the name that is stored in it."""

    path: str
    shown: str
    name: str


@dataclass(frozen=True)
class Job:
    """`blank` is the result with only its names. `key` has what its journal depends on besides what it reads."""

    blank: CheckResult
    identity: str
    settings: Settings
    baseline: BaselinePlace
    key: Key = field(default_factory=dict)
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
    began, known, check, raised = time.monotonic(), replace(job.blank, remarks=[]), None, None
    if job.settings.baseline:
        known = replace(known, mode="save" if job.save else "baseline", baseline=Stored(job.baseline.shown))

    def figures(check: Check, unfinished: str | None) -> CheckResult:
        result = result_of(check, replace(known, unfinished=unfinished, seconds=time.monotonic() - began))
        return replace(result, plots=plot_data(check, result)) if job.with_plots else result

    try:
        stored = None
        if known.mode == "baseline":
            stored = baseline_file.loads(link.ask(ReadBaseline(job.baseline.path)), job.baseline.shown)
        started = check = job.so_far or Check(job.settings, stored, lenient=job.lenient)
        known = replace(known, target=check.settings.target, tol=check.settings.tol, seed=check.settings.seed)
        with hire(check.settings) as hand:
            owner, key = (
                Owner(hand, check, known.remarks, job.progress),
                key_of(check.settings) | job.key if hand.inputs else {},
            )
            try:
                unfinished = owner.run(job.identity, key, lambda: figures(started, INTERRUPTED), shared=job.shared)
            except ReplicateRaised as event:
                raised, message = _own_exception(event, hand, known)
        if raised is None:
            known = replace(known, reused=min(owner.restored, check.table.size))
            result = figures(check, unfinished)
            if check.mode == "save" and result.verdict == "pass":
                content = baseline_file.dumps(check.to_baseline(job.baseline.name))
                link.ask(WriteBaseline(job.identity, job.baseline.path, content))
            return Outcome(result, None, check)
    except CalibError as mistake:
        raised, message = mistake, str(mistake)
        if isinstance(mistake, KilledInterpreter):
            message += f"\n{_whereabouts(known, mistake.index)}"
        if known.baseline:
            known.baseline.recalibrated = isinstance(mistake, Recalibrated)
    runs = check.table.size if check else 0
    return Outcome(replace(known, error=message, runs=runs, seconds=time.monotonic() - began), raised)


def key_of(settings: Settings) -> Key:
    return {"settings": {name: repr(getattr(settings, name)) for name in IN_THE_KEY}, "versions": foundation()}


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
    frames = (frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(OWN_FOLDER))
    place = next((f"At {Path(frame.filename).name}:{frame.lineno}." for frame in frames), "")
    return error, "\n".join(filter(None, [str(error), place, whereabouts if event.index else ""]))


def _whereabouts(result: CheckResult, index: int) -> str:
    command = result.replay_command(index)
    return (
        f"In replicate {index}. Look at it:  {command}" if command else f"In replicate {index} of seed {result.seed}."
    )
