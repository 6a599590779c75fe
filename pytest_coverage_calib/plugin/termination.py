"""SIGTERM, which CI sends at its time limit, ends a run with checks as Ctrl-C does, so the reports are written."""

import os
import signal
import threading

import pytest

_forking = threading.local()


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt("terminated")


def _restore() -> None:
    if signal.getsignal(signal.SIGTERM) is _interrupt:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _hold_back() -> None:
    """Make the signal wait during a fork. A pool ends its children with it, and one that came too soon was lost."""
    is_ours = signal.getsignal(signal.SIGTERM) is _interrupt
    _forking.has_blocked = is_ours and signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])


def _let_through() -> None:
    if _forking.has_blocked:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


def _begin_child() -> None:
    _restore()
    _let_through()


def interrupt_on_termination(config: pytest.Config) -> None:
    """Handle SIGTERM until the run ends, unless something else does already."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _interrupt)
        config.add_cleanup(_restore)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_back, after_in_parent=_let_through, after_in_child=_begin_child)
