"""The dispatcher's books on one check."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..result import CheckResult, Worst
from ..storage.archive import Archive
from ..storage.entries import Finished, Span
from ..storage.journal import Journal
from .ledger import Ledger
from .messages import OUT_OF_SHARE, Exchange, Open, Orders

FATAL_DEATHS = 2


@dataclass
class History:
    """What outlives the death of a check's owner."""

    deaths: Counter[int] = field(default_factory=Counter)
    suspects: set[int] = field(default_factory=set)
    fruitless_deaths: int = 0
    journal: Path | None = None
    times_out_at: float = math.inf


class Attempt:
    """One run of one check, from `Open` to `Close`.

    It starts on the fullest journal. Replays are leased before new runs, and go to the owner and not into the journal.
    """

    def __init__(self, terms: Open, history: History, archive: Archive, began: float, ends: float) -> None:
        self.terms, self.history, self._archive, self.began, self._ends = terms, history, archive, began, ends
        self._candidates, self.obstacle = archive.candidates(terms.check, terms.key, history.journal)
        self._made: list[Finished] = []
        self.journal: Journal | None = None
        self.known: bytes | None = None
        self.worst: Worst | None = None
        self.figures: CheckResult | None = None
        self.helpers: set[str] = set()
        self.withdrawn: set[str] = set()
        self.restart()

    def restart(self) -> None:
        """Take the next journal or, if there is none, a new one with all that this attempt has run. Leases lapse."""
        terms, archive = self.terms, self._archive
        self.close(finished=False)
        self.journal = None
        while self._candidates and not self.journal:
            self.journal = archive.adopt(self._candidates.pop(0))
            self.obstacle = None if self.journal else "the journal is in use by another run, or cannot be opened"
        alone = frozenset(self.history.suspects)
        self.ledger = Ledger(terms.limit, stops_early=terms.stops_early, alone=alone)
        self.stored = self.ledger.restore(self.journal.records) if self.journal else []
        self.restored = sum(stop - start for start, stop in self.stored)
        self.to_replay: list[int] = []
        self._replaying: dict[str, int] = {}
        self._replayed: list[bytes] = []
        if self.stored:  # Nothing is leased until the owner has judged them, since they may be enough.
            self.ledger.limit = 0
            return
        self.journal = self.journal or archive.create(terms.check, terms.key, terms.inputs)
        self.ledger.restore([(one.span, one.batch) for one in self._made])
        self._store(self._made)
        self._made = []

    def close(self, *, finished: bool) -> None:
        if self.journal:
            if finished and self.terms.inputs:
                self._archive.note_inputs(self.journal, self.terms.inputs)
            self.journal.close(finished=finished)

    def stop_at(self, now: float) -> str | None:
        """Tell whether its share of the time is over. However late it began, it gets a run."""
        return OUT_OF_SHARE if now > self._ends and self.ledger.read > self.restored else None

    def involves(self, worker: str) -> bool:
        return worker in (self.terms.worker, *self.helpers, *self.ledger.leases, *self._replaying)

    def wants(self, helper: str) -> bool:
        is_safe = self.history.fruitless_deaths < FATAL_DEATHS
        has_work = self.ledger.has_work or bool(self.to_replay)
        return self.terms.shared and is_safe and has_work and helper not in self.withdrawn

    def exchange(self, request: Exchange, stop: str | None) -> Orders:
        ledger, deaths, orders = self.ledger, self.history.deaths, Orders(stop)
        self._hand_in(request.worker, request.results)
        if news := request.news:
            ledger.limit, self.known, self.worst = news.limit, news.known or self.known, news.worst or self.worst
            self.to_replay += news.replay
            orders.ready, orders.replayed, self._replayed = tuple(ledger.take_ready()), tuple(self._replayed), []
            orders.others_run = bool(ledger.leases or self._replaying)
            is_next = self.to_replay[:1] + [ledger.read] * (ledger.read < ledger.limit)
            orders.fatal = next((index for index in is_next if deaths[index] >= FATAL_DEATHS), None)
        elif not request.lease_size:
            orders.known = self.known
        if request.lease_size and not stop:
            orders.lease = self._lease(request.worker, request.lease_size)
        return orders

    def release(self, worker: str) -> Span | None:
        """Take back what a worker has not finished."""
        if (index := self._replaying.pop(worker, None)) is None:
            return self.ledger.release(worker)
        self.to_replay.insert(0, index)
        return Span(index, index + 1)

    def note_death(self, worker: str) -> None:
        self.history.fruitless_deaths += 1
        self.helpers.discard(worker)
        if span := self.release(worker):
            # One at a time from now on, so that a second death names its replicate.
            self.history.suspects.update(range(*span))
            self.ledger.alone.update(range(*span))
            if span.stop - span.start == 1:
                self.history.deaths[span.start] += 1

    def _lease(self, worker: str, lease_size: int) -> Span | None:
        if self.to_replay:
            if self.history.deaths[self.to_replay[0]] >= FATAL_DEATHS:
                return None
            index = self._replaying[worker] = self.to_replay.pop(0)
            return Span(index, index + 1)
        if (lease := self.ledger.lease(worker, lease_size)) and self.history.deaths[lease.start] >= FATAL_DEATHS:
            self.ledger.abandon(worker)
            return None
        return lease

    def _hand_in(self, worker: str, results: list[Finished]) -> None:
        if results and worker in self._replaying:
            del self._replaying[worker]
            self._replayed.append(results[0].batch)
        elif results and worker in self.ledger.leases:
            self._store(results)
            self.ledger.hand_in(worker, results)
        else:
            self.release(worker)
            return
        self.history.fruitless_deaths = 0
        if self.stored:
            self._made += results

    def _store(self, results: list[Finished]) -> None:
        if self.journal:
            self._archive.append(self.journal, self.terms.inputs, results)
