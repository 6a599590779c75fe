"""Runs one check or many outside pytest, on one pool of workers and within one time limit."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from ..engine.judging.check import Check
from ..engine.run import Job, MakeFitter, Outcome, run_check
from ..engine.sharing.dispatcher import Dispatcher
from ..engine.sharing.messages import OUT_OF_SHARE, Announce, Ended, Link
from ..engine.sharing.steps import Steps
from ..engine.storage.archive import Archive
from ..limits import SECONDS
from ..reports.findings import worded
from ..text import printable
from ..values import AS_KEYWORDS, CalibError
from .bodies import Body
from .pools import Pool
from .progress import progress_bar, show_runs
from .same_body import SameBody
from .scheduler import Scheduler, Task

_log = logging.getLogger(__name__.partition(".")[0])

Stage = Callable[[Job, Link, MakeFitter], Steps[Outcome | None]]


@dataclass
class Entry:
    """One check of a campaign. All entries go through a stage before any begins the next, until it has an outcome."""

    job: Job
    make_body: Callable[[], Body]
    stages: Sequence[Stage] = (run_check,)
    same_body: SameBody = field(default_factory=SameBody)
    outcome: Outcome | None = None


def deadline_after(max_time: float | None) -> float | None:
    seconds = SECONDS.optional("max_time", max_time)
    return seconds and time.monotonic() + seconds


def run_campaign(
    entries: Sequence[Entry],
    unit: str | None,
    pool: Pool | None,
    deadline: float | None,
    journals: Path | None,
    progress: bool | None,
) -> list[Outcome]:
    """Run all entries. The progress bar counts them by their `unit` or, without one, the runs of the only entry."""
    with ExitStack() as stack:
        folder = journals
        if deadline and len(entries) > 1 and not journals:  # Those that are cut short go on from there.
            folder = Path(stack.enter_context(TemporaryDirectory()))
        bar = stack.enter_context(progress_bar(unit or entries[0].job.blank.id, unit or "runs", progress, len(entries)))
        archive = Archive(Path(), folder, resume=True, spelling=AS_KEYWORDS)
        scheduler = stack.enter_context(closing(Scheduler(pool, partial(bar.update, 0))))
        _Campaign(scheduler, archive, deadline, bar, unit).run(entries)
        archive.tidy()
    outcomes = []
    for outcome in (entry.outcome for entry in entries):
        assert outcome
        result = replace(outcome.result, remarks=outcome.result.remarks + archive.problems)
        outcomes.append(outcome._replace(result=worded(result if journals else replace(result, reused=0))))
    return outcomes


class _Campaign:
    def __init__(
        self, scheduler: Scheduler, archive: Archive, deadline: float | None, bar: Any, unit: str | None
    ) -> None:
        self._scheduler, self._archive, self._deadline, self._bar = scheduler, archive, deadline, bar
        self._is_of_many, self._name = unit is not None, uuid4().hex
        self._link = Dispatcher(archive, deadline)

    def run(self, entries: Sequence[Entry]) -> None:
        for stage in range(len(entries[0].stages)):
            self._round([entry for entry in entries if not entry.outcome], stage)
        # What time the quick ones leave goes to those that were cut short.
        while not self._link.time().stop and (
            short := [entry for entry in entries if entry.outcome and entry.outcome.stop == OUT_OF_SHARE]
        ):
            self._round(short, -1)

    def _round(self, entries: Sequence[Entry], stage: int) -> None:
        halt, self._link = self._link.halt, Dispatcher(self._archive, self._deadline)
        self._link.halt = halt
        titles = {entry.job.identity: entry.job.blank.id for entry in entries}
        self._link.ask(Announce(titles, [], tuple(titles)))
        self._scheduler.run([self._task(entry, entry.stages[stage]) for entry in entries], self._link)

    def _task(self, entry: Entry, stage: Stage) -> Task:
        # Runs that this call has stored need no replay in its next round.
        job = replace(entry.job, progress=partial(self._show, entry), inputs=entry.job.inputs or self._name)
        return Task(job.identity, partial(stage, job), entry.make_body, entry.same_body, partial(self._end, entry))

    def _show(self, entry: Entry, check: Check) -> None:
        if self._is_of_many:
            self._bar.set_postfix_str(f"{printable(entry.job.blank.id)}: {check.table.size} runs", refresh=False)
            self._bar.update(0)
        else:
            show_runs(self._bar, check)

    def _end(self, entry: Entry, outcome: Outcome | Exception | None) -> None:
        """Take in a stage's end. Whatever went wrong with one entry is that entry's result."""
        self._link.ask(Ended(entry.job.identity))
        if isinstance(outcome, Exception):
            cause = str(outcome) if isinstance(outcome, CalibError) else f"It cannot be checked: {outcome!r}."
            outcome = Outcome(replace(entry.job.blank, error=cause), outcome)
            if self._is_of_many:
                _log.warning("%s: %s", printable(outcome.result.id), printable(cause))
        if outcome is None:
            self._bar.set_postfix_str(f"real heads of {printable(entry.job.blank.id)}", refresh=False)
        # A round that comes too late must not take the place of an earlier one's figures.
        if outcome and not (entry.outcome and outcome.stop and outcome.result.runs < entry.outcome.result.runs):
            entry.outcome = outcome._replace(check=None) if self._is_of_many else outcome
            self._bar.update(self._is_of_many and outcome.stop != OUT_OF_SHARE)
