"""Time limits that interrupt a fit."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType

_LONGEST_ALARM = 1e8


class TimedOut(BaseException):
    """Not an Exception, so that the fit's own `except Exception` cannot swallow it."""


class Overdue(KeyboardInterrupt):
    """The time of the whole run is up. Like Ctrl-C, it says nothing about the replicate that it strikes."""


def call_within[Result](body: Callable[[], Result], seconds: float, limit: str = "") -> Result:
    """Raise TimedOut if the body takes longer. Where no signal can interrupt it, that is known afterwards."""
    began, error = time.monotonic(), TimedOut(limit or f"over the timeout of {seconds:g} s")
    with alarm(seconds, error):
        returned = body()
    if time.monotonic() - began > seconds:
        raise error
    return returned


def alarm(seconds: float, error: BaseException | type[BaseException]) -> AbstractContextManager[None]:
    """Raises the error after that time, and again every second in case the body swallows it."""
    if threading.current_thread() is not threading.main_thread() or seconds > _LONGEST_ALARM:
        return nullcontext()
    return _by_timer(seconds, error) if hasattr(signal, "setitimer") else _by_thread(seconds, error)


@contextmanager
def _by_thread(seconds: float, error: BaseException | type[BaseException]) -> Iterator[None]:
    """Windows has no timer signal, and only SIGINT wakes a sleep there. A real Ctrl-C is passed on."""
    ended, is_due = threading.Event(), False

    def wait() -> None:
        nonlocal is_due
        pause = max(seconds, 1e-3)
        while not ended.wait(min(pause, threading.TIMEOUT_MAX)):
            is_due, pause = True, 1.0
            signal.raise_signal(signal.SIGINT)

    def ring(number: int, frame: FrameType | None) -> None:
        nonlocal is_due
        was_due, is_due = is_due, False
        if was_due and not ended.is_set():
            raise error
        if not was_due and callable(handler):
            handler(number, frame)

    thread, handler = threading.Thread(target=wait, daemon=True), signal.signal(signal.SIGINT, ring)
    try:
        try:
            thread.start()
            yield
        finally:
            ended.set()
            thread.join()
    finally:
        ended.set()
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _by_timer(seconds: float, error: BaseException | type[BaseException]) -> Iterator[None]:
    # Another timer, such as pytest-timeout's, is left alone if it is due first and is put back if not.
    other, repeat = signal.getitimer(signal.ITIMER_REAL)
    if 0 < other <= seconds:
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
