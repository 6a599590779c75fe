"""Open a pastastore in ArcticDB without writing to it."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..fits import pastas_file
from ..values import CalibError
from .digest import digest_of

_LIBRARIES = ("models", "oseries", "stresses")
_DATA = "data.mdb"
# LMDB counts its transactions in the first two pages of the file.
_HEADER_BYTES = 2**16


def is_arctic(folder: Path) -> bool:
    return os.path.lexists(folder / "models" / _DATA)


def open_folder(folder: Path) -> Any:
    """Connect to a copy, since LMDB writes its locks even to read, and may be open only once in a process."""
    files = [file for library in _LIBRARIES if (file := folder / library / _DATA).exists()]
    state = digest_of([(pastas_file.read(file, _HEADER_BYTES), file.stat().st_mtime_ns) for file in files])
    return _copy_of(folder, tuple(files), state)


@lru_cache(maxsize=4)
def _copy_of(folder: Path, files: tuple[Path, ...], state: str) -> Any:
    with _opening(folder):
        kind = _connector_class()
        scratch = Path(tempfile.mkdtemp(prefix="calib-store-"))
        try:
            for file in files:
                (library := scratch / "copy" / file.parent.name).mkdir(parents=True)
                shutil.copyfile(file, library / _DATA)
            connector = kind("copy", f"lmdb://{scratch.as_posix()}", verbose=False, worker_process=True)
        except BaseException:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
    weakref.finalize(connector, shutil.rmtree, scratch, ignore_errors=True)
    return connector


def open_address(file: Path, name: str, uri: str) -> Any:
    """Connect to the database on a server that a .pastastore file names."""
    with _opening(file):
        kind, present = _connector_class(), import_module("arcticdb").Arctic(uri).list_libraries()
        # The connector would create them.
        if lacking := [one for one in kind._default_library_names if f"{name}.{one}" not in present]:
            raise CalibError(
                f"The database that {file} names has no {', '.join(lacking)} of the store {name!r}. Check its address, "
                "or open the store once with this pastastore."
            )
        # As a worker, it rewrites neither the store's links nor that file.
        return kind(name, uri, verbose=False, worker_process=True)


def _connector_class() -> Any:
    import_module("arcticdb")
    return import_module("pastastore").ArcticDBConnector


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except CalibError:
        raise
    except ImportError as error:
        raise CalibError(
            f"{path} is an ArcticDB store, which needs the packages pastastore and arcticdb ({error}). Install them, "
            "or pass a zip written by store.to_zip()."
        ) from None
    except Exception as error:
        raise CalibError(
            f"The ArcticDB store {path} cannot be opened ({error!r}). Pass a zip written by store.to_zip()."
        ) from None
