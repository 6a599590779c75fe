"""Python has no audit event for reading a variable, or for asking whether a file exists. These stand in for them."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

ALL_VARIABLES = "*"
VARIABLE, PRESENCE = "calib.variable", "calib.presence"

_ASKING = [(os.path, name) for name in ("exists", "lexists", "isfile", "isdir", "getsize")]
_ASKING_OF_PATHS = [(Path, name) for name in ("exists", "is_file", "is_dir")]


@contextmanager
def probing() -> Iterator[None]:
    """Raises the two events, and then puts back whatever nobody else has replaced since."""
    environ: Any = os.environ
    if type(os.environ) is os._Environ:
        environ.__class__ = _ProbedEnviron
    places = [(home, name, getattr(home, name)) for home, name in (*_ASKING, *_ASKING_OF_PATHS)]
    probes = [_probed(home, name, original) for home, name, original in places]
    for (home, name, _), probe in zip(places, probes, strict=True):
        setattr(home, name, probe)
    try:
        yield
    finally:
        for (home, name, original), probe in zip(places, probes, strict=True):
            if getattr(home, name) is probe:
                setattr(home, name, original)
        if type(os.environ) is _ProbedEnviron:
            environ.__class__ = os._Environ


def _probed(home: Any, name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def probe(*arguments: Any, **keywords: Any) -> Any:
        if arguments:
            sys.audit(PRESENCE, arguments[0], name == "getsize")
        return original(*arguments, **keywords)

    if home is os.path:  # Pickle finds a function by these.
        probe.__module__, probe.__qualname__ = home.__name__, name
    return probe


class _ProbedEnviron(os._Environ):  # type: ignore[type-arg]  # Generic only to the type checker.
    def __getitem__(self, name: str) -> Any:
        sys.audit(VARIABLE, name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[Any]:
        sys.audit(VARIABLE, ALL_VARIABLES)
        return super().__iter__()
