"""An owner's hand that has its replicates run by a `concurrent.futures` executor."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from typing import NamedTuple, Self
from uuid import uuid4

from ...values import CalibError
from ..recording.alarms import Overdue, alarm
from ..recording.batch import Batch
from ..recording.runner import Runner
from ..storage.entries import Finished, Span
from .hand import Hand, pack
from .messages import Exchange, Link


class Ran(NamedTuple):
    results: list[Finished]
    appetite: int


def _run_lease(make_runner: Callable[[], Runner], span: Span, until: float, _name: str) -> Ran:
    """`_name` makes each call unique: Dask answers a repeated one from memory, even if the body's data changed."""
    batches = []
    with make_runner() as runner, suppress(Overdue), alarm(until - time.time(), Overdue):
        batches = runner.run(*span) if time.time() < until else []
    return Ran(pack(batches), runner.appetite)


class PoolHand(Hand):
    """Keeps `slots` leases with the executor, each under a name of its own. It runs only single replicates itself."""

    def __init__(self, link: Link, make_runner: Callable[[], Runner], executor: Executor, slots: int) -> None:
        super().__init__(link, "owner", make_runner)
        self._executor, self._slots = executor, slots
        self._pending: dict[Future[Ran], str] = {}
        self._slot_appetite = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # A thread that still ran would go on seeding the caller's global generators. The leases are short, and
        # are not cancelled, since Dask would go on with them unseen and log errors.
        wait(self._pending, self._patience)

    @property
    def appetite(self) -> int:
        return 0

    @property
    def _patience(self) -> float | None:
        return max(self.seconds_left, 0) if self.seconds_left < threading.TIMEOUT_MAX else None

    def require_same_body(self) -> None:
        """A pool that was started earlier knows a function by its name, and may have an older one."""
        future = self._submit(Span(0, 1), uuid4().hex)
        with suppress(Overdue, TimeoutError):
            here = self.one(0)
            there = [Batch.decode(one.batch) for one in future.result(self._patience).results]
            if (
                here.layout
                and there
                and there[0].layout
                and not here.starts_like(there[0])
                and here.starts_like(self.one(0))
            ):
                raise CalibError(
                    "The executor gives another result for replicate 0 than this process, so its workers have an older "
                    "function, other data or other packages. Start a new executor."
                )

    def _submit(self, span: Span, name: str) -> Future[Ran]:
        return self._executor.submit(_run_lease, self._make_runner, span, time.time() + self.seconds_left, name)

    def work(self, attempt: int, lease: Span | None) -> bool:
        while len(self._pending) < self._slots:
            name = uuid4().hex
            if not (span := self.link.ask(Exchange(name, attempt, [], self._slot_appetite)).lease):
                break
            self._pending[self._submit(span, name)] = name
        done = wait(self._pending, self._patience, FIRST_COMPLETED).done
        for future in done:
            results, self._slot_appetite = future.result()
            self.link.ask(Exchange(self._pending.pop(future), attempt, results, appetite=0))
        return bool(done)

    def one(self, index: int) -> Batch:
        with self.runner:
            return super().one(index)
