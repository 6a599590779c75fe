"""Serves all workers of one run: every check's ledger and journal, and what to do when a worker dies.

Arguments and answers are plain data, so the same calls work in one process and over xdist's channels.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from itertools import count
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from .archive import Archive, Candidate
from .journal import Journal, Key
from .ledger import Finished, Ledger

OUT_OF_TIME = "--calib-max-time ran out"
CANCELLED = "the run was stopped"
INTERRUPTED = "the run was interrupted"
_GRACE_SECONDS = 10
# After the time limit, fits get this long to end. A worker that cannot be interrupted gets three times that.
OVERTIME_SECONDS = 5
_FATAL_DEATHS = 2
_MOST_FRUITLESS_DEATHS = 4

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def _locked(
    method: Callable[Concatenate["Dispatcher", Arguments], Answer],
) -> Callable[Concatenate["Dispatcher", Arguments], Answer]:
    @wraps(method)
    def call(self: "Dispatcher", /, *args: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        with self._lock:
            return method(self, *args, **keywords)

    return call


@dataclass
class History:
    """What outlives the death of a check's owner."""

    deaths: Counter[int] = field(default_factory=Counter)
    suspects: set[int] = field(default_factory=set)
    fruitless_deaths: int = 0
    journal: str | None = None
    times_out_at: float = math.inf


@dataclass
class Attempt:
    """One run of one check, from `open` to `close`."""

    check: str
    owner: str
    seed: int
    ledger: Ledger
    journal: Journal | None
    shared: bool
    stops_early: bool
    restored: int = 0
    began: float = field(default_factory=time.monotonic)
    known: bytes | None = None
    worst: tuple[str, float] | None = None
    figures: dict[str, Any] | None = None
    helpers: set[str] = field(default_factory=set)
    withdrawn: set[str] = field(default_factory=set)


