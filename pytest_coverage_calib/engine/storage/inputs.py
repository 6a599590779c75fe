"""What one check has read, as digests that another run can compare with its own."""

import os
import stat
import sys
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .entries import Input, Reader
from .environment import edited_library_files, file_digest, text_digest
from .watch import ALL_VARIABLES, EVERYONE, NOBODY, Kind, Read, Signature, Watch, listing_of, signature_of

_UNSTABLE = "changed while it was in use"
_LARGEST_DIGESTED = 2**28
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


class Comparison(NamedTuple):
    """`change` rules stored results out. `doubt` says why not all that they depend on can be compared."""

    change: str | None = None
    doubt: str | None = None


class Inputs:
    """The view of a `Watch` from one check, whose own are the `scopes`. Paths are from `root` where they can be.

    An `isolated` check runs no code of the user's, so no cache can bring it what other tests read.
    """

    def __init__(self, watch: Watch, scopes: Collection[object], root: Path, *, isolated: bool = False) -> None:
        self._watch, self._scopes, self._isolated = watch, scopes, isolated
        self.root = Path(os.path.realpath(root))
        self._found: dict[Input, None] = {}
        self._reads_taken = self._modules_seen = self._told = 0

    def news(self) -> list[Input]:
        """Those that the last call did not give."""
        self._update()
        if self._told == len(self._found):
            return []
        news, self._told = list(self._found)[self._told :], len(self._found)
        return news

    def compare(self, stored: Iterable[Input]) -> Comparison:
        self._update()
        then, now = list(stored), list(self._found)
        known = {one[:2] for one in then}
        in_use: dict[tuple[str, str], set[str]] = {}
        for one in now:
            in_use.setdefault(one[:2], set()).add(one.state)
        unseen = sorted((one for one in then + now if one.kind == "unseen"), key=lambda one: one.reader)
        doubts = [
            one.name + (" by another test, which may have filled a cache" if one.reader == "other" else "")
            for one in unseen
        ]
        for one in then:
            if one.kind != "unseen" and not self._is_as_stored(one, in_use.get(one[:2], set())):
                if one.reader != "other":
                    return Comparison(change=f"{one.title} changed")
                doubts.append(f"{one.title} changed, which a library or another test read")
        for one in now:
            if one.kind != "unseen" and one.reader != "other" and one[:2] not in known:
                if one.reader == "check":
                    return Comparison(change=f"it now reads {one.title} too")
                doubts.append(f"{one.title} was not read then")
        return Comparison(doubt=next(iter(doubts), None))

    def _is_as_stored(self, stored: Input, in_use: set[str]) -> bool:
        path = os.path.normpath(self.root / stored.name)
        if stored.kind == "variable":
            now = self._state("variable", stored.name, None)
        else:
            now = self._state(stored.kind, path, signature_of(path) if stored.kind == "file" else listing_of(path))
        return stored.state != _UNSTABLE and in_use | {now} == {stored.state}

    def _update(self) -> None:
        reads = self._watch.reads[self._reads_taken :]
        self._reads_taken += len(reads)
        for read in reads:
            if read.scope in self._scopes:
                self._add(read, "check")
            elif read.scope == EVERYONE:
                self._add(read, "imports")
            elif read.scope == NOBODY or not self._isolated:
                self._add(read, "other")
        if self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            for path in edited_library_files():
                self._add(Read(EVERYONE, "file", path, signature_of(path)), "check")
            for module in _OPAQUE_MODULES.keys() & sys.modules.keys():
                self._add(Read(EVERYONE, "unseen", _OPAQUE_MODULES[module]), "imports")

    def _add(self, read: Read, reader: Reader) -> None:
        name = read.name
        if read.kind in ("file", "folder") and Path(name).is_relative_to(self.root):
            name = Path(name).relative_to(self.root).as_posix()
        self._found[Input(read.kind, name, self._state(read.kind, read.name, read.signature), reader)] = None

    def _state(self, kind: Kind, name: str, signature: Signature) -> str:
        if kind == "unseen":
            return ""
        if kind != "variable":
            return _state_of_file(name, signature) if kind == "file" else text_digest(repr(signature))
        # As the process began, since what it sets itself follows from its other inputs. A value may be a secret.
        variables = self._watch.variables
        return text_digest(repr(sorted(variables) if name == ALL_VARIABLES else variables.get(name)))


@lru_cache(maxsize=20_000)
def _state_of_file(name: str, signature: Signature) -> str:
    if signature is None:
        return "missing"
    path = Path(name)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return "a folder" if path.is_dir() else _UNSTABLE
        state = file_digest(path) if signature[0] <= _LARGEST_DIGESTED else repr(signature[:2])
    except OSError:
        state = "unreadable"
    return state if signature_of(name) == signature else _UNSTABLE
