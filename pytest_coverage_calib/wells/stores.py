"""A pastastore's folder or zip, read one model at a time. Not by pastastore, which writes into what it opens."""

import json
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from ..fits import pastas_file
from ..fits.pastas_api import Model
from ..values import CalibError

# Gives the contents of a file such as "models/well.pas", or None if the store does not have it.
type ReadFile = Callable[[str], bytes | None]


@dataclass(frozen=True)
class Store(ABC):
    """The libraries `models`, `oseries` and `stresses`, with a file for each item. A model only names its series."""

    path: Path

    @abstractmethod
    def members(self) -> list[str]:
        """The models' names, sorted."""

    @abstractmethod
    def _open(self) -> AbstractContextManager[ReadFile]: ...

    def model_file(self, member: str) -> bytes:
        with self._open() as read:
            return self._model_file(read, member)

    def files_of(self, member: str) -> list[bytes | None]:
        """Read the model's file, and those of its series."""
        with self._open() as read:
            stored = self._model_file(read, member)
            return [stored, *(_series_file(read, *place) for place in pastas_file.series_names(stored))]

    def load(self, member: str) -> Model:
        source = f"{member!r} in {self.path}"
        with self._open() as read:
            return pastas_file.load(source, self._model_file(read, member), partial(_series, read, source))

    def _model_file(self, read: ReadFile, member: str) -> bytes:
        if (stored := read(f"models/{member}.pas")) is None:
            raise CalibError(f"The store {self.path} has no model {member!r}. Check the name.")
        return stored


class Folder(Store):
    def members(self) -> list[str]:
        return sorted(file.stem for file in visible(self.path / "models", hidden="._") if _is_item(file.name))

    def _open(self) -> AbstractContextManager[ReadFile]:
        return nullcontext(self._read)

    def _read(self, name: str) -> bytes | None:
        file = self.path / name
        return pastas_file.read(file) if file.is_symlink() or file.exists() else None


@dataclass(frozen=True)
class Zip(Store):
    """A zipped store. `root` precedes the libraries: nothing after `to_zip`, a folder if that was zipped by hand."""

    root: str

    def members(self) -> list[str]:
        start = f"{self.root}models/"
        with _archive(self.path) as archive:
            files = [name.removeprefix(start) for name in _entries(archive) if name.startswith(start)]
        return sorted(file.removesuffix(".pas") for file in files if _is_item(file))

    @contextmanager
    def _open(self) -> Iterator[ReadFile]:
        with _archive(self.path) as archive:
            yield partial(self._read, archive, _entries(archive))

    def _read(self, archive: ZipFile, entries: dict[str, ZipInfo], name: str) -> bytes | None:
        entry = entries.get(self.root + name)
        try:
            return pastas_file.unless_pointer(f"{name} in {self.path}", archive.read(entry)) if entry else None
        except (BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
            raise CalibError(
                f"{name} in {self.path} cannot be unpacked ({error}). Write the zip again with store.to_zip()."
            ) from None


def is_store(folder: Path) -> bool:
    # Path.is_dir raises for a folder that may not be entered, such as lost+found.
    return all(os.path.isdir(folder / library) for library in ("models", "oseries"))  # noqa: PTH112


def visible(folder: Path, hidden: str = ".") -> list[Path]:
    """List a folder, but for the names that start with `hidden`."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith(hidden))
    except OSError as error:
        raise CalibError(f"{folder} cannot be read: {error.strerror}. Check the path.") from None


def zipped_store(path: Path) -> Zip:
    with _archive(path) as archive:
        names = [f"/{name}" for name in _entries(archive) if not name.startswith("__MACOSX/")]
    roots = sorted({name[1 : name.rindex("/oseries/") + 1] for name in names if "/oseries/" in name})
    if not roots:
        raise CalibError(
            f"{path} is not a pastastore: it has no folder oseries. Pass a zip written by store.to_zip(), "
            "or unpack it and pass its .pas files."
        )
    if len(roots) > 1:
        raise CalibError(f"{path} holds several stores ({', '.join(roots)}). Unpack it and pass their folders.")
    return Zip(path, roots[0])


def _archive(path: Path) -> ZipFile:
    try:
        return ZipFile(path)
    except (BadZipFile, OSError) as error:
        pastas_file.read(path, 100)  # It names a plainer cause, if there is one.
        raise CalibError(f"{path} cannot be read as a zip ({error}). Write it again with store.to_zip().") from None


def _entries(archive: ZipFile) -> dict[str, ZipInfo]:
    # Windows PowerShell writes backslashes.
    return {entry.filename.replace("\\", "/"): entry for entry in archive.infolist()}


def _is_item(file: str) -> bool:
    # macOS leaves a "._" file beside each one that it copies to another file system.
    return file.endswith(".pas") and not file.startswith("._")


def _series_file(read: ReadFile, library: str, name: str) -> bytes | None:
    # Before pastastore 1.8, the series in a zip ended in .json.
    stored = read(f"{library}/{name}.pas")
    return read(f"{library}/{name}.json") if stored is None else stored


def _series(read: ReadFile, source: str, library: str, name: str) -> Any:
    import pandas as pd

    needs = f"The model {source} needs the series {name!r}"
    if (stored := _series_file(read, library, name)) is None:
        raise CalibError(f"{needs}, which is missing from the store's {library}. Add it to the store.")
    try:
        # Not `read_json`, which guesses the unit of numbered dates from their size, and so fails before 1971.
        table = json.loads(stored)
        columns = list(table.values()) if isinstance(table, dict) else []
        if len(columns) != 1 or not (isinstance(values := columns[0], dict) and values):
            raise ValueError("it is not one column of values by date")
        if all(time.lstrip("-").isdigit() for time in values):  # Up to pastastore 1.12.
            times = pd.to_datetime(list(map(int, values)), unit="ms")
        else:
            times = pd.to_datetime(list(values), format="ISO8601")
        return pd.Series(list(values.values()), times, float, name).sort_index()
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise CalibError(f"{needs}, which is damaged in the store's {library} ({error}). Add it again.") from None
