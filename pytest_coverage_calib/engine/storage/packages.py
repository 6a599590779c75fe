"""The installed packages: their versions, which of them are in use, and files of theirs that were edited."""

import math
import os
import platform
import re
import sys
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from .digests import file_digest, text_digest
from .places import OWN_FOLDER, is_in_package, is_installed

_INSTALLING_SECONDS = 5
_IMPORTABLE = re.compile(rb"^(\w+)(?:/[^,\n]*)?(?:\.[\w-]+)?\.(?:py|so|pyd),", re.MULTILINE)
_REQUIRED = re.compile(rb"^Requires-Dist: *([\w.-]+)", re.MULTILINE)


class Package(NamedTuple):
    version: str
    modules: frozenset[str]


class InUse(NamedTuple):
    packages: frozenset[str]
    edited_files: list[str]


@cache
def foundation() -> dict[str, str]:
    """What every result depends on."""
    versions = {"python": platform.python_version()}
    if not is_installed(OWN_FOLDER):
        files = sorted(path for path in Path(OWN_FOLDER).rglob("*") if path.suffix in (".py", ".csv"))
        versions["the plugin's source"] = text_digest(repr(list(map(file_digest, files))))[:8]
    return versions


@cache
def _metadata_folders() -> dict[str, Path]:
    """Their names hold the versions; parsing each one's metadata is a hundred times slower."""
    folders = (folder for entry in reversed(sys.path) for folder in Path(entry).glob("*.*-info"))
    return {folder.stem.partition("-")[0].lower(): folder for folder in folders if "-" in folder.stem}


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


@cache
def installed() -> dict[str, Package]:
    packages = {}
    for name, folder in _metadata_folders().items():
        version, record = folder.stem.partition("-")[2], _contents(folder / "RECORD")
        # Installed from a folder or from git, other code can have the same number.
        if (folder / "direct_url.json").exists():
            listed = [line for line in record.splitlines() if b",sha" in line and b".dist-info/" not in line]
            code = [line for line in listed if not line.startswith((b"..", b"__editable__", b"_editable"))]
            version += f" ({text_digest(repr(sorted(code)))[:8]})"
        modules = {module.decode() for module in set(_IMPORTABLE.findall(record)) if b"_editable" not in module}
        packages[name] = Package(version, frozenset(modules))
    return packages


@cache
def required_names() -> frozenset[str]:
    """The packages that others may import."""
    found = (_REQUIRED.findall(_contents(folder / "METADATA")) for folder in _metadata_folders().values())
    return frozenset(name.decode().lower().replace("-", "_") for names in found for name in names)


def in_use() -> InUse:
    return _in_use(len(sys.modules))


@lru_cache(maxsize=1)
def _in_use(_modules: int) -> InUse:
    """A package without modules of its own, such as a BLAS, may be in use unseen."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return InUse(
        frozenset(name for name, one in installed().items() if not one.modules or one.modules & files.keys()),
        [file for file in files.values() if isinstance(file, str) and _was_edited(file)],
    )


@cache
def _was_edited(file: str) -> bool:
    """Written after its package was."""
    module = re.split(r"\W", file.rpartition(f"-packages{os.sep}")[2], maxsplit=1)[0]
    try:
        return is_in_package(file) and Path(file).stat().st_mtime > _installed_at(module) + _INSTALLING_SECONDS
    except OSError:
        return False


@cache
def _installed_at(module: str) -> float:
    """A module that no package claims was put there by hand."""
    if "_editable" in module:  # It only points to the project.
        return math.inf
    owners = [name for name, one in installed().items() if module in one.modules or module.lower() == name]
    return max((_metadata_folders()[name].stat().st_mtime for name in owners), default=-math.inf)
