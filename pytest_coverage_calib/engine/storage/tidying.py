"""Keeps the journals of checks that were renamed or removed from piling up."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from .journal import journals_in, notes_of_errors, remove

KEPT_DAYS, KEPT_CHECKS, KEPT_BYTES = 30, 5000, 500_000_000


def remove_unused(root: Path, used: Collection[Path], most_checks: int = KEPT_CHECKS) -> None:
    """Remove old journals, and nothing else. Recent ones stay, since the next run may select their checks."""
    others = []
    for folder in root.glob("[0-9a-f]" * 16):
        with suppress(OSError):
            if folder in used:
                os.utime(folder)
            else:
                others.append((folder.stat().st_mtime, folder))
    size, oldest = 0, time.time() - KEPT_DAYS * 86_400
    for count, (last_used, folder) in enumerate(sorted(others, reverse=True)):
        with suppress(OSError):
            journals = journals_in(folder)
            size += sum(path.stat().st_size for path in journals)
            if last_used < oldest or count >= most_checks or size > KEPT_BYTES:
                for path in journals:
                    remove(path)
                for path in notes_of_errors(folder):
                    path.unlink()
                folder.rmdir()
