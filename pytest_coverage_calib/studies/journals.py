"""What `resume=` needs outside pytest, where a body has no test to be named after."""

import hashlib
import inspect
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..engine.settings import Settings
from ..values import CalibError

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def journal_folder(resume: Any, quick: Any, baseline: object = None) -> Path | None:
    """Choose where the journals are. A quick check needs them, unless it has a baseline."""
    if quick not in (True, False):
        raise CalibError(f"quick={quick!r} cannot be used: it must be True or False.")
    if isinstance(resume, str | os.PathLike):
        return Path(resume).expanduser().absolute()
    if resume not in (True, False, None):
        raise CalibError(f"resume={resume!r} cannot be used: it must be True, False or a folder for the journals.")
    return Path(".calib_journals").absolute() if resume or (quick and not baseline) else None


def identity_of(function: Callable[..., object], settings: Settings) -> str:
    """Studies that one loop makes differ only in what their function has bound, or in their seed."""
    bound: list[object] = [settings.seed]
    while isinstance(function, partial):
        bound, function = [*bound, function.args, function.keywords], function.func
    if inspect.isfunction(function):
        bound += [function.__module__, function.__defaults__, inspect.getclosurevars(function).nonlocals]
    digest = hashlib.sha256(_ADDRESS.sub("", repr([function, bound])).encode(errors="backslashreplace"))
    return f"{getattr(function, '__qualname__', '')} {digest.hexdigest()[:16]}"
