"""What `resume=` needs outside pytest, where a body has no test to be named after."""

import inspect
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..engine.settings import Settings
from ..engine.storage.digests import text_digest
from ..engine.storage.entries import Key
from ..engine.storage.inputs import Inputs
from ..engine.storage.reach import Origin
from ..engine.storage.watch import Watch
from ..values import CalibError

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def journal_folder(resume: Any) -> Path | None:
    if isinstance(resume, str | os.PathLike):
        return Path(resume).expanduser().absolute()
    if resume not in (True, False, None):
        raise CalibError(f"resume={resume!r} cannot be used: it must be True, False or a folder for the journals.")
    return Path(".calib_journals").absolute() if resume else None


def identity_of(function: Callable[..., object], settings: Settings) -> str:
    """Studies that one loop makes differ only in what their function has bound, or in their seed."""
    bound: list[object] = [settings.seed]
    while isinstance(function, partial):
        bound, function = [*bound, function.args, function.keywords], function.func
    if inspect.isfunction(function):
        bound += [function.__module__, function.__defaults__, inspect.getclosurevars(function).nonlocals]
    return f"{getattr(function, '__qualname__', '')} {text_digest(_ADDRESS.sub('', repr([function, bound])))}"


def source_of(function: Callable[..., object]) -> Key:
    """For a notebook, whose cells are no files: the function, and the plain globals and functions that it uses."""
    while isinstance(function, partial):
        function = function.func
    found: dict[str, str] = {}
    waiting: list[tuple[str, object]] = [("the function", function)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, int | float | str):
            found[name] = text_digest(repr(value))
        elif name not in found and inspect.isfunction(value) and value.__module__ == function.__module__:
            with suppress(OSError):
                found[name] = text_digest(inspect.getsource(value))
                waiting += inspect.getclosurevars(value).globals.items()
    return {"source": found}


@contextmanager
def watched_inputs() -> Iterator[Inputs]:
    with Watch("the variables and files that it got before the study began are not known") as watch:
        yield Inputs(watch, Origin(call="run_study"), Path.cwd())
