"""A count of the warnings and log lines of replicates."""

import logging
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_NUMBER = re.compile(r"(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?")


class LogLines(logging.Handler):
    """Collects the kinds of warnings and log lines, which would otherwise come in thousands."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.kinds: set[str] = set()

    @contextmanager
    def listening(self) -> Iterator[None]:
        with warnings.catch_warnings():
            # Last, so that the user's filters come first: "error" still raises.
            warnings.simplefilter("always", append=True)
            warnings.showwarning = self._warn
            logging.root.addHandler(self)
            try:
                yield
            finally:
                logging.root.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._add(record.name, record.getMessage())

    def _warn(self, message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        self._add(category.__name__, str(message))

    def _add(self, source: str, text: str) -> None:
        self.kinds.add(textwrap.shorten(f"{source}: {_NUMBER.sub('#', text[:300])}", 120, placeholder=" ..."))
