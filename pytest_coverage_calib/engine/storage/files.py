"""Naming a file safely, and writing it so that it is either the old one or the new one."""

import hashlib
import os
import re
from pathlib import Path


def safe_name(shown: str, name: str) -> str:
    """Name a file. The digest keeps names distinct that differ only in case or in unsafe letters."""
    readable = re.sub(r"[^a-z0-9_]+", "-", shown.lower())[:60].strip("-")
    return f"{readable or 'check'}-{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:10]}"


def relative(path: Path, start: Path) -> str:
    is_same_drive = os.path.normcase(path.anchor) == os.path.normcase(start.anchor)
    return Path(os.path.relpath(path, start) if is_same_drive else path).as_posix()


def write_report(path: Path, text: str) -> None:
    """Write where the user asked, through a link too. A device such as /dev/stdout cannot be replaced."""
    if path.exists() and not path.is_file():
        path.write_bytes(text.encode())
    else:
        write_atomically(path.resolve(), text.encode())


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
