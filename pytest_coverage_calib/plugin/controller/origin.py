"""Finds the time and the commits that a JSON report names."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path

from ...engine.result import Origin
from ...engine.versions import commits_of_installed, other_folders

_DIRTY = "-dirty"


def origin_of(root: Path) -> Origin:
    own = _describe(root)
    checkouts = {name: commit for name, folder in other_folders().items() if (commit := _describe(Path(folder)))}
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    return Origin(time, own.removesuffix(_DIRTY) or None, own.endswith(_DIRTY), commits_of_installed() | checkouts)


def _describe(folder: Path) -> str:
    """Give the commit of the checkout that holds a folder, or nothing if there is no checkout or no git."""
    command = ["git", "describe", "--always", "--no-abbrev", "--exclude=*", f"--dirty={_DIRTY}"]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=30).stdout.strip()
    except OSError, subprocess.TimeoutExpired:
        return ""
