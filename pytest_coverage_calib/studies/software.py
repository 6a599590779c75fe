"""Tells whether the code that fits a stored model is still the same, without importing any of it."""

import platform
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from ..wells.digest import digest_of

_NUMERICAL = ("numpy", "scipy", "pandas", "numba", "llvmlite", "lmfit", "pastastore", "pastas-plugins")


def software_digest(*more: object) -> str:
    """Digest our source, that of the Pastas which would be imported, and the versions of the numerical libraries."""
    versions = {"python": platform.python_version()}
    for name in _NUMERICAL:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    pastas = find_spec("pastas")
    folders = [Path(__file__).parents[1], *map(Path, (pastas and pastas.submodule_search_locations) or ())]
    sources = [file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py"))]
    return digest_of(versions, sources, *more)
