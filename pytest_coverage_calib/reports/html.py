"""One self-contained page."""

import base64
import hashlib
import io
import math
import re
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from ..engine.result import CheckResult, RunResult
from ..text import allowed_range, level, percent
from ..values import TO_GET_IT
from . import corrected, grids, held_out, overview, plots, sweeps
from .account import account_of, judges_coverage, tally
from .pages import render
from .rows import WORST_FIRST, name_of, worst_parameter
from .sweep_plot import sweep_panels
from .twins import is_twin, truth_noun
from .well_plot import GRID, well_plot

# Drawing is nearly all of the time and size, so the worst checks get the plots. A well's own plot counts as one.
_MOST_PANELS, _MOST_SWEEP_PANELS = 190, 32
_AXES_BOX = (0.23, 0.17, 0.7, 0.67)
_COORDINATE = re.compile(r"(?<=\d\.\d)\d+")
_GEOMETRY = re.compile(r' (?:d|x|y)="[^"<>]*"(?=[^<>]*>)')


@dataclass(frozen=True)
class Gauge:
    """The worst coverage of a check against what is allowed, in per cent of a scale from `start` to 100%."""

    name: str
    text: str
    reference: str
    start: int
    point: float
    interval: tuple[float, float]
    allowed: tuple[float, float] | None


def _gauge(result: CheckResult) -> Gauge | None:
    worst = worst_parameter(result)
    if worst is None or not worst.coverage_interval:
        return None
    allowed, reference = worst.allowed, f"allowed {allowed_range(*worst.allowed)}" if worst.allowed else ""
    if worst.change:
        before, margin = worst.change.coverage_before, result.tol or 0
        allowed, reference = [max(before - margin, 0), min(before + margin, 1)], f"baseline {percent(before)}"
    start = min(math.floor(10 * min(worst.coverage_interval + (allowed or []))) / 10, 0.8)

    def place(share: float) -> float:
        return round(100 * (share - start) / (1 - start), 1)

    low, high = map(place, worst.coverage_interval)
    band = (place(allowed[0]), place(allowed[1])) if allowed else None
    return Gauge(
        worst.name, percent(worst.coverage), reference, round(100 * start), place(worst.coverage), (low, high), band
    )


def _svg(panel: plots.Panel) -> Markup:
    figure = Figure(figsize=plots.PANEL_INCHES)
    plots.draw_panel(panel, figure.add_axes(_AXES_BOX))
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    # A tenth of a point is finer than any screen, and halves the page.
    svg = _GEOMETRY.sub(lambda found: " " + " ".join(_COORDINATE.sub("", found[0]).split()), svg[svg.index("<svg") :])
    return Markup(re.sub(r'<g id="[^"]*"', "<g", re.sub(r">\s+<", "><", svg)))  # Matplotlib has escaped its text.


def _section(result: CheckResult, panels: list[plots.Panel], *, draw: bool) -> dict[str, Any]:
    data = result.plots or {}
    return {
        "name": name_of(result),
        "account": account_of(result),
        "lines": overview.lines_of(result),
        "code": corrected.code_for_better_optimum(result),
        "well": well_plot(data.get("well")),
        "bars": corrected.bars(result),
        "gauge": _gauge(result),
        "groups": [
            (
                group,
                plots.CAPTIONS[group].format(truth=truth_noun(result)),
                [(panel.title, _svg(panel)) for panel in members],
            )
            for group, members in groupby(panels if draw else [], lambda panel: panel.group)
        ],
        "undrawn": not draw,
        "left_out": data.get("left_out", 0) if panels else 0,
        "measures": grids.measures(result),
        "agreement": grids.agreement(result),
        "extras": grids.extras(result),
        "choices": grids.choices(result),
    }


def _sections(results: list[CheckResult]) -> list[dict[str, Any]]:
    sections, room = [], max(_MOST_PANELS - sum("well" in (result.plots or {}) for result in results), 0)
    with plots.style():
        for result in overview.worst_first(results):
            has_figures = any(grids.is_shown(one, result) for one in result.parameters)
            panels = plots.panels(result) if has_figures else []
            draw = len(panels) <= room
            room -= draw * len(panels)
            sections.append(_section(result, panels, draw=draw))
    return sections


def _sweeps(results: list[CheckResult]) -> list[dict[str, Any]]:
    found, room = [], _MOST_SWEEP_PANELS
    with plots.style():
        for name, cases in sweeps.families(results).items():
            panels = sweep_panels(cases)[:room]
            room -= len(panels)
            drawn = [(f"{panel.group}: {panel.title}", _svg(panel)) for panel in panels]
            found.append({"name": name, "grid": sweeps.grid(cases), "said": sweeps.conclusion(cases), "panels": drawn})
    return found


def to_html(run: RunResult) -> str:
    checks = _sections(run.checks)
    # Read as text, its line ends are those that a browser hashes, whatever the checkout's.
    script = files(__package__).joinpath("sort.js").read_text("utf-8")
    targets = {result.target for result in run.checks if not math.isnan(result.target)}
    return render(
        "checks.html",
        run=run,
        tally=tally(run),
        checks=checks,
        sweeps=_sweeps(run.checks),
        columns={name for check in checks for line in check["lines"] for name, cell in line.cells.items() if cell},
        only_models=bool(run.checks) and all(result.model for result in run.checks),
        on_target=all(judges_coverage(result) for result in run.checks if result.runs and not result.error),
        only_twins=bool(run.checks) and all(map(is_twin, run.checks)),
        any_twin=any(map(is_twin, run.checks)),
        any_held_out=any(result.held_out for result in run.checks),
        level=level(targets.pop() if len(targets) == 1 else 0.95),
        held_out=held_out,
        advice=corrected.advice(run.checks),
        assumption=corrected.ASSUMPTION,
        to_get_it=TO_GET_IT,
        severity=WORST_FIRST.index,
        finite=lambda value: value is not None and math.isfinite(value),
        grid=GRID,
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
