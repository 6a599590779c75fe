"""Gives the scheduler its workers: those of the user's executor, or processes of our own on all cores."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from typing import Any, Protocol

from ..values import require_whole


class Pool(Protocol):
    """Has `size` places, each of which takes one piece of work at a time."""

    size: int

    def executor_at(self, place: int) -> Executor: ...

    def renew(self, place: int) -> bool:
        """Replace a worker that died, and tell whether that could be done."""

    def close(self, busy: dict[int, Future[Any]], patience: float | None) -> None: ...


def pool_of(executor: Executor | None, workers: int | None) -> Pool:
    size = None if workers is None else require_whole("workers", workers, 1, 100_000)
    return _OwnPool(size) if executor is None else _UsersPool(executor, size)


def submit(pool: Pool, place: int, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Hand work to a place. If its worker is dead already, that shows in the future as any other death does."""
    try:
        return pool.executor_at(place).submit(function, *arguments)
    except BrokenExecutor as error:
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


class _UsersPool:
    def __init__(self, executor: Executor, workers: int | None) -> None:
        # One more than its workers, to make up for the way there and back.
        self._executor, self.size = (
            executor,
            (workers or getattr(executor, "_max_workers", 0) or os.cpu_count() or 1) + 1,
        )

    def executor_at(self, place: int) -> Executor:
        return self._executor

    def renew(self, place: int) -> bool:
        return False

    def close(self, busy: dict[int, Future[Any]], patience: float | None) -> None:
        # A thread that still ran would go on seeding the caller's global generators. The leases are short, and
        # are not cancelled, since Dask would go on with them unseen and log errors.
        wait(busy.values(), patience)


class _OwnPool:
    """Has an executor for each process, so that a death is put down to the right run and spares the others.

    Loky's processes need no main guard, and start from a notebook on any system.
    """

    def __init__(self, workers: int | None) -> None:
        import loky

        self._context, self.size = loky.backend.get_context("loky"), workers or loky.cpu_count()
        self._workers: dict[int, tuple[Executor, Future[int]]] = {}
        self._their_end, self._our_end = self._context.Pipe(duplex=False)

    def executor_at(self, place: int) -> Executor:
        if place not in self._workers:
            executor = ProcessPoolExecutor(1, self._context, _end_with_parent, (self._their_end,))
            self._workers[place] = executor, executor.submit(os.getpid)
        return self._workers[place][0]

    def renew(self, place: int) -> bool:
        self._workers.pop(place)[0].shutdown()
        return True

    def close(self, busy: dict[int, Future[Any]], patience: float | None) -> None:
        # A fit may hang in compiled code, where its worker cannot notice the pipe.
        for process in (self._workers[place][1] for place, future in busy.items() if not future.done()):
            with suppress(OSError, BrokenExecutor, TimeoutError):
                os.kill(process.result(timeout=0), getattr(signal, "SIGKILL", signal.SIGTERM))
        self._our_end.close()
        for executor, _ in self._workers.values():
            executor.shutdown()
        self._their_end.close()


def _end_with_parent(pipe: Any) -> None:
    """Make this worker exit when the parent's end of the pipe closes, as it does however the parent ends."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all processes, and is for the parent to act on.
    threading.Thread(target=watch, daemon=True).start()
