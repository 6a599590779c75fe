"""Notes what this process reads: modules, files, folders and environment variables.

It starts before any conftest.py in every pytest run, so it imports little and leaves digests to those who need them.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple, Self

from .places import OWN_FOLDER, OWN_PACKAGE, STATELESS, is_installed, is_standard
from .probes import PRESENCE, VARIABLE, probing

Kind = Literal["module", "file", "folder", "presence", "variable", "unseen", "effects", "package", "model", "value"]
Signature = tuple[Any, ...] | None

# A scope is a test, a fixture, the path of a module that is being imported, or one of these: what every check depends
# on, what libraries read for themselves, and what pytest imports.
EVERYONE, LIBRARIES, COLLECTED = "everyone", "libraries", "collected"

_STARTS_PROCESS = "a process was started"
_UNSEEN = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.spawn"), _STARTS_PROCESS),
    **dict.fromkeys(("os.posix_spawn", "os.startfile", "_winapi.CreateProcess"), _STARTS_PROCESS),
    **dict.fromkeys(("socket.connect", "socket.sendto"), "a socket was used"),
    "sqlite3.connect": "a database was opened",
    "ctypes.dlopen": "a compiled library was loaded",
}
_EVENTS = frozenset({"open", "exec", "import", "os.listdir", "os.scandir", "os.mkdir", PRESENCE, VARIABLE, *_UNSEEN})
# These read for their own bookkeeping. Numba copies the whole environment whenever it compiles.
_MACHINERY = (
    *("_pytest.", "pluggy.", "xdist.", "execnet.", "__channelexec__.", "coverage."),
    *("filelock.", "threadpoolctl.", "numba.", "llvmlite."),
    *(f"{OWN_PACKAGE}.{layer}." for layer in ("engine", "plugin", "reports", "studies")),
)
# A stored model is an input by itself, so the folder or zip that it shares with others is none.
_FINDING_MODELS = tuple(f"{OWN_PACKAGE}.wells.{module}" for module in ("sources", "stored", "stores"))
_IMPORTING = ("importlib", "_frozen_importlib")
_ASKING_THE_SYSTEM = {
    "folder": _IMPORTING,
    "source": (*_IMPORTING, "linecache"),
    "presence": (*_IMPORTING, "linecache", "inspect"),
    "unseen": ("platform", "ctypes.util"),
}
_PER_PROCESS = ("PYTEST_XDIST_", "PYTEST_CURRENT_TEST")
_NOT_DATA = ("/proc/", "/sys/", "/dev/")


class Read(NamedTuple):
    """`signature` tells later whether a file is still the one that was read. A folder's is its listing.

    `through` has the files of the functions that led to it, any of which may keep the result for another test.
    `maker` is the scope that wrote the file in this process.
    """

    scope: object
    kind: Kind
    name: str
    signature: Signature = None
    through: frozenset[str] = frozenset()
    maker: object = None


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


def presence_of(path: str) -> Signature:
    return signature_of(path) and (stat.S_IFMT(os.stat(path).st_mode),)  # noqa: PTH116


SIGNATURES = {"folder": listing_of, "presence": presence_of}


class Watch:
    """A context manager. `reads` only grows; each is put down to the scope that was `reading` at the time.

    `modules` has the project's modules, with the code that ran at their import. `blind_to` says what was read before
    it began, if that may matter.
    """

    def __init__(self, blind_to: str | None = None) -> None:
        self.blind_to = blind_to
        self.reads: list[Read] = []
        self.modules: dict[str, CodeType | None] = {}
        self.variables = dict(os.environ)
        self._scope: object = EVERYONE
        self._noted: set[Read] = set()
        self._makers: dict[str, object] = {}

    def __enter__(self) -> Self:
        global _is_hooked
        for file in (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())):
            if str(file).endswith((".py", ".so", ".pyd")):  # Not the launcher of pytest.
                self._module(file, None, None)
        if self.modules and not self.blind_to:
            name = os.path.basename(list(self.modules)[-1])  # noqa: PTH119
            self.blind_to = f"{name} was imported before the plugin began to watch, as with -p or an entry point"
        if not _is_hooked:  # An audit hook cannot be removed.
            sys.addaudithook(_audit)
            _is_hooked = True
        if not _watches:
            _probes.enter_context(probing())
        _watches.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _watches.remove(self)
        if not _watches:
            _probes.close()

    @contextmanager
    def reading(self, scope: object) -> Iterator[None]:
        outer, self._scope = self._scope, scope
        try:
            yield
        finally:
            self._scope = outer

    def event(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        first = arguments[0] if arguments else None
        if event == "exec":
            self._module(getattr(first, "co_filename", None), first, frame)
        elif event == "import":  # It has a file only for compiled modules.
            self._module(arguments[1], None, frame)
        elif event == VARIABLE:
            if isinstance(first, str) and not first.startswith(_PER_PROCESS):
                self._note(self._read_by(frame.f_back, "variable", first.upper() if os.name == "nt" else first))
        elif event in _UNSEEN:
            read = self._read_by(frame, "unseen", _UNSEEN[event])
            self._note(None if read and read.scope == LIBRARIES else read)
        elif event == PRESENCE:
            asked = not isinstance(first, int) and self._read_by(frame.f_back, "presence", os.fsdecode(first or ""))
            if asked and asked.scope != LIBRARIES:
                self._path(asked._replace(kind="file") if arguments[1] else asked)
        elif not isinstance(first, int):
            self._opened(event, os.fsdecode(first or "."), arguments[-1], frame)

    def _module(self, file: object, code: CodeType | None, frame: FrameType | None) -> None:
        if isinstance(file, str) and not is_installed(file) and not file.startswith(("<", OWN_FOLDER)):
            path = os.path.realpath(file)
            if signature := signature_of(path):
                self.modules.setdefault(path, code)
                # What is run as a script cannot be reached by its name.
                script = frozenset({"runpy"} & {frame.f_globals.get("__name__")}) if frame else frozenset()
                self._note(Read(self._importer(frame), "module", path, signature, script, self._maker_of(path)))

    def _importer(self, frame: FrameType | None) -> object:
        """A library that imports a module keeps it for every test."""
        while frame and is_standard(frame.f_code.co_filename):
            frame = frame.f_back
        if frame is None:
            return EVERYONE
        if is_installed(frame.f_code.co_filename) or frame.f_code.co_filename.startswith(OWN_FOLDER):
            if not str(frame.f_globals.get("__name__")).startswith("_pytest."):
                return EVERYONE
            if self._scope == EVERYONE and "importorskip" not in frame.f_code.co_name:
                return COLLECTED
        return _being_imported(frame) or self._scope

    def _opened(self, event: str, given: str, flags: Any, frame: FrameType) -> None:
        if is_installed(given + os.sep) or given.endswith(".pyc") or given.startswith(_NOT_DATA):
            return
        if given.lower() == os.devnull:
            return
        if event == "os.mkdir" or (event == "open" and flags & (os.O_TRUNC | os.O_EXCL)):
            path = os.path.realpath(given)
            if event == "open" or signature_of(path) is None:
                self._makers[path] = _being_imported(frame) or self._scope
        elif not (event == "open" and flags & os.O_WRONLY):
            kind: Kind = "file" if event == "open" else "folder"
            self._path(self._read_by(frame, kind, given))

    def _path(self, read: Read | None) -> None:
        if read and not is_installed(read.name + os.sep):
            path = os.path.realpath(read.name)
            if (maker := self._maker_of(path)) != read.scope:  # What it wrote itself follows from its other inputs.
                signature = SIGNATURES.get(read.kind, signature_of)(path)
                self._note(read._replace(name=path, signature=signature, maker=maker))

    def _maker_of(self, path: str) -> object:
        while path not in self._makers:
            path, name = os.path.split(path)
            if not name:
                return None
        return self._makers[path]

    def _read_by(self, frame: FrameType | None, kind: Kind, name: str) -> Read | None:
        """Whose read this is, from the code that asked for it and the import that it is part of; None for no input."""
        scope, caller, through = self._scope, None, list[str]()
        system = _ASKING_THE_SYSTEM.get("source" if kind == "file" and name.endswith(".py") else kind, ())
        while frame:
            file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
            if caller is None and (is_standard(file) or module.endswith(".storage.probes")):
                if module.startswith(system):
                    return None
            elif caller is None:
                caller = f"{module}."
                if caller.startswith(_MACHINERY):
                    return None
                # Libraries look in many places and ask for many variables, which rarely matter.
                is_incidental = kind in ("variable", "presence") or name == _UNSEEN["ctypes.dlopen"]
                is_plugin = scope == EVERYONE and module.startswith("pytest_") and not file.startswith(OWN_FOLDER)
                if (is_installed(file) or file.startswith(OWN_FOLDER)) and (is_incidental or is_plugin):
                    return Read(LIBRARIES, kind, name)
            if module in _FINDING_MODELS:
                return None
            if _is_import(frame):
                return Read(LIBRARIES if is_installed(file) else os.path.realpath(file), kind, name)
            if module.startswith(("_pytest.python", "_pytest.fixtures")):
                return Read(scope, kind, name, through=frozenset(through[:-1]))  # Without the test or fixture itself.
            if module.partition(".")[0] not in STATELESS:
                through.append(file)
            frame = frame.f_back
        return Read(scope, kind, name, through=frozenset(through))

    def _note(self, read: Read | None) -> None:
        if read and read not in self._noted:
            self._noted.add(read)
            self.reads.append(read)


def _is_import(frame: FrameType) -> bool:
    """The code of `exec` has the same name, but no file."""
    is_module = frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
    return is_module and frame.f_globals.get("__name__") in sys.modules and frame.f_code.co_filename[:1] != "<"


def _being_imported(frame: FrameType | None) -> str | None:
    while frame and not _is_import(frame):
        frame = frame.f_back
    if frame is None:
        return None
    return EVERYONE if is_installed(frame.f_code.co_filename) else os.path.realpath(frame.f_code.co_filename)


_watches: list[Watch] = []
_probes = ExitStack()
_is_hooked = False


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in _EVENTS:
        with suppress(OSError, TypeError, ValueError):  # A bad path is for the call itself to refuse.
            for watch in _watches:
                watch.event(event, arguments, sys._getframe(1))
