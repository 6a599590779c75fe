"""Reads JSON reports of any release: only the fields that a history needs, since a year of them is a gigabyte."""

import codecs
import glob
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ..reports.data import FORMAT
from ..values import CalibError

type Source = str | os.PathLike[str]

_Count = Annotated[int, Meta(ge=0, le=10**12)]
_Share = Annotated[float, Meta(ge=0, le=1)]


class Measure(Struct, frozen=True, gc=False):
    value: float | None = None
    mc_error: float | None = None


class Measures(Struct, frozen=True, gc=False):
    bias: Measure = Measure()
    empirical_se: Measure = Measure()
    model_se: Measure = Measure()


class Counts(Struct, frozen=True, gc=False):
    failed: _Count = 0
    absent: _Count = 0


class Row(Struct, gc=False):
    name: str
    kind: str = "parameter"
    nuisance: bool = False
    verdict: str = ""
    level: _Share | None = None
    coverage: _Share | None = None
    allowed: tuple[float, float] | None = None
    bias: float | None = None
    half_width: float | None = None
    half_width_interval: tuple[float | None, ...] = ()
    measures: Measures = Measures()
    counts: Counts = Counts()


class Check(Struct, gc=False):
    id: str
    verdict: str
    mode: str
    runs: _Count
    seed: int
    target: _Share | None
    parameters: list[Row]
    cap: int = 0
    reads_index: bool = False
    error: str | None = None
    failed_fits: dict[str, _Count] = {}


class Report(Struct, gc=False):
    format: int
    checks: list[Check]
    versions: dict[str, str] = {}
    not_run: dict[str, str] = {}
    time: Annotated[datetime, Meta(tz=True)] | None = None
    commit: str | None = None
    uncommitted_changes: bool = False
    package_commits: dict[str, str] = {}
    path: str = ""


class _Versioned(Struct):
    format: int


def read_reports(sources: Source | Iterable[Source]) -> tuple[list[Report], dict[str, str]]:
    """Give the reports, oldest first, and why each other file was skipped.

    Those without a time are of earlier releases, so they come first, in the order of their paths.
    """
    reports, skipped, decoder = [], {}, msgspec.json.Decoder(Report)
    given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    for path in _paths(given):
        try:
            reports.append(_read(path, decoder))
        except CalibError as mistake:
            skipped[str(path)] = str(mistake)
    if not reports:
        causes = "".join(f" {path}: {why}." for path, why in list(skipped.items())[:5])
        raise CalibError(f"There is no report to read.{causes} Write them with pytest --calib-json=PATH.")
    return sorted(reports, key=lambda report: report.time or datetime.min.replace(tzinfo=UTC)), skipped


def _paths(sources: list[Source]) -> list[Path]:
    found = {}
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise CalibError(f"{source!r:.60} is no path. Give JSON reports as a glob, a folder or a list of paths.")
        path = Path(source).expanduser()
        matches = [path] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        for match in matches or [path]:
            for file in match.rglob("*.json") if match.is_dir() else [match]:
                found[file.resolve()] = file
    return sorted(found.values(), key=_with_numbers_in_order)


def _with_numbers_in_order(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path.as_posix()))]


def _read(path: Path, decoder: msgspec.json.Decoder[Report]) -> Report:
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise CalibError("nothing has that name" if not path.exists() else f"{error.strerror}") from None
    if not content or content.isspace():
        raise CalibError("it is empty, as it is after a run that was killed")
    try:
        report = decoder.decode(content)
    except (ValueError, RecursionError) as error:
        _refuse_newer(content)
        is_json = isinstance(error, msgspec.ValidationError)
        raise CalibError(
            f"it is no report of this plugin ({error})" if is_json else "it is cut short, or is no JSON"
        ) from None
    if report.format != FORMAT:
        _refuse_newer(content)
    report.path = str(path)
    return report


def _refuse_newer(content: bytes) -> None:
    try:
        version = msgspec.json.decode(content, type=_Versioned).format
    except ValueError, RecursionError:
        return
    if version > FORMAT:
        raise CalibError(f"it has format {version}, for which pytest-coverage-calib must be upgraded")
