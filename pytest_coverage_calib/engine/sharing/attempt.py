"""The dispatcher's books on one check."""

import math
from collections import Counter
from dataclasses import dataclass, field

from ..result import CheckResult, Worst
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
    journal: str | None = None
    times_out_at: float = math.inf


class Attempt:
    """One run of one check, from `Open` to `Close`."""

    def __init__(self, terms: Open, history: History, journal: Journal | None, began: float, ends: float) -> None:
        self.terms, self.history, self.journal, self.began = terms, history, journal, began
        self.ledger = Ledger(
            terms.limit, stops_early=terms.stops_early, alone=frozenset(history.suspects), start=terms.start
        )
        self._ends = ends
        self.restored = self.ledger.restore(journal.records) if journal else 0
        # Nothing is leased until the owner has judged what is stored, since that may be enough.
        self._is_catching_up = self.restored > 0
        self.known: bytes | None = None
        self.worst: Worst | None = None
        self.figures: CheckResult | None = None
        self.helpers: set[str] = set()
        self.withdrawn: set[str] = set()

    def stop_at(self, now: float) -> str | None:
        """However late it began, it gets a run."""
        return OUT_OF_SHARE if now > self._ends and self.ledger.read > self.terms.start + self.restored else None

    def wants(self, helper: str) -> bool:
        is_safe = self.history.fruitless_deaths < FATAL_DEATHS
        has_work = self.ledger.has_work and not self._is_catching_up
        return self.terms.shared and is_safe and has_work and helper not in self.withdrawn

    def exchange(self, request: Exchange, stop: str | None) -> Orders:
        ledger, history, orders = self.ledger, self.history, Orders(stop)
        ledger.hand_in(request.worker, request.results)
        if request.results:
            history.fruitless_deaths = 0
        if news := request.news:
            ledger.limit, self.known, self.worst = news.limit, news.known or self.known, news.worst or self.worst
            orders.ready, orders.others_run = tuple(ledger.take_ready()), bool(ledger.leases)
            self._is_catching_up &= bool(orders.ready)
            orders.fatal = ledger.read if history.deaths[ledger.read] >= FATAL_DEATHS else None
        elif not request.appetite:
            orders.known = self.known
        may_lease = request.appetite and not stop and not self._is_catching_up
        if may_lease and (lease := ledger.lease(request.worker, request.appetite)):
            if history.deaths[lease.start] >= FATAL_DEATHS:
                ledger.abandon(request.worker)
            else:
                orders.lease = lease
        return orders

    def note_death(self, worker: str) -> None:
        self.history.fruitless_deaths += 1
        self.helpers.discard(worker)
        if span := self.ledger.release(worker):
            # One at a time from now on, so that a second death names its replicate.
            self.history.suspects.update(range(*span))
            self.ledger.alone.update(range(*span))
            if span.stop - span.start == 1:
                self.history.deaths[span.start] += 1
