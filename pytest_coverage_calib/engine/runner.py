"""Runs the body for a range of replicates, exactly as written, and packs what it records."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
import scipy.linalg  # noqa: F401  Loaded now, or its BLAS would escape the limit on threads.
from threadpoolctl import threadpool_limits

from ..synthetic.global_random import GlobalRandom
from ..values import CalibError
from .batch import Batch, Layout
from .replicate import Replicate
from .scoring import score
from .settings import Settings
from .surroundings import Messages, TimedOut, call_within

MOST_COLUMNS = 1000
LEASE_SECONDS = 0.1


def _is_interrupt(error: BaseException) -> bool:
    return isinstance(error, KeyboardInterrupt)


class Runner:
    """A context manager, entered once for a check.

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
        self._messages = Messages()
        self._checked_layout: Layout | None = None
        self._checked_fits: list[range] = []
        self.raised: dict[int, BaseException] = {}
        self.appetite = 1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # More threads would oversubscribe the workers, and change the last bits.
            stack.enter_context(threadpool_limits(1))
            stack.enter_context(self._messages.listening())
            self._generators = stack.enter_context(GlobalRandom())
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def run(self, start: int, count: int) -> list[Batch]:
        """Stops short after an error, or if the range turns out to take long."""
        batches: list[Batch] = []
        rows: list[list[list[float]]] = []
        fits: list[list[range]] = []
        began, told = time.perf_counter(), False
        for index in range(start, start + count):
            try:
                layout, row, note = self._run_one(index)
            except BaseException as error:
                if self._is_foreign(error):
                    raise
                self.raised[index] = error
                batches.append(Batch(index, 1, error=f"{type(error).__name__}: {error}"))
                break
            if not batches or (layout is not None and layout is not batches[-1].layout):
                batches.append(Batch(index, layout=layout))
                rows.append([])
                fits.append(self._replicate.fits)
                told = False
            batch = batches[-1]
            if layout is None:
                batch.lost.append(batch.count)
            else:
                rows[-1].append(row)
            if self._replicate.read_index and not told:  # Only the first matters.
                note["read_index"] = told = True
            if note:
                batch.notes[batch.count] = note
            batch.count += 1
            if time.perf_counter() - began > 5 * LEASE_SECONDS:
                break
        for batch, values, positions in zip(batches, rows, fits, strict=False):
            batch.rows = np.array(values, dtype=float)
            if batch.layout:
                score(batch.layout.split(batch.rows)[0], batch.layout.columns, positions, self._settings)
        self.appetite = _next_appetite(sum(batch.count for batch in batches), time.perf_counter() - began)
        return batches

    def _run_one(self, index: int) -> tuple[Layout | None, list[float], dict[str, Any]]:
        replicate, settings = self._replicate, self._settings
        if self._before_each:
            self._before_each()
        self._messages.kinds.clear()
        self._generators.seed(settings.seed, index)
        replicate.begin(settings.seed, index)
        note, layout = replicate.details, None
        try:
            returned = self._body() if settings.timeout is None else call_within(self._body, settings.timeout)
            if returned is not None:
                raise CalibError(
                    f"The body returned a {type(returned).__name__}. Pass results to calib.record(), and "
                    "return nothing."
                )
            layout = self._layout()
        except TimedOut:
            replicate.failure = f"over the timeout of {settings.timeout:g} s"
        except settings.tolerate as error:
            if isinstance(error, CalibError) or self._is_foreign(error):
                raise
            replicate.failure = type(error).__name__
        finally:
            replicate.end()
        note = note or {}
        if replicate.failure:
            note["failure"] = replicate.failure
        if self._messages.kinds:
            note["messages"] = sorted(self._messages.kinds)
        return layout, replicate.fields + replicate.extras + replicate.profiles, note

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


def _next_appetite(done: int, seconds: float) -> int:
    """Leases grow from one replicate until they last about `LEASE_SECONDS`."""
    return max(1, min(4 * done, math.floor(done * LEASE_SECONDS / max(seconds, 1e-9))))
