"""What the owner of a check and its helpers do with the dispatcher."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from typing import Any

from ..values import CalibError
from .batch import Batch
from .check import Check
from .dispatcher import CANCELLED, OUT_OF_TIME, Dispatcher
from .inputs import Inputs
from .journal import Key
from .ledger import Finished
from .resume import choose_journal
from .runner import Runner
from .settings import Settings
from .surroundings import Overdue, alarm

PAUSE = 0.005
_NEWS_SECONDS = 0.5


class KilledInterpreter(CalibError):
    def __init__(self, index: int) -> None:
        super().__init__(
            f"Replicate {index} killed the interpreter twice, for example by a crash in compiled code or by running "
            "out of memory."
        )
        self.index = index


def settings_key(settings: Settings) -> dict[str, str]:
    """A replicate is the same whatever the count and whoever runs it, so those two are left out."""
    return {f.name: repr(getattr(settings, f.name)) for f in fields(settings) if f.name not in ("runs", "share")}


def pack(batches: list[Batch]) -> list[Finished]:
    return [(batch.start, batch.start + batch.count, batch.encode(), batch.error is not None) for batch in batches]


class Hand:
    """One worker's part in one check: it runs ranges until the run's time is up, and hands them in."""

    def __init__(self, dispatcher: Dispatcher, worker: str, runner: Runner, inputs: Inputs) -> None:
        self.dispatcher, self.worker, self.inputs, self._runner = dispatcher, worker, inputs, runner
        self._deadline = time.monotonic() + dispatcher.seconds_for_fits()

    def run(self, start: int, stop: int) -> list[Batch]:
        if time.monotonic() > self._deadline:
            raise Overdue
        with alarm(self._deadline - time.monotonic(), Overdue):
            return self._runner.run(start, stop - start)

    def one(self, index: int) -> Batch:
        return self.run(index, index + 1)[0]

    def exchange(self, number: int, batches: list[Batch], news: dict[str, Any] | None = None) -> dict[str, Any]:
        inputs = list(map(tuple, self.inputs.news()))
        return self.dispatcher.exchange(self.worker, number, inputs, pack(batches), self._runner.appetite, news)


class Owner:
    """Runs leases like any helper, but also reads all results in index order until the check is decided."""

    def __init__(self, hand: Hand, check: Check) -> None:
        self._hand, self._check = hand, check
        self.remarks: list[str] = []

    def run(self, identity: str, key: Key, figures: Callable[[], dict[str, Any]], *, share: bool) -> str | None:
        """Returns why the check is unfinished, if it is. If it is stopped, the dispatcher gets its `figures`."""
        hand, dispatcher, check = self._hand, self._hand.dispatcher, self._check
        if reason := dispatcher.stop_reason():
            return reason
        terms = {
            "limit": check.limit,
            "stops_early": check.settings.runs is None,
            "seed": check.settings.seed,
            "share": share,
        }
        try:
            journal, remark = choose_journal(dispatcher, identity, key, hand.inputs, check.settings, hand.one)
        except Overdue:
            return OUT_OF_TIME
        number, restored = dispatcher.open(hand.worker, identity, key, journal, terms)
        self.remarks += filter(None, [f"Resumed: {restored} runs came from the journal." if restored else "", remark])
        try:
            if (reason := self._work(number)) == CANCELLED:
                dispatcher.keep_figures(number, figures())
            return reason
        except Overdue:
            return OUT_OF_TIME
        except KeyboardInterrupt:
            with suppress(Exception):  # An error must not take the interrupt's place, or the run would go on.
                dispatcher.keep_figures(number, figures())
            raise
        finally:
            dispatcher.close(number, check.done)

    def _work(self, number: int) -> str | None:
        check = self._check
        batches: list[Batch] = []
        news: dict[str, Any] = {}
        named, told = False, time.monotonic()
        while True:
            news["limit"] = check.limit
            answer = self._hand.exchange(number, batches, news)
            batches, news = [], {}
            for payload in answer.get("ready", ()):
                batch = Batch.decode(payload)
                check.read(batch)
                if check.done:
                    return None
                if batch.layout and not named:
                    news["known"], named = payload, True
            if "fatal" in answer:
                raise KilledInterpreter(answer["fatal"])
            if time.monotonic() - told > _NEWS_SECONDS:
                news["worst"], told = check.worst_coverage(), time.monotonic()
            if "known" in news:
                # Helpers are waiting for it, so it goes out before the next fit and not after.
                continue
            if answer["lease"]:
                batches = self._hand.run(*answer["lease"])
            elif answer.get("ready"):
                continue
            elif answer["stop"] and not (answer["stop"] == OUT_OF_TIME and answer["busy"]):
                return str(answer["stop"])
            else:
                time.sleep(PAUSE)


def help_with(hand: Hand, number: int) -> str | None:
    """Run leases while there are any. Returns why this worker must not, if so."""
    # Run at once, so that this worker's imports overlap with the owner's.
    first = hand.one(0)
    while (payload := hand.dispatcher.known_batch(number)) is True:
        time.sleep(PAUSE)
    if isinstance(payload, bool):
        return None
    known = Batch.decode(payload)
    if known.start != 0 or first.layout is None:
        first = hand.one(known.start)
    if first.error:
        return f"replicate {known.start} raised {first.error} there, but not on the owner."
    if not first.starts_like(hand.one(known.start)):
        return (
            f"replicate {known.start} gave two different results, so a fixture or module keeps state, such as a "
            "generator. Draw from calib.rng, or replicates cannot be shared, replayed or resumed."
        )
    if not known.starts_like(first):
        return f"replicate {known.start} gave another result there, so a fixture's value differs between workers."
    batches: list[Batch] = []
    while lease := hand.exchange(number, batches)["lease"]:
        batches = hand.run(*lease)
    return None
