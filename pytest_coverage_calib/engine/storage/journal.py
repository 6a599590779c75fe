"""Results on disk as they arrive, so that a killed run can go on. docs/formats.md describes the file."""

import hashlib
import json
import os
import struct
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .entries import Key, Span

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 3
_KIND = "pytest-coverage-calib journal"
_RECORD = struct.Struct("<QQI")
_CHECKSUM = struct.Struct("<I")
_SYNC_SECONDS = 2.0
_UNFINISHED_KEPT = 3
_OPEN, _DONE = ".journal", ".done"
_INPUTS = Span(0, 0)


def folder_of(root: Path, check: str) -> Path:
    return root / hashlib.sha256(check.encode(errors="backslashreplace")).hexdigest()[:16]


def journals_in(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted((path for path in folder.glob("*") if path.suffix in (_OPEN, _DONE)), reverse=True)


def notes_of_errors(folder: Path) -> list[Path]:
    """Find the empty files that name the replicates which raised, since the check last came to a verdict."""
    return list(folder.glob("raised-[0-9]*"))


def _lock(path: Path) -> BaseFileLock:
    from filelock import FileLock  # Slow to import, and a run without checks never gets here.

    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)


def remove(path: Path) -> None:
    """Unless another run has it open."""
    with suppress(TimeoutError):
        with _lock(path):
            path.unlink()
        path.with_suffix(".lock").unlink(missing_ok=True)


def why_not(path: Path, key: Key) -> str | None:
    """Why this journal's results must not be mixed with those of `key`."""
    try:
        with path.open("rb") as file:
            header = json.loads(file.readline())
        if header["kind"] != _KIND or header["format"] > FORMAT:
            return f"the journal has format {header['format']}, which is newer than this version reads"
        stored = header["key"]["settings"]
        for name in sorted(key.keys() & stored.keys()):
            if stored[name] != key[name]:
                return f"{name} changed from {stored[name]} to {key[name]}"
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return "the journal's header cannot be read"
    return None


class Journal:
    """One check's file, locked while it is open so that another run in the same folder leaves it alone.

    Raises TimeoutError if it is in use. `inputs` is a digest of all that its runs depend on, if that is known.
    """

    def __init__(self, path: Path, header: dict[str, Any] | None = None) -> None:
        self.path = path
        self.records: list[tuple[Span, Callable[[], bytes]]] = []
        self.inputs, self._is_empty = b"", header is not None
        self._lock = _lock(path)
        self._lock.acquire()
        self._synced = time.monotonic()
        try:
            self._file = path.open("r+b" if header is None else "x+b", buffering=0)
        except OSError:
            self._lock.release()
            raise
        try:
            if header is None:
                with path.open("rb") as file:
                    self._file.truncate(self._scan(file))
            else:
                self._write(json.dumps(header).encode() + b"\n")
        except OSError:
            self.close()
            raise

    @classmethod
    def create(cls, folder: Path, check: str, key: Key) -> Journal:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{time.time_ns()}-{os.urandom(4).hex()}{_OPEN}"
        return cls(path, {"kind": _KIND, "format": FORMAT, "check": check, "key": {"settings": key}})

    def append(self, span: Span, payload: bytes) -> None:
        self._is_empty &= span == _INPUTS
        record = _RECORD.pack(*span, len(payload)) + payload
        self._write(record + _CHECKSUM.pack(zlib.crc32(record)))
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def has_inputs(self, digest: str | None) -> bool:
        return digest is not None and self.inputs == json.dumps(digest).encode()

    def note_inputs(self, digest: str | None) -> None:
        """Record the inputs of all its runs; None says that they are no longer known."""
        if (inputs := json.dumps(digest).encode()) != (self.inputs or b"null"):
            self.append(_INPUTS, inputs)
            self.inputs = inputs

    def close(self, *, finished: bool = False) -> None:
        """A finished journal replaces earlier finished ones. A few unfinished ones stay, to be resumed."""
        self._file.close()
        with suppress(OSError):
            if self._is_empty:  # Or a few runs with a typing error would push a long journal out.
                self.path.unlink()
            elif finished:
                self.path = self.path.replace(self.path.with_suffix(_DONE))
            others = [path for path in journals_in(self.path.parent) if path != self.path]
            unfinished = [path for path in others if path.suffix == _OPEN]
            for path in unfinished[_UNFINISHED_KEPT:] + [path for path in others if finished and path.suffix == _DONE]:
                remove(path)
        self._lock.release()
        if self._is_empty:
            with suppress(OSError):
                self.path.with_suffix(".lock").unlink()

    def _write(self, data: bytes) -> None:
        self._file.seek(0, os.SEEK_END)
        rest = memoryview(data)
        while rest:  # A disk that fills up takes a part, and raises only at the next write.
            rest = rest[self._file.write(rest) :]

    def _scan(self, file: BinaryIO) -> int:
        """Index the whole records, and return where the last one ends."""
        end, size = len(file.readline()), self.path.stat().st_size
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            start, stop, length = _RECORD.unpack(head)
            offset = file.tell()
            if start > stop or not length or offset + length + _CHECKSUM.size > size:
                break
            payload = file.read(length)
            if zlib.crc32(payload, zlib.crc32(head)) != _CHECKSUM.unpack(file.read(_CHECKSUM.size))[0]:
                self.inputs = b""  # The record may have said that they changed.
                continue
            if (start, stop) == _INPUTS:
                self.inputs = payload
            else:
                self.records.append((Span(start, stop), partial(self._read, offset, length)))
            end = file.tell()
        return end

    def _read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(length)
