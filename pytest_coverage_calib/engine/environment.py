"""What results depend on besides the settings: package versions and the project's source."""

import hashlib
import os
import platform
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

_MAIN_PACKAGES = ("pastas", "numpy", "scipy", "pandas", "numba", "lmfit", "statsmodels", "pytest-coverage-calib")
_SITE_PACKAGES, _DIST_PACKAGES = f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}"
_NOT_SOURCE = {"__pycache__", "node_modules", "site-packages"}


@cache
def main_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _MAIN_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def all_versions() -> dict[str, str]:
    """From the names of the metadata folders, since reading each one's metadata is a hundred times slower."""
    folders = (folder.stem for entry in reversed(sys.path) for folder in Path(entry).glob("*.dist-info"))
    return {"python": platform.python_version()} | dict(stem.partition("-")[::2] for stem in folders)


def is_installed(file: str) -> bool:
    """On text, since it is asked of every imported module."""
    return _SITE_PACKAGES in file or _DIST_PACKAGES in file or file.startswith(_standard_library())


@cache
def _standard_library() -> str:
    return sysconfig.get_path("stdlib") + os.sep


@cache
def source_digests(root: Path) -> dict[str, str]:
    """Every Python file under the root, but for hidden folders and environments."""
    digests = {}
    for folder, subfolders, files in os.walk(root):
        if "pyvenv.cfg" in files or "conda-meta" in subfolders:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name not in _NOT_SOURCE]
        for path in (Path(folder, name) for name in files if name.endswith(".py")):
            digests[path.relative_to(root).as_posix()] = _digest(str(path))
    return digests


def imported_digests() -> dict[str, str]:
    """Imported modules that have no version to go by, such as those of an editable install."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {name: _digest(file) for name, file in files.items() if isinstance(file, str) and not is_installed(file)}


@cache
def _digest(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
    except OSError:
        return "unreadable"
