"""A history as one self-contained page."""

from typing import Any

import numpy as np

from ..reports.grids import grid
from ..reports.pages import render
from ..reports.plots import COLOURS
from ..reports.well_plot import Axis
from . import account
from .curves import DASHES, Chart, Curves, changed_first, curves_of, span
from .findings import Findings

# Whole numbers on this grid are short, and within a pixel or two of a small chart.
_GRID = 400


def to_html(findings: Findings) -> str:
    changed, reports, checks = {track.name for track, _ in findings.shifts}, findings.reports, []
    across = Axis.around([1, len(reports)], 0.02)
    for track in changed_first(findings):
        curves, pooled = curves_of(findings, track), findings.pooled[track.name]
        checks.append(
            {
                "name": track.name,
                "has_changed": track.name in changed,
                "is_short": any(row.is_short for row in pooled),
                "curves": curves,
                "charts": [_drawn(chart, curves, across) for chart in curves.charts],
                "changes": [across.percent(at) for at in curves.changes],
                "pooled": grid([account.pooled_cells(row) for row in pooled], ("bias/sd", "nights", "target")),
            }
        )
    return render(
        "history.html",
        headline=account.headline(findings),
        sections=account.sections(findings),
        checks=checks,
        ends=[
            f"{one.time:%Y-%m-%d}" if one.time else word for one, word in ((reports[0], "first"), (reports[-1], "last"))
        ],
        pooling=account.POOLING,
        colours=COLOURS,
        dashes=[" ".join(map(str, dash)) or "none" for dash in DASHES],
        grid=_GRID,
    )


def _drawn(chart: Chart, curves: Curves, across: Axis) -> dict[str, Any]:
    down, paths = Axis(*reversed(span(chart))), []
    for values in chart.values.T:
        known = np.isfinite(values)
        points = np.column_stack([across.place(curves.across[known]), down.place(values[known])])
        steps = np.diff(np.rint(_GRID * points).astype(int), axis=0, prepend=0)
        # The last step shows a lone night as a dot.
        paths.append("m" + " ".join(map(str, steps.ravel().tolist())).replace(" -", "-") + "h.1" if len(steps) else "")
    reference = down.percent(chart.reference)
    return {"title": chart.title, "paths": paths, "levels": down.ticks(4), "reference": reference}
