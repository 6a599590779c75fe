"""One loop, in one thread, that keeps a pool's workers busy with the leases and calls of any number of checks."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import cached_property, partial
from typing import Any, NamedTuple
from uuid import uuid4

from ..engine.recording.alarms import Overdue
from ..engine.recording.runner import TURN
from ..engine.run import MakeFitter
from ..engine.settings import Settings
from ..engine.sharing.attempt import FATAL_DEATHS
from ..engine.sharing.dispatcher import Dispatcher
from ..engine.sharing.fitter import Bystander, Fitter, pack
from ..engine.sharing.messages import BROKEN, Exchange
from ..engine.sharing.steps import Call, Steps, call_until, deadline_of, run_here
from ..engine.storage.entries import Finished, Span
from ..values import CalibError
from .bodies import Body, runner_of
from .packed import Packed
from .pools import Pool, submit
from .same_body import SameBody

_LONGEST_SILENCE = 1
_KILLED = "It killed the process that fitted it twice, by a crash in compiled code or by running out of memory."


class Task(NamedTuple):
    """Steps to drive for one check. `end` is given their result, or the exception that they raised."""

    check: str
    steps: Callable[[Dispatcher, MakeFitter], Steps[Any]]
    make_body: Callable[[], Body]
    same_body: SameBody
    end: Callable[[Any], None]


class _Running:
    """A task that has begun. `call` is what it waits for, if not for runs."""

    def __init__(self, task: Task, link: Dispatcher, kind: type[Fitter]) -> None:
        self.task, self._link, self._kind = task, link, kind
        self.steps = task.steps(link, self._make_fitter)
        self.call: Call | None = None
        self.is_with_a_worker, self.lease_size, self.deaths = False, 1, 0

    @cached_property
    def body(self) -> Packed[Body]:
        with TURN:  # Loading a model changes the warning filters, as a thread's fit may.
            return Packed(self.task.make_body())

    def _make_fitter(self, settings: Settings) -> Fitter:
        self.settings = settings
        self.fitter = self._kind(self._link, "owner", lambda: runner_of(self.body.value, settings))
        return self.fitter


class _Work(NamedTuple):
    """What a worker has: a lease of this attempt or, without one, the task's call."""

    future: Future[list[Any]]
    running: _Running
    attempt: int | None


def _run_lease(settings: Settings, span: Span, body: Body) -> tuple[list[Finished], int, int]:
    with runner_of(body, settings) as runner:
        return pack(runner.run(*span)), runner.lease_size, os.getpid()


def _on_worker(call: Call, body: Packed[Body], deadline: float, _name: str) -> list[Any]:
    """Give the call's result in a list, which is empty if the time ran out.

    `_name` makes each call unique: Dask answers a repeated one from memory, even if the body's data changed.
    """
    try:
        return [call_until(call, body.value, deadline)]
    except Overdue:
        return []


class Scheduler:
    """Drives tasks in their order, and begins the next as soon as a worker would be idle. Without a pool it fits too.

    A run or call that kills its worker is tried once more; if the user's executor breaks, all checks stop. Past the
    time limit no work begins, and what runs gets a few seconds. Any exception, such as Ctrl-C, ends all of it.
    """

    def __init__(self, pool: Pool | None, while_waiting: Callable[[], object] = lambda: None) -> None:
        self._pool, self._while_waiting = pool, while_waiting
        self._busy: dict[int, _Work] = {}
        self._running: list[_Running] = []
        self._patience: float | None = None

    def run(self, tasks: Iterable[Task], link: Dispatcher) -> None:
        self._link, waiting = link, deque(tasks)
        while waiting and not self._pool:
            running = _Running(waiting.popleft(), link, Fitter)
            running.task.end(run_here(running.steps, link, running.body.value))
        while self._pool and (waiting or self._running):
            for running in [one for one in self._running if one.call is None]:
                self._advance(running)
            is_stopped = bool(link.time().stop)
            for place in [-1] if is_stopped else [one for one in range(self._pool.size) if one not in self._busy]:
                while not self._occupy(place) and waiting:
                    self._running.append(_Running(waiting.popleft(), link, Bystander))
                    self._advance(self._running[-1])
            self._collect()

    def close(self) -> None:
        try:
            for running in self._running:
                running.steps.close()
        finally:
            if self._pool:
                self._pool.close({place: work.future for place, work in self._busy.items()}, self._patience)

    def _advance(self, running: _Running, answer: Any = None, error: BaseException | None = None) -> None:
        try:
            running.is_with_a_worker, running.call = False, None
            running.call = running.steps.throw(error) if error else running.steps.send(answer)
        except Exception as end:
            self._running.remove(running)
            running.task.end(end.value if isinstance(end, StopIteration) else end)

    def _occupy(self, place: int) -> bool:
        """Give a place the first work there is, and tell whether there was any."""
        assert self._pool
        deadline = deadline_of(self._link)
        for running in [one for one in self._running if not one.is_with_a_worker]:
            call, attempt = running.call, self._link.number_of(running.task.check)
            if not deadline or place < 0:
                if call:
                    self._advance(running, error=Overdue())
                continue
            if attempt is not None and (span := self._exchange(place, attempt, [], running.lease_size)):
                call = partial(_run_lease, running.settings, span)
            if call:
                running.is_with_a_worker = attempt is None
                future = submit(self._pool, place, _on_worker, call, running.body, deadline, uuid4().hex)
                self._busy[place] = _Work(future, running, attempt)
                return True
        return False

    def _exchange(self, place: int, attempt: int, results: list[Finished], lease_size: int = 0) -> Span | None:
        return self._link.ask(Exchange(str(place), attempt, results, lease_size)).lease

    def _collect(self) -> None:
        """Wait a moment for some work to end, and take it in. At the end of the time, give up on all that has not."""
        seconds = max(self._link.time().seconds_for_fits, 0)
        self._patience = seconds if seconds < threading.TIMEOUT_MAX else None
        futures = [work.future for work in self._busy.values()] if self._running else []
        done = wait(futures, min(seconds, _LONGEST_SILENCE), FIRST_COMPLETED).done
        self._while_waiting()
        for place, work in list(self._busy.items()):
            if work.future in done:
                self._take_in(place, self._busy.pop(place))
            elif not seconds and work.running.is_with_a_worker:
                self._advance(work.running, error=Overdue())

    def _take_in(self, place: int, work: _Work) -> None:
        assert self._pool
        future, running, attempt = work
        is_wanted = running in self._running and (attempt is not None or running.is_with_a_worker)
        if isinstance(error := future.exception(), BrokenExecutor):
            self._note_death(place, running, is_call=is_wanted and attempt is None)
        elif not is_wanted:
            pass
        elif error or (attempt is None and not future.result()):
            self._advance(running, error=error or Overdue())
        elif attempt is None:
            self._advance(running, future.result()[0])
        else:
            results, running.lease_size, process = next(iter(future.result()), ([], 1, 0))
            try:
                if process != os.getpid():  # Threads have the caller's very body.
                    running.task.same_body.check(results, running.fitter.one)
            except CalibError as refusal:
                self._advance(running, error=refusal)
            self._exchange(place, attempt, results)

    def _note_death(self, place: int, running: _Running, *, is_call: bool) -> None:
        assert self._pool
        if self._pool.renew(place):
            self._link.worker_gone(str(place))
            running.deaths += is_call
        else:
            self._link.halt = BROKEN
        running.is_with_a_worker &= not is_call
        if is_call and running.deaths >= FATAL_DEATHS:
            self._advance(running, error=CalibError(_KILLED))
