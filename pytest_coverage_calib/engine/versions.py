"""The versions that reports and baselines name."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata

_MAIN_PACKAGES = ("pastas", "numpy", "scipy", "pandas", "numba", "lmfit", "statsmodels", "pytest-coverage-calib")


@cache
def main_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _MAIN_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
