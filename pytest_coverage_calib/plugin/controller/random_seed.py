"""A random seed is kept until its run has finished, so that --calib-resume goes on with the same one."""

import hashlib
import secrets
from pathlib import Path

import pytest


class SeedNote:
    """An empty file in the journal folder, named for the tests that were selected and the seed."""

    def __init__(self, config: pytest.Config, folder: Path) -> None:
        selection = repr((config.args, config.option.keyword, config.option.markexpr, config.option.calib_models))
        self._folder, self._prefix = (folder, f"seed-{hashlib.sha256(ascii(selection).encode()).hexdigest()[:12]}-")

    def unfinished(self) -> int | None:
        notes = sorted(self._folder.glob(f"{self._prefix}[0-9]*"), key=lambda path: path.stat().st_mtime_ns)
        return int(notes[-1].name.removeprefix(self._prefix)) if notes else None

    def keep(self, seed: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{self._prefix}{seed}").touch()

    def forget(self, seed: int) -> None:
        (self._folder / f"{self._prefix}{seed}").unlink(missing_ok=True)


def new_seed() -> int:
    return secrets.randbelow(2**31)
