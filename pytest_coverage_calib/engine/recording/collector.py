"""Spares Python's garbage collector two sweeps over all that Pastas imports, which find nothing."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 100_000
_has_begun = False


@contextmanager
def sparing_the_collector() -> Iterator[None]:
    """During the first lease of a process, one replicate that does the imports, and at its exit."""
    global _has_begun
    is_first, _has_begun, usual = not _has_begun, True, gc.get_threshold()
    if is_first:
        atexit.register(gc.freeze)
        gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        if is_first and gc.get_threshold()[0] == _RARELY:
            gc.set_threshold(*usual)
