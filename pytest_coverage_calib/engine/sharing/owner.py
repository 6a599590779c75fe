"""The worker that was given a check: it takes leases like any helper, but also reads all results in index order.

An exception is an event in that order too: the lowest wins, and those past the verdict are ignored. The owner repeats a
helper's to get its traceback and output.
"""

from collections.abc import Callable
from contextlib import suppress

from ...values import CalibError
from ..judging.check import Check, ReplicateRaised
from ..recording.alarms import Overdue
from ..recording.batch import Batch, joined
from ..recording.replicate import DETAILED
from ..result import CheckResult
from ..settings import IN_THE_KEY
from .fitter import Fitter
from .messages import CANCELLED, OUT_OF_TIME, AskTime, Close, News, Open, Opened, Restart
from .replays import Replays, Stale
from .steps import Steps

_NEWS_SECONDS = 0.5
_NO_TIME_LEFT = "The journal is kept, but replaying some of its runs took all the time. Raise {0.max_time} to go on."


class KilledInterpreter(CalibError):
    def __init__(self, index: int) -> None:
        super().__init__(
            f"Replicate {index} killed the interpreter twice, for example by a crash in compiled code or by running "
            "out of memory."
        )
        self.index = index


class Owner:
    """Judges one check. `anew` makes it again if its stored runs are stale; `progress` is called as it reads."""

    def __init__(
        self, fitter: Fitter, check: Check, anew: Callable[[], Check], progress: Callable[[Check], None], *, quick: bool
    ) -> None:
        self._fitter, self.check, self._anew, self._progress = fitter, check, anew, progress
        self._may_be_quick = quick and check.mode != "save"
        self.replays = Replays(Opened(0, [], has_same_inputs=False), check)
        self.remarks: list[str] = []
        self.is_quick = False

    def run(
        self, identity: str, inputs: str | None, figures: Callable[[], CheckResult], *, shared: bool
    ) -> Steps[str | None]:
        """Read to a verdict, or return why there is none. If it is stopped, the dispatcher gets its `figures`."""
        fitter, settings, so_far, is_decided, raised = self._fitter, self.check.settings, None, False, None
        if reason := fitter.link.ask(AskTime()).stop:
            return reason
        key = {name: repr(getattr(settings, name)) for name in IN_THE_KEY}
        # A baseline may have chosen the noise, after the inputs were digested.
        limit, inputs = self.check.limit, inputs and f"{inputs} {settings.twin_noise}"
        opened = fitter.link.ask(
            Open(
                fitter.worker,
                identity,
                key,
                inputs,
                limit,
                settings.seed,
                settings.twin_noise,
                not settings.runs,
                shared,
            )
        )
        try:
            reason = yield from self._on_first_journal_that_stands(opened)
            is_decided, so_far = not reason, figures() if reason == CANCELLED else None
            return reason
        except (ReplicateRaised, KilledInterpreter) as error:
            raised = error.index
            raise
        except KeyboardInterrupt:
            with suppress(Exception):  # An error must not take the interrupt's place, or the run would go on.
                so_far = figures()
            raise
        finally:
            fitter.link.ask(Close(opened.attempt, is_decided and not self.is_quick, so_far, raised))

    def _on_first_journal_that_stands(self, opened: Opened) -> Steps[str | None]:
        obstacle, reason = opened.obstacle, None
        while True:
            if opened.raised:  # Eight runs must not overrule that.
                self._may_be_quick = self.check.may_be_quick = False
            self.replays, is_confirmed, is_stale = Replays(opened, self.check), False, False
            self.remarks[:] = [f"Started afresh: {obstacle}."] if obstacle and not opened.stored else []
            try:
                reason = yield from self._work(opened.attempt)
                is_confirmed = not reason
            except Overdue:
                reason = OUT_OF_TIME
            except Stale as stale:
                obstacle, is_stale = str(stale), True
            finally:
                if self.replays.is_needed and not is_confirmed:
                    self.is_quick = False
                    self.check.judge.withhold()
            if not is_stale:
                self.remarks[:] = [] if self.is_quick else self.remarks
                if reason == OUT_OF_TIME and self.replays.is_waiting:
                    self.remarks.append(_NO_TIME_LEFT.format(self.check.settings.spelling))
                return reason
            self._may_be_quick, self.check = False, self._anew()
            opened = self._fitter.link.ask(Restart(opened.attempt))

    def _work(self, attempt: int) -> Steps[str | None]:
        fitter, check, replays = self._fitter, self.check, self.replays
        known, worst, told = None, None, fitter.clock.now()
        is_named, is_over, is_catching_up = False, False, replays.is_stored(check.table.size)
        mistake, asking = None, tuple[int, ...]()
        while True:
            news = News(0 if is_over or is_catching_up else check.limit, known, worst, asking)
            orders = fitter.exchange(attempt, fitter.lease_size, news)
            replayed = list(map(Batch.decode, orders.replayed))
            ready = [] if is_over else list(map(Batch.decode, orders.ready))
            known, asking = None, ()
            for batch in replayed:
                replays.compare(batch)
            if ready:
                mistake, suspects = self._read(ready)
                if is_over := check.done or mistake is not None:
                    asking, orders.lease = replays.ask(suspects if mistake else self._to_confirm()), None
            elif is_catching_up and not is_over:
                asking, is_catching_up = replays.ask(replays.few()), False
            if is_over and not replays.is_waiting:
                if mistake:
                    raise mistake
                return None
            if orders.fatal is not None and not ready:
                raise KilledInterpreter(orders.fatal)
            # Stored runs are not what a helper must give.
            own = () if is_named else (*replayed, *(batch for batch in ready if not replays.is_stored(batch.start)))
            if first := next((batch for batch in own if batch.layout), None):
                known, is_named = first.only(first.start).encode(), True
            if fitter.clock.now() - told > _NEWS_SECONDS:
                worst, told = check.worst_coverage(), fitter.clock.now()
                self._progress(check)
            # Helpers are waiting for `known`, so it goes out before the next fit and not after.
            if known or fitter.work(orders.lease) or orders.ready or news.limit != check.limit * (not is_over):
                continue
            if orders.stop and not orders.others_run:
                return orders.stop
            yield None

    def _read(self, ready: list[Batch]) -> tuple[CalibError | None, list[int]]:
        """Judge the next batches. Returns a mistake that they show, with the runs that could be its stale cause."""
        for batch in ready:
            self.replays.note(batch)
        for batch in joined(ready):
            try:
                self.check.read(batch)
            except CalibError as mistake:
                return mistake, [*range(DETAILED), batch.start]
            if self.check.done:
                break
        return None, []

    def _to_confirm(self) -> list[int]:
        check, replays = self.check, self.replays
        is_stored_pass = check.judge.ruling == "pass" and replays.reused == check.table.size
        self.is_quick = check.is_quick or (self._may_be_quick and is_stored_pass and replays.is_needed)
        return replays.few() if self.is_quick else replays.enough()
