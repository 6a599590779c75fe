"""Progress of the running checks: live lines on a terminal, a plain line now and then in a log."""

import os
import shutil
import threading
import time
from collections.abc import Generator
from contextlib import suppress

import pytest

from ...engine.sharing.attempt import Attempt
from ...engine.sharing.dispatcher import Dispatcher
from ...text import percent, printable
from ..options import Options

_LIVE_SECONDS = 0.5
_FIRST_LINE_SECONDS = 10
_ERASE_BELOW = "\x1b[J"


def describe(attempt: Attempt, title: str, now: float) -> str:
    read, limit = attempt.ledger.read, attempt.ledger.limit
    if not limit:
        return f"{title}: replaying stored runs, {len(attempt.to_replay)} to go"
    bound = "at most " if attempt.terms.stops_early else ""
    text = f"{title}: {read} of {bound}{limit} runs"
    if attempt.worst:
        text += f", worst {attempt.worst.name} {percent(attempt.worst.coverage)}"
    if read > attempt.restored:
        seconds = round(max(limit - read, 0) * (now - attempt.began) / (read - attempt.restored))
        text += f", {bound}{seconds // 60}:{seconds % 60:02} left"
    if attempt.worst and attempt.worst.floor:
        text += f"; under {percent(attempt.worst.floor, 0)} is ruled out"
    return text


class Progress:
    """Writes from its own thread to a copy of standard output, which pytest's capture does not redirect."""

    def __init__(self, options: Options, dispatcher: Dispatcher, *, live: bool) -> None:
        self._options, self._dispatcher, self._live = options, dispatcher, live
        self._writing = threading.RLock()
        self._ended = threading.Event()
        self._drawn = False
        self._output: int | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        self._output = os.dup(1)
        thread = threading.Thread(target=self._run, name="calib-progress", daemon=True)
        thread.start()
        try:
            return (yield)
        finally:
            self._ended.set()
            thread.join()
            self._erase()
            os.close(self._output)
            self._output = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        with self._writing:
            self._erase()
            yield

    pytest_runtest_logstart = pytest_runtest_logreport

    def _run(self) -> None:
        wait = _LIVE_SECONDS if self._live else min(self._options.progress, _FIRST_LINE_SECONDS)
        while not self._ended.wait(wait):
            now, titles = time.monotonic(), self._dispatcher.titles
            running = self._dispatcher.running()
            lines = [printable(describe(a, titles[a.terms.check], now), self._options.encoding) for a in running]
            with self._writing:
                if self._live:
                    self._draw(lines)
                elif lines:
                    self._write("".join(f"\ncalib: {line}" for line in lines) + "\n")
                    wait = self._options.progress

    def _draw(self, lines: list[str]) -> None:
        self._erase()
        columns, rows = shutil.get_terminal_size()
        lines = [line if len(line) < columns else "..." + line[4 - columns :] for line in lines[: rows - 2]]
        if lines:
            # Scroll to make room, then draw below the cursor without wrapping, and put it back for pytest.
            room = "\x1bD" * len(lines) + f"\x1b[{len(lines)}A"
            self._write(f"{room}\x1b7\x1b[?7l" + "".join(f"\r\n{line}" for line in lines) + "\x1b[?7h\x1b8")
            self._drawn = True

    def _erase(self) -> None:
        if self._drawn:
            self._write(_ERASE_BELOW)
            self._drawn = False

    def _write(self, text: str) -> None:
        if self._output is not None:
            with suppress(OSError):
                os.write(self._output, text.encode(self._options.encoding))
