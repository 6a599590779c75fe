"""A baseline as text. docs/formats.md describes it."""

import json
import math
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...stats.paired import Fits, spread
from ...values import AS_FLAGS, CalibError, Spelling
from ..column import Column
from ..judging.baseline import Baseline
from ..judging.comparison import stored_figures

FORMAT = 1
_DIGITS = 5
_COLUMN_KEYS = ("name", "short_name", "fit", "is_band", "nuisance")
_OF_VIEWS = ("level", "of")
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7}|\|{7})( |\r?$)", re.MULTILINE)


def dumps(baseline: Baseline) -> bytes:
    header = [
        ("format", FORMAT),
        ("check", baseline.check),
        ("seed", baseline.seed),
        ("level", baseline.level),
        ("runs", baseline.runs),
        ("versions", baseline.versions),
        *[
            ("column", dict(zip(_COLUMN_KEYS + _OF_VIEWS * column.is_view, column, strict=False)))
            for column in baseline.columns
        ],
        *[("sample", sample) for sample in baseline.samples],
    ]
    columns = [baseline.fits.take((slice(None), position)) for position in range(len(baseline.columns))]
    lines = [f"{key}: {json.dumps(value)}" for key, value in header]
    lines += ["# One row for each replicate; for each column: estimate - truth, interval width, covered."]
    lines += map("  ".join, zip(*map(_cells, columns), strict=True))
    lines += [f"end: {_checksum(_content(lines))}", ""]
    return "\n".join(_summary(baseline) + lines).encode()


def _summary(baseline: Baseline) -> list[str]:
    names = [json.dumps(column.name)[1:-1] for column in baseline.columns]
    room = max(map(len, ["parameter", *names]))
    lines = [
        "# A baseline of pytest-coverage-calib. Commit it; change it only with --calib-save.",
        f"# {baseline.runs} runs of {100 * baseline.level:g}% intervals.",
        "#",
        f"# {'parameter':<{room}}  coverage  bias/sd  median width  failed fits",
    ]
    for name, one in zip(names, stored_figures(baseline).values(), strict=True):
        figures = f"{'no truth':<17}" if math.isnan(one.coverage) else f"{one.coverage:8.1%}  {one.bias:+7.2f}"
        lines.append(f"# {name:<{room}}  {figures}  {one.width:12.4g}  {one.failed:11}")
    return [*lines, "#"]


def _cells(fits: Fits) -> list[str]:
    # Errors far from zero need more digits, to still show a move of a small part of their spread.
    sd = spread(fits)
    offset = float(np.nanmedian(np.abs(fits.error))) / sd if sd > 0 else 1.0
    digits = _DIGITS + math.floor(math.log10(max(offset, 1)))
    rows = zip(fits.error.tolist(), fits.width.tolist(), fits.covered.tolist(), strict=True)
    return [f"{error:.{digits}g} {width:.{_DIGITS}g} {covered:.4g}" for error, width, covered in rows]


def _content(lines: list[str]) -> list[str]:
    return [line for line in map(str.strip, lines) if line and not line.startswith("#")]


def _checksum(content: list[str]) -> str:
    return f"{zlib.crc32(' '.join(' '.join(content).split()).encode()):08x}"


def check_of(path: Path) -> str:
    """Read the name of a baseline's check, without its rows. It is empty if the file does not say."""
    with suppress(OSError, ValueError), path.open(encoding="utf-8-sig") as lines:
        return next((str(json.loads(line.partition(":")[2])) for line in lines if line.startswith("check:")), "")
    return ""


def loads(stored: bytes | None, name: str, spelling: Spelling = AS_FLAGS) -> Baseline:
    if stored is None:
        raise CalibError(
            f"There is no baseline {name}. Write it with {spelling.save} on code that you trust, and commit it."
        )
    text = stored.decode("utf-8-sig", errors="replace")
    if _CONFLICT.search(text):
        raise CalibError(
            f"The baseline {name} has merge-conflict markers. Two runs cannot be merged: take one side whole, "
            f"or write a new one with {spelling.save}."
        )
    remedy = f"Restore it from version control, or write a new one with {spelling.save}."
    content = _content(text.splitlines())
    version = re.fullmatch(r"format:\s*(\d+)", content[0]) if content else None
    if version and int(version[1]) > FORMAT:
        raise CalibError(
            f"The baseline {name} has format {version[1]}, which is newer than this version reads ({FORMAT}). "
            "Upgrade pytest-coverage-calib."
        )
    if content and not any(line.startswith("format:") for line in content):
        raise CalibError(f"{name} is damaged or is not a baseline: it starts with {content[0]!r:.40}. {remedy}")
    if not re.search(r"\bend:\s*\w{8}\b", " ".join(content)):
        raise CalibError(f"The baseline {name} is cut short: it does not finish with its 'end:' line. {remedy}")
    edited = f"The baseline {name} was edited, merged or damaged"
    if not re.fullmatch(rf"end:\s*{_checksum(content[:-1])}", content[-1]):
        raise CalibError(f"{edited}: its checksum is wrong. {remedy}")
    try:
        return _parse(content[:-1])
    except ValueError, KeyError, TypeError:
        # The checksum takes a line break for a space.
        raise CalibError(f"{edited}: lines were joined or wrapped. {remedy}") from None


def _parse(content: list[str]) -> Baseline:
    header: dict[str, list[Any]] = {}
    rows = []
    for line in content:
        key, colon, value = line.partition(":")
        if colon:
            header.setdefault(key, []).append(json.loads(value))
        else:
            rows.append(line)
    numbers = np.loadtxt(rows, ndmin=2)
    (check,), (seed,), (level,), (versions,) = (header[key] for key in ("check", "seed", "level", "versions"))
    columns = [
        Column._make([*(column[key] for key in _COLUMN_KEYS), column.get("level", 0.0), tuple(column.get("of", ()))])
        for column in header["column"]
    ]
    if numbers.shape != (*header["runs"], 3 * len(columns)):
        raise ValueError(numbers.shape)
    fits = Fits(numbers[:, 0::3], numbers[:, 1::3], numbers[:, 2::3])
    return Baseline(check, seed, level, versions, columns, header["sample"], fits)
