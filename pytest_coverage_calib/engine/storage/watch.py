"""Notes what this process reads: modules, files, folders and environment variables.

It starts before any conftest.py in every pytest run, so it imports little and leaves digests to those who need them.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Literal, NamedTuple, Self

from .environment import OWN_FOLDER, is_installed, is_standard

Kind = Literal["file", "folder", "variable", "unseen"]
Signature = tuple[Any, ...] | None

# Scopes beside those of tests and fixtures: what every check depends on, and what none reads itself.
EVERYONE, NOBODY = "everyone", "nobody"
ALL_VARIABLES = "*"

_STARTS_PROCESS = "a process was started"
_UNSEEN = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.spawn"), _STARTS_PROCESS),
    **dict.fromkeys(("os.posix_spawn", "os.startfile", "_winapi.CreateProcess"), _STARTS_PROCESS),
    **dict.fromkeys(("socket.connect", "socket.sendto"), "a socket was used"),
    "sqlite3.connect": "a database was opened",
}
_EVENTS = frozenset({"open", "exec", "import", "os.listdir", "os.scandir", "os.mkdir", *_UNSEEN})
# These read for their own bookkeeping. Numba copies the whole environment whenever it compiles.
_MACHINERY = (
    *(
        "_pytest.",
        "pluggy.",
        "xdist.",
        "execnet.",
        "__channelexec__.",
        "coverage.",
        "filelock.",
        "threadpoolctl.",
        "numba.",
    ),
    *(f"{__name__.partition('.')[0]}.{layer}." for layer in ("engine", "plugin", "reports", "studies")),
)
_ASKING_THE_SYSTEM = {"folder": ("importlib", "_frozen_importlib"), "unseen": ("platform", "ctypes.util")}
_PER_PROCESS = ("PYTEST_XDIST_", "PYTEST_CURRENT_TEST")
_NOT_DATA = ("/proc/", "/sys/", "/dev/")


class Read(NamedTuple):
    """`signature` tells later whether a file is still the one that was read. A folder's is its listing."""

    scope: object
    kind: Kind
    name: str
    signature: Signature = None


def signature_of(path: str) -> Signature:
    try:
        status = os.stat(path)  # noqa: PTH116  This runs for every file that a test opens.
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def listing_of(path: str) -> Signature:
    try:
        return tuple(sorted(name for name in os.listdir(path) if not name.startswith((".", "__pycache__"))))  # noqa: PTH208
    except OSError:
        return None


class Watch:
    """A context manager. `reads` only grows; each is put down to the scope that was `reading` at the time.

    `blind_to` says what was read before it began, if that may matter.
    """

    def __init__(self, blind_to: str | None = None) -> None:
        self.reads: list[Read] = [Read(EVERYONE, "unseen", blind_to)] if blind_to else []
        self.variables = dict(os.environ)
        self._scope: object = EVERYONE
        self._noted: set[Read] = set()
        self._made: set[str] = set()

    def __enter__(self) -> Self:
        global _is_hooked
        for file in (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())):
            if str(file).endswith((".py", ".so", ".pyd")):  # Not the launcher of pytest.
                self._module(file)
        if not _is_hooked:  # An audit hook cannot be removed.
            sys.addaudithook(_audit)
            _is_hooked = True
        _watches.append(self)
        if type(os.environ) is os._Environ:
            os.environ.__class__ = _WatchedEnviron
        return self

    def __exit__(self, *exception: object) -> None:
        _watches.remove(self)
        environ: Any = os.environ
        if not _watches and type(os.environ) is _WatchedEnviron:
            environ.__class__ = os._Environ

    @contextmanager
    def reading(self, scope: object) -> Iterator[None]:
        outer, self._scope = self._scope, scope
        try:
            yield
        finally:
            self._scope = outer

    def event(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if event == "exec":
            self._module(getattr(arguments[0], "co_filename", None))
        elif event == "import":  # It has a file only for compiled modules.
            self._module(arguments[1])
        elif event in _UNSEEN:
            if (scope := self._scope_of(frame, "unseen")) not in (None, NOBODY):
                self._note(Read(scope, "unseen", _UNSEEN[event]))
        elif not isinstance(arguments[0], int):
            self._path(event, os.fsdecode(arguments[0] or "."), arguments[-1], frame)

    def variable(self, name: str, frame: FrameType) -> None:
        name = name.upper() if os.name == "nt" else name
        if not name.startswith(_PER_PROCESS) and (scope := self._scope_of(frame, "variable")) is not None:
            self._note(Read(scope, "variable", name))

    def _module(self, file: object) -> None:
        """Modules stay loaded, so they are everyone's, whichever test imported them."""
        if isinstance(file, str) and not is_installed(file) and not file.startswith(("<", OWN_FOLDER)):
            path = os.path.realpath(file)
            if not self._was_made_here(path) and (signature := signature_of(path)):
                self._note(Read(EVERYONE, "file", path, signature))

    def _path(self, event: str, given: str, flags: Any, frame: FrameType) -> None:
        if is_installed(given + os.sep) or given.endswith(".pyc") or given.startswith(_NOT_DATA):
            return
        path = os.path.realpath(given)
        if event == "os.mkdir":
            if signature_of(path) is None:
                self._made.add(path)
        elif event == "open" and flags & (os.O_TRUNC | os.O_EXCL):
            self._made.add(path)
        elif not (event == "open" and flags & os.O_WRONLY) and not self._was_made_here(path):
            kind: Kind = "file" if event == "open" else "folder"
            if (scope := self._scope_of(frame, kind)) is not None:
                self._note(Read(scope, kind, path, signature_of(path) if kind == "file" else listing_of(path)))

    def _was_made_here(self, path: str) -> bool:
        """What this process wrote, as in tmp_path, follows from its other inputs."""
        while path not in self._made:
            path, name = os.path.split(path)
            if not name:
                return False
        return True

    def _scope_of(self, frame: FrameType | None, kind: Kind) -> object:
        """Whose read this is, from the code that asked for it and the import that it is part of; None for no input."""
        scope, caller = self._scope, None
        while frame:
            file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
            if caller is None and not is_standard(file):
                caller = f"{module}."
                if caller.startswith(_MACHINERY):
                    return None
                # Libraries ask for HOME, PATH and the like, which differ between machines and rarely matter.
                is_plugin = scope == EVERYONE and module.startswith("pytest_")
                if is_installed(file) and (kind == "variable" or is_plugin):
                    return NOBODY
            elif caller is None and module.startswith(_ASKING_THE_SYSTEM.get(kind, ())):
                return None
            if frame.f_code.co_name == "<module>" and module != "__main__" and module in sys.modules:
                return NOBODY if is_installed(file) else EVERYONE
            frame = frame.f_back
        return scope

    def _note(self, read: Read) -> None:
        if read not in self._noted:
            self._noted.add(read)
            self.reads.append(read)


_watches: list[Watch] = []
_is_hooked = False


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in _EVENTS:
        with suppress(OSError, TypeError, ValueError):  # A bad path is for the call itself to refuse.
            for watch in _watches:
                watch.event(event, arguments, sys._getframe(1))


class _WatchedEnviron(os._Environ):  # type: ignore[type-arg]  # Generic only to the type checker.
    """Python has no audit event for reading a variable."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(name, str):
            for watch in _watches:
                watch.variable(name, sys._getframe(1))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[Any]:
        for watch in _watches:
            watch.variable(ALL_VARIABLES, sys._getframe(1))
        return super().__iter__()
