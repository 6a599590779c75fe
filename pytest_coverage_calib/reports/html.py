"""One self-contained page."""

import io
import math
import re
from dataclasses import dataclass
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from ..engine.result import CheckResult, RunResult
from ..text import allowed_range, percent, printable
from . import grids, plots
from .account import MODELS_LEGEND, account_of, tally

# Drawing is nearly all of the time and size, so the worst checks get the plots.
_MOST_PANELS = 190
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
    worst = grids.worst_parameter(result)
    if worst is None:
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


def to_html(run: RunResult) -> str:
    checks, room = [], _MOST_PANELS
    with plots.style():
        for result in grids.worst_first(run.checks):
            panels = plots.panels(result)
            drawn = panels if len(panels) <= room else []
            room -= len(drawn)
            checks.append(
                {
                    "account": account_of(result),
                    "gauge": _gauge(result),
                    "groups": [
                        (group, plots.CAPTIONS[group], [(panel.title, _svg(panel)) for panel in members])
                        for group, members in groupby(drawn, lambda panel: panel.group)
                    ],
                    "undrawn": len(drawn) < len(panels),
                    "left_out": result.plots["left_out"] if result.plots else 0,
                    "measures": grids.measures(result),
                    "agreement": grids.agreement(result),
                    "extras": grids.extras(result),
                }
            )
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("page.html").render(
        run=run, tally=tally(run), checks=checks, models=grids.models(run.checks), models_legend=MODELS_LEGEND
    )
