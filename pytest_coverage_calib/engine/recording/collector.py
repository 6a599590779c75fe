"""Spares Python's garbage collector its sweeps over all that Pastas imports, which find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 100_000
_has_begun = False


@contextmanager
def sparing_the_collector() -> Iterator[None]:
    """Collect rarely during the first lease of a process, which is one replicate and does the imports."""
    global _has_begun
    is_first, _has_begun, usual = not _has_begun, True, gc.get_threshold()
    if is_first:
        gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        if is_first and gc.get_threshold()[0] == _RARELY:
            gc.set_threshold(*usual)
