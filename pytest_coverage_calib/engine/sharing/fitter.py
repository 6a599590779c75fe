"""One worker's part in one check: it runs what it is leased until the run's time is up, and hands that in."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

from ..recording.alarms import Overdue, alarm
from ..recording.batch import Batch
from ..recording.runner import Runner
from ..storage.entries import Finished, Span
from .clock import CLOCK, Clock
from .messages import AskTime, Exchange, Link, News, Orders


def pack(batches: list[Batch]) -> list[Finished]:
    return [Finished(Span(one.start, one.start + one.count), one.encode(), one.error is not None) for one in batches]


class Fitter:
    """Runs the body for one worker, while it is entered as a context manager."""

    def __init__(self, link: Link, worker: str, make_runner: Callable[[], Runner], clock: Clock = CLOCK) -> None:
        self.link, self.worker, self._make_runner, self.clock = link, worker, make_runner, clock
        self._deadline = clock.now() + link.ask(AskTime()).seconds_for_fits
        self._results: list[Finished] = []

    @cached_property
    def runner(self) -> Runner:
        return self._make_runner()

    def __enter__(self) -> Self:
        self.runner.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.runner.__exit__(*exception)

    @property
    def lease_size(self) -> int:
        return self.runner.lease_size

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.clock.now()

    def exchange(self, attempt: int, lease_size: int, news: News | None = None) -> Orders:
        results, self._results = self._results, []
        return self.link.ask(Exchange(self.worker, attempt, results, lease_size, news))

    def work(self, lease: Span | None) -> bool:
        """Run a lease, and tell whether there was one."""
        if lease:
            self._results = pack(self._run(lease))
        return lease is not None

    def one(self, index: int) -> Batch:
        return self._run(Span(index, index + 1))[0]

    def _run(self, span: Span) -> list[Batch]:
        if self.seconds_left < 0:
            raise Overdue
        with alarm(self.seconds_left, Overdue):
            return self.runner.run(*span)


class Bystander(Fitter):
    """Takes no leases, since a pool has those, and holds the process's generators only while it runs a replicate."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    @property
    def lease_size(self) -> int:
        return 0

    def one(self, index: int) -> Batch:
        with self.runner:
            return super().one(index)
