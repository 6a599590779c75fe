"""The curves of one check over its reports, for the page and for Matplotlib alike."""

from typing import NamedTuple

import numpy as np

from ..reports.plots import COLOURS
from ..values import Array
from .findings import Findings
from .track import Track

DASHES = ((), (6, 2), (2, 2), (8, 2, 2, 2), (4, 4), (1, 3))


class Chart(NamedTuple):
    """One figure by night: a column of `values` for each of the first names, or one for the whole check."""

    title: str
    values: Array
    reference: float
    room: float
    floor: float = -np.inf


class Curves(NamedTuple):
    """`across` and `changes` count the reports from 1. `names` are those drawn, of which there are `left_out` more."""

    across: Array
    changes: list[float]
    names: list[str]
    left_out: int
    charts: list[Chart]


def curves_of(findings: Findings, track: Track) -> Curves:
    shifts = [shift for other, shift in findings.shifts if other is track]
    moved = {move.parameter for shift in shifts for move in shift.moves}
    rows, own = list(track.rows.values()), track.readings
    # Other levels and pairs have other targets, so they are drawn only if they changed.
    columns = [column for column, row in enumerate(rows) if row.name in moved or not row.level]
    columns = sorted(columns, key=lambda column: (rows[column].name not in moved, rows[column].nuisance))[
        : len(COLOURS)
    ]
    first_stretch = track.pool(0, min((cut.night for cut in findings.cuts[track.name]), default=len(track.places)))
    with np.errstate(all="ignore"):
        widths = own.half_width / first_stretch.half_width
    charts = [
        Chart("Coverage, %", 100 * own.coverage[:, columns], 100 * (track.seen[track.places[-1]].target or 0), 1),
        Chart("Width, % of what it was at first", 100 * np.where(widths < 1e6, widths, np.nan)[:, columns], 100, 3),
        Chart("Bias, in standard deviations", own.bias[:, columns], 0, 0.05),
        Chart("Failed fits, %", 100 * track.failed_fits[:, None], 0, 0.3, floor=0),
    ]
    changes = [(shift.previous + shift.first) / 2 + 1 for shift in shifts]
    return Curves(
        np.array(track.places) + 1, changes, [rows[c].name for c in columns], len(rows) - len(columns), charts
    )


def changed_first(findings: Findings) -> list[Track]:
    """Order the checks that have figures: those that changed, those that are short of the target, and the rest."""
    changed = {track.name: track for track, _ in findings.shifts}
    others = [track for track in findings.tracks if track.places and track.name not in changed]
    others.sort(key=lambda track: not any(row.is_short for row in findings.pooled[track.name]))
    return [*changed.values(), *others]


def span(chart: Chart) -> tuple[float, float]:
    """Choose the range to draw: wide enough that chance in a steady figure does not look like a change."""
    finite = np.append(chart.values[np.isfinite(chart.values)], chart.reference)
    low, high = float(finite.min()), float(finite.max())
    room = max(0.08 * (high - low), chart.room)
    return max(low - room, chart.floor - room / 10), high + room
