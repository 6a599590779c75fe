"""Finds the versions that reports and baselines name: those of the packages that this process imports."""

import platform
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

_MAIN_PACKAGES = ("pastas", "numpy", "scipy", "pandas", "numba", "lmfit", "statsmodels")
_OWN = "pytest-coverage-calib"


@cache
def main_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in (*_MAIN_PACKAGES, _OWN):
        if name in other_folders():
            versions[name] = _imported_version(name)
        else:
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(name)
    return versions


@cache
def other_folders() -> dict[str, str]:
    """Find the main packages that come from a checkout or a copy, of which the installed version says nothing."""
    folders = {name: Path(spec.origin).parent for name in _MAIN_PACKAGES if (spec := find_spec(name)) and spec.origin}
    return {
        name: str(path) for name, path in folders.items() if path.parent.name not in ("site-packages", "dist-packages")
    }


def commits_of_installed() -> dict[str, str]:
    """Find the commits of the main packages that pip installed from git, whose versions seldom change."""
    commits = {}
    for name in (*_MAIN_PACKAGES, _OWN):
        with suppress(metadata.PackageNotFoundError):
            if source := getattr(metadata.distribution(name).origin, "vcs_info", None):
                commits[name] = source.commit_id
    return commits


def _imported_version(name: str) -> str:
    try:
        return str(import_module(name).__version__)
    except Exception:  # The checks that need it will say what is wrong.
        return "unknown"
