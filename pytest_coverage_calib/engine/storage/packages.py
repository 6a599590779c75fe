"""What results depend on besides what a check reads: the installed packages, and the project's source."""

import hashlib
import math
import os
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

OWN_FOLDER = f"{Path(__file__).parents[2]}{os.sep}"
_SITE_PACKAGES, _DIST_PACKAGES = f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}"
_NOT_SOURCE = {"__pycache__", "node_modules", "site-packages"}
_INSTALLING_SECONDS = 5


@cache
def _metadata_folders() -> dict[str, Path]:
    """Their names hold the versions; reading each one's metadata is a hundred times slower."""
    folders = (folder for entry in reversed(sys.path) for folder in Path(entry).glob("*.dist-info"))
    return {folder.stem.partition("-")[0]: folder for folder in folders}


@cache
def all_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name, folder in _metadata_folders().items():
        versions[name] = folder.stem.partition("-")[2]
        # Installed from a folder or from git, other code can have the same number.
        if (folder / "direct_url.json").exists() and (folder / "RECORD").exists():
            listed = [line for line in (folder / "RECORD").read_bytes().splitlines() if b".dist-info/" not in line]
            code = [
                line
                for line in listed
                if b",sha" in line and not line.startswith((b"..", b"__editable__", b"_editable"))
            ]
            versions[name] += f" ({text_digest(repr(sorted(code)))[:8]})"
    if not is_installed(OWN_FOLDER):
        versions["the plugin's source"] = text_digest(repr(sorted(source_digests(Path(OWN_FOLDER)).items())))[:8]
    return versions


def is_standard(file: str) -> bool:
    return file.startswith((_standard_library(), "<frozen ")) and not _is_in_package(file)


def is_installed(file: str) -> bool:
    """On text, since it is asked of every imported module."""
    return _is_in_package(file) or file.startswith(_standard_library())


def _is_in_package(file: str) -> bool:
    return _SITE_PACKAGES in file or _DIST_PACKAGES in file


@cache
def _standard_library() -> str:
    return os.path.dirname(os.__file__) + os.sep  # noqa: PTH120  Not sysconfig, which imports and reads on first use.


def edited_library_files() -> list[str]:
    """Imported modules of installed packages that were written after their package was."""
    files = ((name, getattr(module, "__dict__", {}).get("__file__")) for name, module in list(sys.modules.items()))
    return [file for name, file in files if isinstance(file, str) and _was_edited(name.partition(".")[0], file)]


@cache
def _was_edited(package: str, file: str) -> bool:
    try:
        return _is_in_package(file) and Path(file).stat().st_mtime > _installed_at(package) + _INSTALLING_SECONDS
    except OSError:
        return False


@cache
def _installed_at(package: str) -> float:
    folder = _metadata_folders().get(package)
    return folder.stat().st_mtime if folder else math.inf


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
            with suppress(OSError):
                digests[path.relative_to(root).as_posix()] = file_digest(path)
    return digests


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
