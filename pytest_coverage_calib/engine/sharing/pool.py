"""An owner's hand that has its replicates run by a `concurrent.futures` executor."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

from ..recording.alarms import Overdue, alarm
from ..recording.batch import Batch
from ..recording.runner import Runner
from ..storage.entries import Finished, Input, Span
from ..storage.inputs import Inputs
from ..storage.watch import Watch
from .hand import Hand, pack
from .messages import Exchange, Link


class Ran(NamedTuple):
    inputs: list[Input]
    results: list[Finished]
    appetite: int


def _run_lease(make_runner: Callable[[], Runner], span: Span, seconds: float, root: Path | None, _name: str) -> Ran:
    """`_name` makes each call unique: Dask answers a repeated one from memory, even if the body's data changed."""
    with make_runner() as runner, Watch() if root else nullcontext() as watch:
        batches = []
        with suppress(Overdue), alarm(seconds, Overdue):
            batches = runner.run(*span)
        return Ran(Inputs(watch, [], root).news() if watch and root else [], pack(batches), runner.appetite)


class PoolHand(Hand):
    """Keeps `slots` leases with the executor, each under a name of its own. It runs only single replicates itself."""

    def __init__(
        self, link: Link, make_runner: Callable[[], Runner], inputs: Inputs | None, executor: Executor, slots: int
    ) -> None:
        super().__init__(link, "owner", make_runner(), inputs)
        self._make_runner, self._executor, self._slots = make_runner, executor, slots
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

    def work(self, attempt: int, lease: Span | None) -> bool:
        root = self.inputs.root if self.inputs else None
        while len(self._pending) < self._slots:
            name = uuid4().hex
            if not (span := self.link.ask(Exchange(name, attempt, [], [], self._slot_appetite)).lease):
                break
            self._pending[self._executor.submit(_run_lease, self._make_runner, span, self.seconds_left, root, name)] = (
                name
            )
        done = wait(self._pending, self._patience, FIRST_COMPLETED).done
        for future in done:
            inputs, results, self._slot_appetite = future.result()
            self.link.ask(Exchange(self._pending.pop(future), attempt, inputs, results, appetite=0))
        return bool(done)

    def one(self, index: int) -> Batch:
        with self.runner:
            return super().one(index)
