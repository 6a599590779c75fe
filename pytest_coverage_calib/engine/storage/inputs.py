"""What one check has read, as digests that another run can compare with its own."""

import os
import stat
import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from . import packages
from .digests import file_digest, text_digest
from .entries import Input, Reader
from .places import is_installed
from .probes import ALL_VARIABLES
from .reach import Origin, Reach, reach_of
from .source import UNSTABLE, acts_on_import, source_of
from .watch import EVERYONE, LIBRARIES, SIGNATURES, Kind, Read, Signature, Watch, signature_of

_LARGEST_DIGESTED = 2**30
# No audit event shows what these read, or that they start a process.
_OPAQUE_MODULES = {
    **dict.fromkeys(
        (
            "multiprocessing.popen_spawn_posix",
            "multiprocessing.popen_forkserver",
            "joblib.externals.loky.backend.fork_exec",
        ),
        "a process was started",
    ),
    **{
        module: f"{module} reads through compiled code"
        for module in (
            *("netCDF4", "h5py", "tables", "rasterio", "fiona", "pyogrio", "osgeo", "polars", "duckdb", "arcticdb"),
            *("pyarrow.parquet", "pyarrow.csv", "pyarrow.feather", "psycopg", "psycopg2", "pyodbc", "oracledb"),
        )
    },
}
# Where things are and what they look like. They differ between machines and checkouts, and libraries ask for them all.
_SURROUNDINGS = frozenset(
    {"PATH", "PWD", "HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP", "XDG_CACHE_HOME", "VIRTUAL_ENV"}
    | {"XDG_CONFIG_HOME", "MPLCONFIGDIR", "TERM", "COLUMNS", "LINES", "DISPLAY", "USER", ALL_VARIABLES}
)

_ROUNDABOUT = {"effects": "changed, which acts when it is imported", "value": "may have changed"}

View = tuple[Origin, Path, str | None]


class Comparison(NamedTuple):
    """`change` rules stored results out. `doubt` says why not all that they depend on can be compared."""

    change: str | None = None
    doubt: str | None = None


