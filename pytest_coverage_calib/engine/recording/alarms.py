"""Time limits that interrupt a fit."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_LONGEST_ALARM = 1e8

Result = TypeVar("Result")


class TimedOut(BaseException):
    """Not an Exception, so that the fit's own `except Exception` cannot swallow it."""


class Overdue(KeyboardInterrupt):
    """The time of the whole run is up. Like Ctrl-C, it says nothing about the replicate that it strikes."""


def call_within(body: Callable[[], Result], seconds: float, limit: str = "") -> Result:
    """Raise TimedOut if the body takes longer. Where no signal can interrupt it, that is known afterwards."""
    began, error = time.monotonic(), TimedOut(limit or f"over the timeout of {seconds:g} s")
    with alarm(seconds, error):
        returned = body()
    if time.monotonic() - began > seconds:
        raise error
    return returned


@contextmanager
def alarm(seconds: float, error: BaseException | type[BaseException]) -> Iterator[None]:
    """Raises the error after that time, and again every second in case the body swallows it."""
    usable = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    # Another timer, such as pytest-timeout's, is left alone if it is due first and is put back if not.
    other, repeat = signal.getitimer(signal.ITIMER_REAL) if usable else (0.0, 0.0)
    if not usable or 0 < other <= seconds or seconds > _LONGEST_ALARM:
        yield
        return

    def ring(*_: object) -> None:
        raise error

    began = time.monotonic()
    handler = signal.signal(signal.SIGALRM, ring)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3), 1)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.signal(signal.SIGALRM, handler)
        if other:
            signal.setitimer(signal.ITIMER_REAL, max(other - (time.monotonic() - began), 1e-3), repeat)
