"""The user's executor, or processes of our own on all cores."""

import warnings
from concurrent.futures import Executor
from typing import Self

from ..values import require_whole
from .bodies import size_of


class Pool:
    """A context manager. Loky's processes need no main guard, and start from a notebook on any system."""

    def __init__(self, executor: Executor | None, workers: int | None) -> None:
        self.is_own = executor is None
        self.executor = self._start(workers) if executor is None else executor
        self.size = size_of(self.executor, workers)

    def _start(self, workers: int | None) -> Executor:
        import loky
        from loky.backend.process import LokyProcess

        # Without pgrep, as in slim containers, loky calls a `kill` that fails on POSIX, and Python never exits.
        LokyProcess.kill = LokyProcess.terminate
        size = loky.cpu_count() if workers is None else require_whole("workers", workers, 1, 10_000)
        executor: Executor = loky.ProcessPoolExecutor(size)
        return executor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Also ends a fit that hangs in compiled code."""
        if self.is_own:
            with warnings.catch_warnings():
                # Without pgrep or taskkill loky ends only the workers. Requiring psutil would change users' -n auto.
                warnings.filterwarnings("ignore", "Failed to kill subprocesses")
                self.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]  # Loky's own keyword.

    def renew(self) -> None:
        """After a worker has died, which breaks a whole pool."""
        self.stop()
        if self.is_own:
            self.executor = self._start(self.size)