class Inputs:
    """The view of a `Watch` from one check. Paths are from `root` where they can be.

    `model` is the digest of a stored model. Its check runs no code of the user's, so no cache can bring it what other
    tests read.
    """

    def __init__(self, watch: Watch, origin: Origin, root: Path, model: str | None = None) -> None:
        self._watch, self.origin, self.model = watch, origin, model
        self.root = Path(os.path.realpath(root))
        self._found: dict[Input, None] = {}
        self._reach = Reach()
        self._carried: dict[str, str] = {}
        self._reads_taken = self._modules_seen = self._told = 0
        if model:
            self._found[Input("model", "the model", model, "check")] = None
        if watch.blind_to:
            self.doubt(watch.blind_to)

    @property
    def view(self) -> View:
        """The same view, for another process's watch."""
        return self.origin, self.root, self.model

    def doubt(self, why: str) -> None:
        self._add(Read(EVERYONE, "unseen", why), "imports")

    def carry(self, name: str, digest: str) -> None:
        """A value that goes to the workers. Another digest may be of an equal value, so that is only a doubt."""
        self._carried[name] = digest
        self._found[Input("value", name, digest, "other")] = None

    def all(self) -> list[Input]:
        self._update()
        return list(self._found)

    def news(self) -> list[Input]:
        """Those that the last call did not give."""
        self._update()
        if self._told == len(self._found):
            return []
        news, self._told = list(self._found)[self._told :], len(self._found)
        return news

    def compare(self, stored: Iterable[Input]) -> Comparison:
        then, now = list(stored), self.all()
        states_then, states_now = _states(then), _states(now)
        own = {one[:2] for one in then + now if one.reader in ("check", "imports")}
        doubts = [
            one.name + (" by another test, which may have filled a cache" if one.reader == "other" else "")
            for one in sorted((one for one in then + now if one.kind == "unseen"), key=lambda one: one.reader)
        ]
        for one in sorted(then, key=lambda one: (one.kind == "package", one.reader != "check")):
            if one.kind == "unseen" or (one.reader == "idle" and one[:2] not in own):
                continue
            state = self._state_now(one)
            if one[:2] in own:
                if state == UNSTABLE or {state, *states_now.get(one[:2], ())} != {one.state}:
                    versions = f" from {one.state} to {state}" if one.kind == "package" else ""
                    return Comparison(change=f"{one.title} changed{versions}")
            elif state == UNSTABLE or state not in states_then[one[:2]]:
                doubts.append(
                    f"{one.title} {_ROUNDABOUT.get(one.kind, 'changed, which a library or another test read')}"
                )
                self._found[one._replace(state=state)] = None  # Once it has proved harmless, it stays so.
        for one in now:
            if one.kind == "unseen" or one[:2] in states_then:
                continue
            if one.kind == "package" and (one.reader == "check" or self.model):  # Pastas may use it if it is there.
                return Comparison(change=f"{one.title} was installed")
            if one.reader == "check":
                return Comparison(change=f"it now reads {one.title} too")
            if one.kind == "effects":
                doubts.append(f"{one.title} is new, and acts when it is imported")
            elif one.reader == "imports":
                doubts.append(f"{one.title} was not in use when the runs were stored")
        return Comparison(doubt=next(iter(doubts), None))

    def _state_now(self, stored: Input) -> str:
        if stored.kind in ("model", "value"):
            return self._carried.get(stored.name, self.model or "")
        if stored.kind in ("variable", "package"):
            return self._state(stored.kind, stored.name, None)
        path = os.path.normpath(self.root / stored.name)
        return self._state(stored.kind, path, SIGNATURES.get(stored.kind, signature_of)(path))

    def _update(self) -> None:
        reads = self._watch.reads[self._reads_taken :]
        self._reads_taken += len(reads)
        if any(read.kind == "module" for read in reads):  # What was another's may now be within reach.
            reads = self._watch.reads[: self._reads_taken]
            self._reach = reach_of(self.origin, [read for read in reads if read.kind == "module"])
            if self._reach.hears_from_controller:
                self.doubt("pytest_configure_node passes values from another process")
        for read in reads:
            if reader := self._reader_of(read):
                self._add(read._replace(kind="effects") if (read.kind, reader) == ("module", "other") else read, reader)
        if self._modules_seen != len(sys.modules):
            self._modules_seen, in_use = len(sys.modules), packages.in_use()
            for name in packages.installed():
                self._add(Read(EVERYONE, "package", name), "check" if name in in_use.packages else "idle")
            for path in in_use.edited_files:
                self._add(Read(EVERYONE, "file", path, signature_of(path)), "check")
            for module in () if self.model else _OPAQUE_MODULES.keys() & sys.modules.keys():
                self.doubt(_OPAQUE_MODULES[module])

    def _is_own(self, scope: object) -> bool:
        return scope in self.origin.scopes or scope in self._reach.modules

    def _reader_of(self, read: Read) -> Reader | None:
        """None for what cannot reach this check."""
        if self._is_own(read.maker) or read.maker == EVERYONE:
            return None
        if self._is_own(read.scope) or (read.kind == "module" and read.name in self.origin.modules):
            return "check"
        if read.kind == "module":
            if read.name in self._reach.modules:
                return "imports"
            return "other" if read.maker is None and acts_on_import(self._watch.modules[read.name]) else None
        if read.scope == EVERYONE:
            return "imports"
        if read.scope == LIBRARIES:
            return None if read.kind == "variable" and read.name in _SURROUNDINGS else "other"
        if isinstance(read.scope, str):  # At the import of a module that is out of reach.
            return "other" if acts_on_import(self._watch.modules.get(read.scope)) else None
        shared = any(is_installed(file) or _real(file) in self._reach.modules for file in read.through)
        return "other" if (shared or self._reach.may_cache) and not self.model else None

    def _add(self, read: Read, reader: Reader) -> None:
        name, start = read.name, os.path.join(self.root, "")  # noqa: PTH118  This runs for every read and check.
        if f"{name}{os.sep}".startswith(start):
            name = name[len(start) :].replace(os.sep, "/") or "."
        self._found[Input(read.kind, name, self._state(read.kind, read.name, read.signature), reader)] = None

    def _state(self, kind: Kind, name: str, signature: Signature) -> str:
        match kind:
            case "module":
                return self.origin.source(name, signature).digest
            case "effects":
                return source_of(name, signature, self.origin.call, "").digest
            case "file":
                return _state_of_file(name, signature)
            case "package":
                return package.version if (package := packages.installed().get(name)) else "none"
            case "variable":
                # As the process began, since what it sets itself follows from its other inputs.
                variables = self._watch.variables
                return text_digest(repr(sorted(variables) if name == ALL_VARIABLES else variables.get(name)))
        return "" if kind == "unseen" else text_digest(repr(signature))


_real = lru_cache(maxsize=20_000)(os.path.realpath)


def _states(inputs: list[Input]) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for one in inputs:
        found.setdefault(one[:2], set()).add(one.state)
    return found


@lru_cache(maxsize=20_000)
def _state_of_file(name: str, signature: Signature) -> str:
    if signature is None:
        return "missing"
    path = Path(name)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return "a folder" if path.is_dir() else UNSTABLE
        state = file_digest(path) if signature[0] <= _LARGEST_DIGESTED else repr(signature[:2])
    except OSError:
        state = "unreadable"
    return state if signature_of(name) == signature else UNSTABLE
