"""The worker that was given a check: it takes leases like any helper, but also reads all results in index order.

An exception is an event in that order too: the lowest wins, and those past the verdict are ignored. The owner repeats a
helper's to get its traceback and output.
"""

from collections.abc import Callable
from contextlib import suppress

from ...values import CalibError
from ..judging.check import Check
from ..recording.alarms import Overdue
from ..recording.batch import Batch, joined
from ..result import CheckResult
from ..storage.entries import Key
from .hand import Hand
from .messages import CANCELLED, OUT_OF_TIME, AskTime, Close, News, Open
from .resume import choose_journal

_NEWS_SECONDS = 0.5
_NO_TIME_LEFT = (
    "The journal is kept, but repeating some of its runs took all the time. Raise --calib-max-time to go on."
)


class KilledInterpreter(CalibError):
    def __init__(self, index: int) -> None:
        super().__init__(
            f"Replicate {index} killed the interpreter twice, for example by a crash in compiled code or by running "
            "out of memory."
        )
        self.index = index


class Owner:
    """`progress` is called whenever it has read more."""

    def __init__(self, hand: Hand, check: Check, remarks: list[str], progress: Callable[[Check], None]) -> None:
        self._hand, self._check, self._remarks, self._progress = hand, check, remarks, progress
        self.restored = 0

    def run(self, identity: str, key: Key, figures: Callable[[], CheckResult], *, shared: bool) -> str | None:
        """Returns why the check is unfinished, if it is. If it is stopped, the dispatcher gets its `figures`."""
        hand, check, settings = self._hand, self._check, self._check.settings
        if reason := hand.link.ask(AskTime()).stop:
            return reason
        try:
            journal, remark = choose_journal(hand, identity, key, settings)
        except Overdue:
            self._remarks.append(_NO_TIME_LEFT)
            return OUT_OF_TIME
        terms = Open(
            hand.worker,
            identity,
            key,
            journal,
            check.judge.limit,
            settings.seed,
            not settings.runs,
            shared,
            check.table.size,
        )
        (attempt, restored), so_far = hand.link.ask(terms), None
        self.restored, is_first_call = restored, not check.table.size
        try:
            if (reason := self._work(attempt)) == CANCELLED:
                so_far = figures()
            elif reason and restored and check.table.size <= restored:
                self._remarks.append(_NO_TIME_LEFT)
            return reason
        except Overdue:
            return OUT_OF_TIME
        except KeyboardInterrupt:
            with suppress(Exception):  # An error must not take the interrupt's place, or the run would go on.
                so_far = figures()
            raise
        finally:
            if restored and is_first_call:
                is_whole = check.done and check.table.size <= restored
                count = f"Reused: all {check.table.size}" if is_whole else f"Resumed: {restored}"
                self._remarks.insert(0, f"{count} runs came from the journal.")
            self._remarks += filter(None, [remark])
            hand.link.ask(Close(attempt, check.done, so_far))

    def _work(self, attempt: int) -> str | None:
        hand, check = self._hand, self._check
        known, worst, is_named, told = None, None, False, hand.clock.now()
        while True:
            orders = hand.exchange(attempt, hand.appetite, News(check.judge.limit, known, worst))
            known = None
            for batch in joined(map(Batch.decode, orders.ready)):
                check.read(batch)
                if check.done:
                    return None
                if batch.layout and not is_named:
                    known, is_named = batch.only(batch.start).encode(), True
            if orders.fatal is not None:
                raise KilledInterpreter(orders.fatal)
            if hand.clock.now() - told > _NEWS_SECONDS:
                worst, told = check.worst_coverage(), hand.clock.now()
                self._progress(check)
            # Helpers are waiting for `known`, so it goes out before the next fit and not after.
            if known or hand.work(attempt, orders.lease) or orders.ready:
                continue
            if orders.stop and not (orders.stop != CANCELLED and orders.others_run):
                return orders.stop
            hand.clock.pause()
