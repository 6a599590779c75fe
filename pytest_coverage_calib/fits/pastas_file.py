"""Read a .pas file, or give the true reason why it cannot be used."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from packaging.version import Version

from ..values import CalibError
from .pastas_api import Model, quietly

type SeriesOf = Callable[[str, str], Any]

_OLDEST = Version("0.23")
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_EMCEE = ("Emcee", "EmceeSolve")
# Pastas 2 reads these under their new names.
_FORMER_CLASSES = ("NoiseModel", "ArmaModel", "LmfitSolve")


def read(path: Path, size: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return unless_pointer(path, file.read(size))
    except OSError as error:
        raise CalibError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def unless_pointer(source: Path | str, stored: bytes) -> bytes:
    """Return a file's bytes, unless they are what Git LFS leaves in its place."""
    if stored.startswith(b"version https://git-lfs."):
        raise CalibError(
            f"{source} is only a Git LFS pointer: the file itself was not fetched. Run `git lfs pull`; on GitHub "
            "Actions, give actions/checkout `lfs: true`."
        )
    return stored


def emcee_error(source: str) -> CalibError:
    return CalibError(
        f"There is no twin of {source} here, because it uses Emcee. Solve it with least squares; or pass the solved "
        "model itself, since a file has no chain, to synthetic.like(model, burn=...) with the steps to drop."
    )


def load(source: Path | str, stored: bytes, series_of: SeriesOf | None = None) -> Model:
    """Build the model in a file's bytes. `series_of` gives the series that a pastastore keeps apart from its models.

    Not `pastas.io.load`, which trips over a byte-order mark and picks its reader by the exact suffix.
    """
    from pastas.io.base import _load_model
    from pastas.io.pas import pastas_hook

    content = _parse(source, stored)
    written_by = _require_readable_version(source, content)
    _require_no_emcee(source, content)
    if series_of is None:
        _require_series(source, content)
    try:
        with quietly():
            decoded = json.loads(stored, object_hook=pastas_hook)
            # The names come from the plain JSON, because Pastas' hook reads a name such as "1.10" as a number.
            for (library, plain), (_, entry) in zip(_series_entries(content), _series_entries(decoded), strict=True):
                if series_of and "series" not in entry:
                    entry["series"] = series_of(library, str(plain["name"]))
            return _load_model(decoded)
    except CalibError:
        raise
    except Exception as error:
        raise CalibError(_why_not_loaded(source, content, written_by, error)) from None


def free_names(stored: bytes) -> list[str]:
    """The parameters that vary, read without Pastas. Empty for a damaged file, whose cause `load` gives."""
    try:
        return [name for name, row in json.loads(json.loads(stored)["parameters"]).items() if row["vary"]]
    except _DAMAGED:
        return []


def series_names(stored: bytes) -> list[tuple[str, str]]:
    """The library and name of each series. Empty for a damaged file, whose cause `load` gives."""
    try:
        return [(library, str(entry["name"])) for library, entry in _series_entries(json.loads(stored))]
    except _DAMAGED:
        return []


def _series_entries(content: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each place for a series, with the library in which a pastastore keeps it."""
    yield "oseries", content["oseries"]
    for part in content["stressmodels"].values():
        for held in filter(None, map(part.get, ("stress", "prec", "evap", "temp"))):
            for entry in held if isinstance(held, list) else [held]:
                yield "stresses", entry


def _parse(source: Path | str, stored: bytes) -> dict[str, Any]:
    if stored.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise CalibError(f"{source} is compressed. Unpack it, and pass the .pas file.")
    try:
        content = json.loads(stored)
    except RecursionError:
        raise CalibError(f"{source} is nested too deeply to be a Pastas model. Save the model again.") from None
    except ValueError as error:
        raise CalibError(f"{source} is damaged or is not a .pas file ({error}). Save the model again.") from None
    if not isinstance(content, dict) or not isinstance(content.get("oseries"), dict):
        raise CalibError(
            f"{source} is not a Pastas model; it may be one of a pastastore's series files. "
            "Select only files written by Model.to_file(), or pass the store's folder."
        )
    return content


def _require_readable_version(source: Path | str, content: dict[str, Any]) -> Version:
    import pastas

    try:
        written_by = Version(content["file_info"]["pastas_version"])
    except KeyError, TypeError, ValueError:
        raise CalibError(f"{source} does not say which Pastas saved it. Save it again with Model.to_file().") from None
    if written_by > Version(pastas.__version__):
        raise CalibError(
            f"{source} was saved by Pastas {written_by}, which is newer than the installed {pastas.__version__} "
            f"and would be misread. Install Pastas {written_by} or later."
        )
    if written_by < _OLDEST:
        raise CalibError(
            f"{source} was saved by Pastas {written_by}, whose format Pastas {pastas.__version__} no longer reads. "
            f"Load and save it with Pastas {_OLDEST} first."
        )
    return written_by


def _require_series(source: Path | str, content: dict[str, Any]) -> None:
    if "series" not in content["oseries"]:
        raise CalibError(
            f"{source} holds a model without its series, as in a pastastore. "
            "Pass the store's folder to check_models or --calib-models, or store.get_models(name) for one model."
        )


def _require_no_emcee(source: Path | str, content: dict[str, Any]) -> None:
    solver = content.get("solver")
    if isinstance(solver, dict) and solver.get("class") in _EMCEE:
        raise emcee_error(str(source))


def _why_not_loaded(source: Path | str, content: dict[str, Any], written_by: Version, error: Exception) -> str:
    import pastas

    start = f"Pastas {pastas.__version__} cannot load {source}"
    homes = pastas.stressmodels, pastas.rfunc, pastas.recharge, pastas.noisemodels, pastas.transform, pastas.solver
    known = {*_FORMER_CLASSES, *(name for home in homes for name in dir(home))}
    foreign = sorted(set(_classes(content)) - known)
    if foreign or "pastas-plugins" in str(error):
        lacks = f"it uses {', '.join(foreign)}, which this Pastas does not have" if foreign else str(error).rstrip(".")
        return (
            f"{start}: {lacks}. Build a model with parts from pastas-plugins, or with your own, in a fixture, "
            "and pass that to synthetic.like()."
        )
    if isinstance(error, ImportError):
        return f"{start}, because a package that it needs cannot be imported ({error}). Install or mend that package."
    return (
        f"{start}, which Pastas {written_by} saved ({error!r}). Either the file is damaged and must be saved "
        "again, or the installed Pastas, Numba and NumPy do not work together."
    )


def _classes(content: dict[str, Any]) -> Iterator[str]:
    parts = [content.get(key) for key in ("stressmodels", "noisemodel", "transform", "solver")]
    while parts:
        if isinstance(part := parts.pop(), dict):
            parts += [value for key, value in part.items() if key != "metadata"]
            if isinstance(name := part.get("class"), str):
                yield name
