"""Runs the body for a range of replicates, exactly as written, and packs what it records."""

import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from typing import Self

import numpy as np
import scipy.linalg  # noqa: F401  Loaded now, or its BLAS would escape the limit on threads.
from threadpoolctl import ThreadpoolController

from ...synthetic.global_random import GlobalRandom
from ...values import CalibError
from ..settings import Settings
from .alarms import TimedOut, call_within
from .batch import Batch, Layout
from .collector import sparing_the_collector
from .log_lines import LogLines
from .record import NO_NOTE
from .replicate import Replicate
from .scoring import score

MOST_COLUMNS = 1000
LEASE_SECONDS = 0.1
# Replicates seed the process's global generators, so the threads of one process take turns.
TURN = threading.RLock()


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Find the thread pools, which takes milliseconds. Only an import can bring a new one."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Limit linear algebra to one thread. More would oversubscribe the workers, and change the last bits."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


def _is_interrupt(error: BaseException) -> bool:
    return isinstance(error, KeyboardInterrupt)


class _Draft:
    """A batch that is being filled. `fits` has the positions of each `record` call's columns."""

    def __init__(self, batch: Batch, fits: list[slice]) -> None:
        self.batch, self._fits, self._has_read_index = batch, fits, False
        self._numbers: list[float] = []

    def add(self, replicate: Replicate, *, is_lost: bool) -> None:
        batch, note = self.batch, replicate.note
        if is_lost:
            batch.lost.append(batch.count)
        else:
            for part in (*replicate.records, replicate.extras, replicate.profiles):
                self._numbers += part
        if note.read_index:  # Only the first matters.
            note.read_index, self._has_read_index = not self._has_read_index, True
        if note != NO_NOTE:
            batch.notes[batch.count] = note
        batch.count += 1

    def scored(self, settings: Settings) -> Batch:
        batch = self.batch
        if batch.layout:
            batch.rows = np.fromiter(self._numbers, float).reshape(batch.count - len(batch.lost), -1)
            score(batch.contents.records, self._fits, np.array(list(map(settings.judges, batch.layout.columns))))
        return batch


class Runner:
    """Runs the replicates of one check. Enter it once, as a context manager.

    An exception from the body becomes an event in index order, and is kept in `raised`, unless `is_foreign`
    says that it only struck there. `before_each` lets pytest drop earlier replicates' output.
    """

    def __init__(
        self,
        body: Callable[[], object],
        replicate: Replicate,
        settings: Settings,
        is_foreign: Callable[[BaseException], bool] = _is_interrupt,
        before_each: Callable[[], None] | None = None,
    ) -> None:
        self._body, self._replicate, self._settings = body, replicate, settings
        self._is_foreign, self._before_each = is_foreign, before_each
        self._log_lines = LogLines()
        self._checked_layout: Layout | None = None
        self._checked_fits: list[slice] = []
        self.raised: dict[int, BaseException] = {}
        self.lease_size = 1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(TURN)
            stack.enter_context(one_thread())
            stack.enter_context(self._log_lines.listening())
            self._generators = stack.enter_context(GlobalRandom())
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    @sparing_the_collector()
    def run(self, start: int, stop: int) -> list[Batch]:
        """Run a range of replicates. Stop short after an error, or if the range turns out to take long."""
        drafts: list[_Draft] = []
        errors, began = [], time.perf_counter()
        for index in range(start, stop):
            try:
                layout = self._run_one(index)
            except BaseException as error:
                if self._is_foreign(error):
                    raise
                self.raised[index] = error
                errors.append(Batch(index, 1, error=f"{type(error).__name__}: {error}"))
                break
            if not drafts or (layout is not None and layout is not drafts[-1].batch.layout):
                drafts.append(_Draft(Batch(index, layout=layout), self._replicate.fits))
            drafts[-1].add(self._replicate, is_lost=layout is None)
            if time.perf_counter() - began > 5 * LEASE_SECONDS:
                break
        batches = [draft.scored(self._settings) for draft in drafts] + errors
        self.lease_size = _next_lease_size(sum(batch.count for batch in batches), time.perf_counter() - began)
        return batches

    def _run_one(self, index: int) -> Layout | None:
        replicate, settings, layout = self._replicate, self._settings, None
        if self._before_each:
            self._before_each()
        self._log_lines.kinds.clear()
        self._generators.seed(settings.seed, index)
        replicate.begin(settings.seed, index, settings.twin_noise)
        try:
            returned = self._body() if settings.timeout is None else call_within(self._body, settings.timeout)
            if returned is not None:
                raise CalibError(
                    f"The body returned a {type(returned).__name__}. Pass results to calib.record(), and "
                    "return nothing."
                )
            layout = self._layout()
        except TimedOut as error:
            replicate.note.failure, replicate.note.timed_out = str(error), True
        except settings.tolerate as error:
            if isinstance(error, CalibError) or self._is_foreign(error):
                raise
            replicate.note.failure = type(error).__name__
        finally:
            replicate.end()
        if self._log_lines.kinds:
            replicate.note.messages = sorted(self._log_lines.kinds)
        return layout

    def _layout(self) -> Layout:
        layout = self._replicate.layout
        if layout == self._checked_layout and self._replicate.fits == self._checked_fits:
            return self._checked_layout
        if not layout.columns:
            raise CalibError("The body recorded nothing. End it with calib.record(fit, truth=...).")
        if len(layout.names) > MOST_COLUMNS:
            raise CalibError(
                f"The body recorded {len(layout.names):,} names; the limit is {MOST_COLUMNS:,}. Split the check, "
                "or use calib.record_band() for a series."
            )
        if twice := [name for name, times in Counter(layout.names).items() if times > 1]:
            raise CalibError(
                f"{twice[0]} was recorded twice in one replicate. The body is one replicate, so it needs no "
                "loop; give different estimators different label=."
            )
        self._checked_layout, self._checked_fits = layout, self._replicate.fits
        return layout


def _next_lease_size(done: int, seconds: float) -> int:
    """Choose how many replicates to ask for next: from one, up to as many as take about `LEASE_SECONDS`."""
    return max(1, min(4 * done, math.floor(done * LEASE_SECONDS / max(seconds, 1e-9))))
