"""Many models on one pool of workers, within one time limit."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..engine.judging.check import Check
from ..engine.recording.runner import Runner
from ..engine.result import CheckResult
from ..engine.run import BaselinePlace, Job, run_check
from ..engine.settings import Settings
from ..engine.sharing.dispatcher import Dispatcher
from ..engine.sharing.messages import OUT_OF_SHARE, OUT_OF_TIME, Announce, Ended
from ..engine.sharing.pool import PoolHand, watched
from ..engine.storage.archive import Archive
from ..engine.storage.entries import Input
from ..engine.storage.files import safe_name
from ..engine.storage.inputs import Inputs, View
from ..engine.storage.reach import Origin
from ..engine.storage.watch import Watch
from ..text import printable
from ..values import CalibError
from ..wells.stored import InMemory
from .bodies import runner_of
from .parcel import Parcel
from .pools import Pool
from .well import NOT_SELECTED, RealHeads, Well, completed, settings_for
from .well_journal import WellJournal
from .wording import without_flags

_log = logging.getLogger(__name__.partition(".")[0])
Value = TypeVar("Value")
_KILLED = "It killed the process that fitted it twice, by a crash in compiled code or by running out of memory."


class Folders(NamedTuple):
    baselines: Path
    journals: Path | None


@dataclass
class _Entry:
    well: Well
    result: CheckResult
    real: RealHeads | None = None
    check: Check | None = None
    inputs: Inputs | None = None
    is_examined: bool = False
    is_done: bool = False
    crashes: int = 0


def _survey(parcel: Parcel[Well]) -> RealHeads:
    return parcel.open().survey()


def _examine(parcel: Parcel[Well], settings: Settings, view: View | None) -> tuple[RealHeads, list[Input]]:
    with watched(view) as inputs:
        return parcel.open().examine(settings), inputs


def _runner(parcel: Parcel[Well], settings: Settings) -> Runner:
    return runner_of(parcel.open(), settings)


class Campaign:
    """Only a few models are in hand at a time, each with a thread that judges what the workers fit."""

    def __init__(
        self, pool: Pool, settings: Settings, deadline: float | None, folders: Folders, bar: Any, *, save: bool
    ) -> None:
        self._pool, self._settings, self._deadline = pool, settings, deadline
        self._folders, self._bar, self._save = folders, bar, save
        self._archive = Archive(Path(), folders.journals, resume=True)

    def run(self, wells: list[Well]) -> list[CheckResult]:
        names = [well.model.name for well in wells]
        entries = [
            _Entry(well, CheckResult(name, model=name, unfinished=OUT_OF_TIME))
            for well, name in zip(wells, names, strict=True)
        ]
        self._round(self._survey, entries, 2 * self._pool.size)
        # What time the quick models leave goes to those that were cut short.
        while (waiting := [entry for entry in entries if not entry.is_done]) and not self._dispatcher.time().stop:
            # A second model keeps the workers busy while one begins or ends. After a crash each goes alone.
            together = 1 if any(entry.crashes for entry in waiting) else min(2 + self._pool.size // 8, 4)
            self._round(self._check, [entry for entry in waiting if entry.crashes] or waiting, together)
        self._archive.tidy()
        for problem in self._archive.problems:
            _log.warning("%s", printable(without_flags(problem)))
        return [self._result(entry) for entry in entries]

    def _round(self, step: Callable[[_Entry, Parcel[Well]], None], entries: list[_Entry], together: int) -> None:
        self._dispatcher = Dispatcher(self._archive, self._deadline)
        titles = {entry.result.id: entry.result.id for entry in entries}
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

    def _guarded(self, step: Callable[[_Entry, Parcel[Well]], None], entry: _Entry) -> None:
        """Whatever goes wrong with one model is that model's result."""
        if self._is_broken or self._dispatcher.time().stop:
            return
        try:
            with suppress(TimeoutError):
                entry.inputs = self._inputs_of(entry.well)
                step(entry, Parcel(replace(entry.well, model=entry.well.model.portable())))
            entry.crashes = 0
        except BrokenExecutor:
            self._is_broken, entry.crashes = True, entry.crashes + 1
            if entry.crashes > 1:
                self._fail(entry, _KILLED)
        except Exception as error:
            self._fail(entry, str(error) if isinstance(error, CalibError) else f"It cannot be checked: {error!r}.")
        entry.inputs = None
        self._dispatcher.ask(Ended(entry.result.id))
        self._bar.update(entry.is_done)

    def _fail(self, entry: _Entry, cause: str) -> None:
        entry.result, entry.is_done = replace(entry.result, error=cause, unfinished=None), True
        if not self._dispatcher.is_cancelled:
            _log.warning("%s: %s", printable(entry.result.id), printable(cause))

    def _ask(self, function: Callable[..., Value], *arguments: Any) -> Value:
        seconds = min(self._dispatcher.time().seconds_for_fits, threading.TIMEOUT_MAX)
        return self._pool.executor.submit(function, *arguments).result(seconds)

    def _inputs_of(self, well: Well) -> Inputs | None:
        """The workers read all else, and say what."""
        if self._folders.journals is None:
            return None
        inputs = Inputs(Watch(), Origin(call="check_models"), Path.cwd(), well.digest)
        if any(well.quantities.values()):
            inputs.doubt("quantities= has functions of your own")
        if isinstance(well.model, InMemory) or not self._pool.is_own:
            inputs.doubt("a model or an executor in memory may have code of your own")
        return inputs

    def _job(self, entry: _Entry) -> Job:
        name = entry.result.id
        path = str(self._folders.baselines / f"{safe_name(name, name)}.txt")
        blank, place = CheckResult(name, model=name), BaselinePlace(path, path, name)
        return Job(blank, name, self._settings, place, entry.well.key, save=self._save, lenient=True)

    def _survey(self, entry: _Entry, parcel: Parcel[Well]) -> None:
        kept = WellJournal(self._dispatcher, self._job(entry), entry.well, entry.inputs).recall()
        entry.real, entry.is_examined = kept or self._ask(_survey, parcel), kept is not None

    def _check(self, entry: _Entry, parcel: Parcel[Well]) -> None:
        name, job = entry.result.id, self._job(entry)
        if not (entry.real and entry.is_examined):
            found = self._ask(_examine, parcel, self._settings, entry.inputs and entry.inputs.view)
            entry.real = WellJournal(self._dispatcher, job, entry.well, entry.inputs).keep(*found)
            entry.is_examined = True
        if not (settings := settings_for(self._settings, entry.real)):
            entry.result, entry.is_done = replace(entry.result, unfinished=NOT_SELECTED), True
            return

        def hire(as_used: Settings) -> PoolHand:
            return PoolHand(
                self._dispatcher,
                partial(_runner, parcel, as_used),
                entry.inputs,
                self._pool.executor,
                self._pool.size + 1,
            )

        def show(check: Check) -> None:
            entry.check = check  # A crash then costs only the runs in flight.
            self._bar.set_postfix_str(f"{printable(name)}: {check.table.size} runs", refresh=False)
            self._bar.update(0)

        entry.result, _, check = run_check(
            replace(job, settings=settings, progress=show, so_far=entry.check), self._dispatcher, hire
        )
        entry.is_done = entry.result.unfinished not in (OUT_OF_SHARE, OUT_OF_TIME)
        entry.check = None if entry.is_done else check

    def _result(self, entry: _Entry) -> CheckResult:
        if entry.real is None:
            return entry.result
        return completed(entry.result, settings_for(self._settings, entry.real), entry.real, self._settings.target)
