"""Naming a file safely, and writing it so that it is either the old one or the new one."""

import hashlib
import os
import re
from pathlib import Path


def safe_name(shown: str, name: str) -> str:
    """The digest keeps names distinct that differ only in case or in unsafe letters."""
    readable = re.sub(r"[^a-z0-9_]+", "-", shown.lower())[:60].strip("-")
    return f"{readable or 'check'}-{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:10]}"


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