class Dispatcher:
    def __init__(self, archive: Archive, deadline: float | None = None) -> None:
        self.archive = archive
        self.attempts: dict[int, Attempt] = {}
        self.titles: dict[str, str] = {}
        self.latest: dict[str, Attempt] = {}
        self.remarks: dict[str, dict[str, None]] = {}
        self.unused_baselines: list[str] = []
        self._deadline = deadline
        self._cancelled = False
        self._lock = threading.RLock()
        self._numbers = count()
        self._histories: dict[str, History] = {}
        self._closed: set[str] = set()
        self._busy: set[str] = set()
        self._in_check: set[str] = set()
        self.late_reports: list[dict[str, Any]] = []

    @_locked
    def announce(self, titles: dict[str, str], unused_baselines: list[str]) -> None:
        """What a worker collected: each check's identity and test id."""
        self.titles = self.titles or titles
        self.unused_baselines = unused_baselines

    # Owners

    @_locked
    def stop_reason(self) -> str | None:
        if self._cancelled:
            return CANCELLED
        return OUT_OF_TIME if self._deadline is not None and time.monotonic() > self._deadline else None

    def seconds_for_fits(self) -> float:
        return math.inf if self._deadline is None else self._deadline + OVERTIME_SECONDS - time.monotonic()

    @_locked
    def times_out_in(self, check: str, seconds: float) -> None:
        """Something else will end the owner then, which is no crash to recover from."""
        self._history(check).times_out_at = time.monotonic() + seconds

    @_locked
    def stored(self, check: str, key: Key) -> tuple[list[Candidate], str | None]:
        """Journals to go on from, and why another was passed over."""
        return self.archive.candidates(check, key, self._history(check).journal)

    @_locked
    def samples(self, check: str, journal: str, count: int) -> list[tuple[bytes, list[int]]]:
        return self.archive.samples(check, journal, count)

    @_locked
    def open(self, worker: str, check: str, key: Key, adopt: str | None, terms: dict[str, Any]) -> tuple[int, int]:
        """The attempt's number, and how many replicates came from the journal."""
        history = self._history(check)
        ledger = Ledger(terms["limit"], stops_early=terms["stops_early"], alone=frozenset(history.suspects))
        journal = self.archive.open(check, key, adopt)
        attempt = Attempt(check, worker, terms["seed"], ledger, journal, terms["share"], terms["stops_early"])
        if journal:
            attempt.restored = ledger.restore(journal.records)
        number = next(self._numbers)
        self.attempts[number] = self.latest[check] = attempt
        self._closed.discard(check)
        self._in_check.add(worker)
        return number, attempt.restored

    @_locked
    def exchange(
        self,
        worker: str,
        number: int,
        inputs: list[Any],
        results: list[Finished],
        appetite: int,
        news: dict[str, Any] | None,
    ) -> dict[str, Any]:
        """Hand in results and get the next lease. The owner also sends `news`, and gets what is ready to read."""
        attempt = self.attempts.get(number)
        if attempt is None:
            return {"lease": None, "stop": CANCELLED}
        ledger, history = attempt.ledger, self._history(attempt.check)
        ledger.hand_in(worker, results)
        if attempt.journal:
            self.archive.append(attempt.journal, inputs, results)
        if results:
            history.fruitless_deaths = 0
        answer: dict[str, Any] = {"stop": self.stop_reason(), "lease": None}
        if news is not None:
            ledger.limit = news["limit"]
            attempt.known, attempt.worst = news.get("known", attempt.known), news.get("worst", attempt.worst)
            answer["ready"] = ledger.take_ready()
            answer["busy"] = bool(ledger.leases) and self.seconds_for_fits() > 0
            if history.deaths[ledger.read] >= _FATAL_DEATHS:
                answer["fatal"] = ledger.read
        if answer["stop"] is None and (lease := ledger.lease(worker, appetite)):
            if history.deaths[lease.start] >= _FATAL_DEATHS:
                ledger.abandon(worker)
            else:
                answer["lease"] = tuple(lease)
        return answer

    @_locked
    def keep_figures(self, number: int, figures: dict[str, Any]) -> None:
        """Those of a check that was stopped: after an interrupt its test's report does not arrive."""
        if attempt := self.attempts.get(number):
            attempt.figures = figures

    @_locked
    def close(self, number: int, finished: bool) -> None:
        if attempt := self.attempts.pop(number, None):
            self._histories.pop(attempt.check, None)
            self._in_check.discard(attempt.owner)
            if attempt.journal:
                attempt.journal.close(finished=finished)

    @_locked
    def test_ended(self, check: str) -> None:
        """After reruns too, so that helpers stay for them."""
        self._closed.add(check)

    def read_file(self, path: str) -> bytes | None:
        return self.archive.read(Path(path))

    def write_file(self, path: str, content: bytes) -> None:
        self.archive.write(Path(path), content)

    # Helpers

    @_locked
    def find(self, worker: str) -> tuple[int, str, int] | bool:
        """An attempt to help with, or else whether one may still come. The worker has no tests left."""
        self._busy.discard(worker)
        if self.stop_reason():
            return False
        for number, attempt in sorted(self.attempts.items(), key=lambda entry: len(entry[1].helpers)):
            safe = self._history(attempt.check).fruitless_deaths < _FATAL_DEATHS
            if attempt.shared and safe and attempt.ledger.has_work and worker not in attempt.withdrawn:
                attempt.helpers.add(worker)
                self._in_check.add(worker)
                return number, attempt.check, attempt.seed
        return bool(self._busy) and len(self._closed) < len(self.titles)

    @_locked
    def known_batch(self, number: int) -> bytes | bool:
        """A batch of the owner's for a helper to reproduce, or else whether one may still come."""
        attempt = self.attempts.get(number)
        return attempt is not None and not self.stop_reason() and (attempt.known or True)

    @_locked
    def leave(self, worker: str, number: int, check: str, reason: str | None) -> None:
        self._in_check.discard(worker)
        if reason:
            self._remark(check, f"A helper withdrew: {reason}")
        if attempt := self.attempts.get(number):
            attempt.ledger.release(worker)
            attempt.helpers.discard(worker)
            if reason:
                attempt.withdrawn.add(worker)

    @_locked
    def report_late(self, report: dict[str, Any]) -> None:
        """A failure outside the worker's own tests, which xdist would not pass on."""
        self.late_reports.append(report)

    # The controller

    @_locked
    def discard_journal(self, check: str) -> None:
        if (attempt := self.latest.get(check)) and attempt.journal:
            self.archive.discard(attempt.journal)

    @_locked
    def workers_in_checks(self) -> set[str]:
        return set(self._in_check)

    @_locked
    def has_timed_out(self, check: str) -> bool:
        return time.monotonic() >= self._history(check).times_out_at

    @_locked
    def worker_started(self, worker: str) -> None:
        self._busy.add(worker)

    @_locked
    def worker_gone(self, worker: str) -> Attempt | None:
        """Take its lease back. Returns the attempt that it owned, which has now ended."""
        self._busy.discard(worker)
        self._in_check.discard(worker)
        owned = None
        for number, attempt in list(self.attempts.items()):
            if worker == attempt.owner or worker in attempt.helpers:
                self._note_death(worker, attempt)
            if worker == attempt.owner:
                owned = self.attempts.pop(number)
                if attempt.journal:
                    self._history(attempt.check).journal = attempt.journal.path.name
                    attempt.journal.close()
        return owned

    @_locked
    def is_worth_resuming(self, check: str) -> bool:
        return not self.stop_reason() and self._history(check).fruitless_deaths <= _MOST_FRUITLESS_DEATHS

    @_locked
    def running(self) -> list[Attempt]:
        return list(self.attempts.values())

    @_locked
    def cancel(self) -> None:
        self._cancelled = True

    def shut_down(self) -> None:
        """After an interrupt, owners that still run get a moment to hand in their figures. A second one ends that."""
        self.cancel()
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(KeyboardInterrupt):
            while self.running() and time.monotonic() < deadline:
                time.sleep(0.01)
        for number in list(self.attempts):
            self.close(number, finished=False)

    def _note_death(self, worker: str, attempt: Attempt) -> None:
        history, span = self._history(attempt.check), attempt.ledger.release(worker)
        history.fruitless_deaths += 1
        self._remark(attempt.check, f"The worker {worker} died while it ran this check.")
        attempt.helpers.discard(worker)
        if span:
            # One at a time from now on, so that a second death names its replicate.
            history.suspects.update(range(*span))
            attempt.ledger.alone.update(range(*span))
            if span.stop - span.start == 1:
                history.deaths[span.start] += 1

    def _remark(self, check: str, text: str) -> None:
        self.remarks.setdefault(check, {})[text] = None

    def _history(self, check: str) -> History:
        return self._histories.setdefault(check, History())
