"""Serves all workers of one run: every check's ledger and journal, and what to do when a worker dies."""

import math
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, cast

from ..storage.archive import Archive
from . import messages
from .attempt import Attempt, History
from .clock import CLOCK, Clock
from .messages import CANCELLED, OUT_OF_TIME, Request
from .shares import Shares

# After the time limit, fits get this long to end.
OVERTIME_SECONDS = 5
_GRACE_SECONDS = 10
_MOST_FRUITLESS_DEATHS = 4


class Dispatcher:
    """Workers `ask`, from any thread. The other methods are for the process that holds it."""

    def __init__(self, archive: Archive, deadline: float | None = None, clock: Clock = CLOCK) -> None:
        self.archive = archive
        self.titles: dict[str, str] = {}
        self.unused_baselines: list[str] = []
        self.software: messages.Software | None = None
        self.latest: dict[str, Attempt] = {}
        self.remarks: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.late_reports: list[dict[str, Any]] = []
        self.in_checks: set[str] = set()
        self.halt: str | None = None
        self._deadline, self._clock = deadline or math.inf, clock
        self._lock, self._numbers = threading.RLock(), count()
        self._attempts: dict[int, Attempt] = {}
        self._histories: defaultdict[str, History] = defaultdict(History)
        self._shares = Shares((), 0)
        self._ended: set[str] = set()
        self._claimed: set[str] = set()
        self._with_own_tests: set[str] = set()

    def ask[Answer](self, request: Request[Answer]) -> Answer:
        with self._lock:
            return cast(Answer, self._answer(request))

    def _answer(self, request: object) -> object:
        match request:
            case messages.Exchange():
                return self._exchange(request)
            case messages.AskTime():
                return self.time()
            case messages.Open():
                return self._open(request)
            case messages.FindWork(worker):
                return self._offer(worker)
            case messages.Restart(number):
                self._attempts[number].restart()
                return self._opened(number)
            case messages.Keep(name, inputs, content):
                self.archive.keep(name, inputs, content)
            case messages.Recall(name, inputs):
                return self.archive.recall(name, inputs)
            case messages.Claim(name):
                is_free, self._claimed = name not in self._claimed, self._claimed | {name}
                return is_free
            case messages.ReadBaseline(path):
                return self.archive.read(Path(path))
            case messages.WriteBaseline(check, path, content):
                self.archive.write(check, Path(path), content)
            case messages.Close():
                self._close(request)
            case messages.Leave():
                self._leave(request)
            case messages.Announce(titles, unused_baselines, sharing_time, software):
                if not self.titles:
                    self.titles, self._shares = titles, Shares(sharing_time, self._deadline)
                self.unused_baselines, self.software = unused_baselines, software
            case messages.TimesOut(check, seconds):
                self._histories[check].times_out_at = self._clock.now() + seconds
            case messages.Ended(check):
                self._ended.add(check)
                self._shares.take(check, self._clock.now())
            case messages.ReportLate(report):
                self.late_reports.append(report)
            case _:
                raise NotImplementedError(request)
        return None

    def time(self) -> messages.Time:
        left = self._deadline - self._clock.now()
        stop = self.halt or (OUT_OF_TIME if left < 0 else None)
        return messages.Time(stop, left + OVERTIME_SECONDS)

    def running(self) -> list[Attempt]:
        with self._lock:
            return list(self._attempts.values())

    def number_of(self, check: str) -> int | None:
        """Find the check's attempt, if it has an open one."""
        return next((number for number, attempt in self._attempts.items() if attempt.terms.check == check), None)

    def worker_started(self, worker: str) -> None:
        self._with_own_tests.add(worker)

    def worker_gone(self, worker: str) -> str | None:
        """Take its lease back. Returns the check that it owned, whose attempt has now ended."""
        with self._lock:
            self._with_own_tests.discard(worker)
            self.in_checks.discard(worker)
            owned = None
            for number, attempt in list(self._attempts.items()):
                if attempt.involves(worker):
                    attempt.note_death(worker)
                    self.remarks[attempt.terms.check][f"The worker {worker} died while it ran this check."] = None
                if worker == attempt.terms.worker:
                    owned = self._attempts.pop(number).terms.check
                    attempt.history.journal = attempt.journal.path if attempt.journal else None
                    attempt.close(finished=False)
            return owned

    def has_timed_out(self, check: str) -> bool:
        return self._clock.now() >= self._histories[check].times_out_at

    def is_worth_resuming(self, check: str) -> bool:
        return not self.time().stop and self._histories[check].fruitless_deaths <= _MOST_FRUITLESS_DEATHS

    def undo(self, check: str) -> None:
        if attempt := self.latest.get(check):
            self.archive.undo(check, attempt.journal)

    def shut_down(self) -> None:
        """Give owners that still run a moment to hand in their figures. A second interrupt ends that."""
        self.halt, deadline = CANCELLED, self._clock.now() + _GRACE_SECONDS
        with suppress(KeyboardInterrupt):
            while self.running() and self._clock.now() < deadline:
                self._clock.pause()
        for number in list(self._attempts):
            self.ask(messages.Close(number, finished=False))

    def _open(self, terms: messages.Open) -> messages.Opened:
        number, ends = next(self._numbers), self._shares.take(terms.check, self._clock.now())
        attempt = Attempt(terms, self._histories[terms.check], self.archive, self._clock.now(), ends)
        self._attempts[number] = self.latest[terms.check] = attempt
        self._ended.discard(terms.check)
        self.in_checks.add(terms.worker)
        return self._opened(number)

    def _opened(self, number: int) -> messages.Opened:
        attempt = self._attempts[number]
        raised = tuple(self.archive.errors(attempt.terms.check))
        is_same = attempt.journal is not None and attempt.journal.has_inputs(attempt.terms.inputs)
        return messages.Opened(number, attempt.stored, is_same, attempt.obstacle, raised)

    def _exchange(self, request: messages.Exchange) -> messages.Orders:
        if (attempt := self._attempts.get(request.attempt)) is None:
            return messages.Orders(CANCELLED)
        time = self.time()
        orders = attempt.exchange(request, time.stop or attempt.stop_at(self._clock.now()))
        orders.others_run &= time.seconds_for_fits > 0 and not self.halt
        return orders

    def _close(self, request: messages.Close) -> None:
        if attempt := self._attempts.pop(request.attempt, None):
            attempt.figures = request.figures
            self._histories.pop(attempt.terms.check, None)
            self.in_checks.discard(attempt.terms.worker)
            attempt.close(finished=request.finished)
            self.archive.note_end(attempt.terms.check, finished=request.finished, raised=request.raised)

    def _offer(self, worker: str) -> messages.Offer:
        self._with_own_tests.discard(worker)
        if self.time().stop:
            return messages.Offer()
        for number, attempt in sorted(self._attempts.items(), key=lambda entry: len(entry[1].helpers)):
            if attempt.wants(worker) and not attempt.stop_at(self._clock.now()):
                terms = attempt.terms
                attempt.helpers.add(worker)
                self.in_checks.add(worker)
                return messages.Offer(messages.Assignment(number, terms.check, terms.seed, terms.twin_noise))
        return messages.Offer(more_may_come=bool(self._with_own_tests) and len(self._ended) < len(self.titles))

    def _leave(self, request: messages.Leave) -> None:
        self.in_checks.discard(request.worker)
        if request.withdrawal:
            self.remarks[request.assignment.check][f"A helper withdrew: {request.withdrawal}"] = None
        if attempt := self._attempts.get(request.assignment.attempt):
            attempt.release(request.worker)
            attempt.helpers.discard(request.worker)
            if request.withdrawal:
                attempt.withdrawn.add(request.worker)
