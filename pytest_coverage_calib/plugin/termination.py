"""SIGTERM, which CI sends at its time limit, ends a run with checks as Ctrl-C does, so the reports are written."""

import os
import signal
import threading

import pytest


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt("terminated")


def _restore() -> None:
    if signal.getsignal(signal.SIGTERM) is _interrupt:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def interrupt_on_termination(config: pytest.Config) -> None:
    """Unless something else handles it already."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _interrupt)
        config.add_cleanup(_restore)
        if hasattr(os, "register_at_fork"):  # A pool ends its children with this signal.
            os.register_at_fork(after_in_child=_restore)
