"""Many checks on one pool of workers, within one time limit."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..engine.judging.check import Check
from ..engine.recording.runner import Runner
from ..engine.run import Job, run_check
from ..engine.settings import Settings
from ..engine.sharing.dispatcher import Dispatcher
from ..engine.sharing.messages import OUT_OF_SHARE, OUT_OF_TIME, Announce, Ended
from ..engine.sharing.pool import PoolHand
from ..engine.storage.archive import Archive
from ..text import printable
from ..values import CalibError
from .bodies import Body, runner_of
from .parcel import Parcel
from .pools import Pool
from .progress import progress_bar
from .wording import without_flags

Value = TypeVar("Value")

_log = logging.getLogger(__name__.partition(".")[0])
_KILLED = "It killed the process that fitted it twice, by a crash in compiled code or by running out of memory."


class Turn(NamedTuple):
    """What an entry has while it is in hand."""

    link: Dispatcher
    pool: Pool
    parcel: Parcel[Any]

    def ask(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Have a worker call it with the parcel."""
        seconds = min(self.link.time().seconds_for_fits, threading.TIMEOUT_MAX)
        return self.pool.executor.submit(function, self.parcel, *arguments).result(seconds)


class Entry(ABC):
    """One check of a campaign."""

    def __init__(self, job: Job) -> None:
        self.job, self.result = job, replace(job.blank, unfinished=OUT_OF_TIME)
        self.check: Check | None = None
        self.is_done, self.crashes = False, 0

    @abstractmethod
    def body(self) -> Body:
        """In a form that another process can run."""

    def survey(self, turn: Turn) -> None:  # noqa: B027
        """All entries get this before any runs, so that what is wrong with one is told at once."""

    def settings(self, turn: Turn) -> Settings | None:
        """None if there is nothing to run."""
        return self.job.settings


def _runner(parcel: Parcel[Body], settings: Settings) -> Runner:
    return runner_of(parcel.open(), settings)


def run_campaign(
    entries: Sequence[Entry],
    unit: str,
    executor: Executor | None,
    workers: int | None,
    deadline: float | None,
    journals: Path | None,
    progress: bool | None,
) -> None:
    with (
        Pool(executor, workers) as pool,
        progress_bar(unit, unit, progress, len(entries)) as bar,
    ):
        _Campaign(pool, deadline, journals, bar).run(entries)


class _Campaign:
    """Only a few checks are in hand at a time, each with a thread that judges what the workers fit."""

    def __init__(self, pool: Pool, deadline: float | None, journals: Path | None, bar: Any) -> None:
        self._pool, self._deadline, self._bar, self._has_journals = pool, deadline, bar, journals is not None
        self._archive = Archive(Path(), journals, resume=True)

    def run(self, entries: Sequence[Entry]) -> None:
        self._round(lambda entry, turn: entry.survey(turn), entries, 2 * self._pool.size)
        # What time the quick ones leave goes to those that were cut short.
        while (waiting := [entry for entry in entries if not entry.is_done]) and not self._dispatcher.time().stop:
            # A second one keeps the workers busy while one begins or ends. After a crash each goes alone.
            together = 1 if any(entry.crashes for entry in waiting) else min(2 + self._pool.size // 8, 4)
            self._round(self._check, [entry for entry in waiting if entry.crashes] or waiting, together)
        self._archive.tidy()
        for problem in self._archive.problems:
            _log.warning("%s", printable(without_flags(problem)))

    def _round(self, step: Callable[[Entry, Turn], None], entries: Sequence[Entry], together: int) -> None:
        self._dispatcher = Dispatcher(self._archive, self._deadline)
        titles = {entry.job.identity: entry.result.id for entry in entries}
        self._dispatcher.ask(Announce(titles, [], tuple(titles)))
        self._is_broken = False
        with ThreadPoolExecutor(together) as threads:
            try:
                list(threads.map(partial(self._guarded, step), entries))
            except BaseException:
                self._dispatcher.is_cancelled = True
                self._pool.stop()
                raise
        if self._is_broken:
            self._pool.renew()

    def _guarded(self, step: Callable[[Entry, Turn], None], entry: Entry) -> None:
        """Whatever goes wrong with one entry is that entry's result."""
        if self._is_broken or self._dispatcher.time().stop:
            return
        try:
            with suppress(TimeoutError):
                step(entry, Turn(self._dispatcher, self._pool, Parcel(entry.body())))
            entry.crashes = 0
        except BrokenExecutor:
            self._is_broken, entry.crashes = True, entry.crashes + 1
            if entry.crashes > 1:
                self._fail(entry, _KILLED)
        except Exception as error:
            self._fail(entry, str(error) if isinstance(error, CalibError) else f"It cannot be checked: {error!r}.")
        self._dispatcher.ask(Ended(entry.job.identity))
        self._bar.update(entry.is_done)

    def _fail(self, entry: Entry, cause: str) -> None:
        entry.result, entry.is_done = replace(entry.result, error=cause, unfinished=None), True
        if not self._dispatcher.is_cancelled:
            _log.warning("%s: %s", printable(entry.result.id), printable(cause))

    def _check(self, entry: Entry, turn: Turn) -> None:
        if not (settings := entry.settings(turn)):
            entry.is_done = True
            return

        def hire(as_used: Settings) -> PoolHand:
            make_runner = partial(_runner, turn.parcel, as_used)
            return PoolHand(turn.link, make_runner, self._pool.executor, self._pool.size + 1)

        def show(check: Check) -> None:
            entry.check = check  # A crash then costs only the runs in flight.
            self._bar.set_postfix_str(f"{printable(entry.result.id)}: {check.table.size} runs", refresh=False)
            self._bar.update(0)

        job = replace(entry.job, settings=settings, progress=show, so_far=None if self._has_journals else entry.check)
        entry.result, _, check = run_check(job, turn.link, hire)
        entry.is_done = entry.result.unfinished not in (OUT_OF_SHARE, OUT_OF_TIME)
        entry.check = None if entry.is_done else check
