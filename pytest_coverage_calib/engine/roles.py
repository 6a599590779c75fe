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
from .journal import Key
from .ledger import Finished
from .runner import Runner
from .settings import Settings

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


class Owner:
    """Runs leases like any helper, but also reads all results in index order until the check is decided."""

    def __init__(self, dispatcher: Dispatcher, worker: str, check: Check, runner: Runner) -> None:
        self._dispatcher, self._worker, self._check, self._runner = dispatcher, worker, check, runner
        self.remarks: list[str] = []

    def run(self, identity: str, key: Key, figures: Callable[[], dict[str, Any]], *, share: bool) -> str | None:
        """Returns why the check is unfinished, if it is. If it is stopped, the dispatcher gets its `figures`."""
        dispatcher, check = self._dispatcher, self._check
        if reason := dispatcher.stop_reason():
            return reason
        terms = {
            "limit": check.limit,
            "stops_early": check.settings.runs is None,
            "seed": check.settings.seed,
            "share": share,
        }
        number, restored = dispatcher.open(self._worker, identity, key, self._journal_to_adopt(identity, key), terms)
        if restored:
            self.remarks.append(f"Resumed: {restored} runs came from the journal.")
        try:
            if (reason := self._work(number)) == CANCELLED:
                dispatcher.keep_figures(number, figures())
            return reason
        except KeyboardInterrupt:
            with suppress(Exception):  # An error must not take the interrupt's place, or the run would go on.
                dispatcher.keep_figures(number, figures())
            raise
        finally:
            dispatcher.close(number, check.done)

    def _journal_to_adopt(self, identity: str, key: Key) -> str | None:
        candidates, reason = self._dispatcher.stored(identity, key)
        for name, samples in candidates:
            # Whether a fit beats its time limit depends on the moment, so those prove nothing.
            batches = [b for b in map(Batch.decode, samples) if b.layout or self._check.settings.timeout is None]
            differing = next((b for b in batches if not b.starts_like(self._runner.run(b.start, 1)[0])), None)
            if differing is None:
                return name
            reason = f"replicate {differing.start} now gives another result, so the data or the code differ"
        if reason:
            self.remarks.append(f"Started afresh: {reason}.")
        return None

    def _work(self, number: int) -> str | None:
        check, runner = self._check, self._runner
        batches: list[Batch] = []
        news: dict[str, Any] = {}
        named, told = False, time.monotonic()
        while True:
            news["limit"] = check.limit
            answer = self._dispatcher.exchange(self._worker, number, pack(batches), runner.appetite, news)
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
                start, stop = answer["lease"]
                batches = runner.run(start, stop - start)
            elif answer.get("ready"):
                continue
            elif answer["stop"] and not (answer["stop"] == OUT_OF_TIME and answer["busy"]):
                return str(answer["stop"])
            else:
                time.sleep(PAUSE)


def help_with(dispatcher: Dispatcher, worker: str, number: int, runner: Runner) -> str | None:
    """Run leases while there are any. Returns why this worker must not, if so."""
    # Run at once, so that this worker's imports overlap with the owner's.
    first = runner.run(0, 1)[0]
    while (payload := dispatcher.known_batch(number)) is True:
        time.sleep(PAUSE)
    if isinstance(payload, bool):
        return None
    known = Batch.decode(payload)
    if known.start != 0 or first.layout is None:
        first = runner.run(known.start, 1)[0]
    if first.error:
        return f"replicate {known.start} raised {first.error} there, but not on the owner."
    if not first.starts_like(runner.run(known.start, 1)[0]):
        return (
            f"replicate {known.start} gave two different results, so a fixture or module keeps state, such as a "
            "generator. Draw from calib.rng, or replicates cannot be shared, replayed or resumed."
        )
    if not known.starts_like(first):
        return f"replicate {known.start} gave another result there, so a fixture's value differs between workers."
    batches: list[Batch] = []
    while lease := dispatcher.exchange(worker, number, pack(batches), runner.appetite, None)["lease"]:
        batches = runner.run(lease[0], lease[1] - lease[0])
    return None
