"""Coverage and half-width against each swept value, with a line for each combination of the others."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..engine.result import CheckResult, ParameterResult
from ..text import level
from . import sweeps
from .plots import COLOURS, GREY, PALE, Panel, coverage_axis, legend, short

_MOST_PARAMETERS, _MOST_IN_LEGEND, _MOST_TICKS = 4, 4, 8

Point = tuple[CheckResult, ParameterResult]


def sweep_panels(results: list[CheckResult]) -> list[Panel]:
    points = [(result, one) for result in results for one in sweeps.judged(result) if result.shows_figures_of(one)]
    limited_first = sorted((one for _, one in points), key=lambda one: not one.width_limit)
    names = list(dict.fromkeys(name for result in results for name in result.case))
    swept = [name for name in names if len({result.case.get(name) for result in results}) > 1] or names[:1]
    found = []
    for parameter in list(dict.fromkeys(one.name for one in limited_first))[:_MOST_PARAMETERS]:
        own = [point for point in points if point[1].name == parameter]
        for name in swept:
            found.append(Panel(parameter, f"coverage by {name}", partial(_coverage, own, name, swept)))
            is_relative = sweeps.is_relative(results, parameter)
            found.append(Panel(parameter, f"half-width by {name}", partial(_width, own, name, swept, is_relative)))
    return found


def _lines(axes: Axes, points: list[Point], name: str, swept: list[str], figure: str) -> list[tuple[Any, str]]:
    values = list(dict.fromkeys(result.case.get(name, "") for result, _ in points))
    is_scale = not any(isinstance(value, str) for value in values)
    places = {value: float(value) if is_scale else position for position, value in enumerate(values)}
    lines: dict[str, list[Point]] = {}
    for point in sorted(points, key=lambda point: places[point[0].case.get(name, "")]):
        others = {other: point[0].case.get(other, "") for other in swept if other != name}
        lines.setdefault(sweeps.title(others), []).append(point)
    entries = []
    for (label, own), colour, marker in zip(lines.items(), cycle(COLOURS), cycle("os^vD"), strict=False):
        x = np.array([places[result.case.get(name, "")] for result, _ in own])
        y = np.array([getattr(one, figure) for _, one in own])
        enough = np.array([sweeps.is_sufficient(result) for result, _ in own])
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 6}
        (line,) = axes.plot(x, y, "-" if is_scale else ":", markerfacecolor="white", linewidth=1, **look)
        axes.plot(x[enough], y[enough], linestyle="", **look)
        if figure == "coverage":
            low, high = np.transpose([one.coverage_interval or [np.nan] * 2 for _, one in own])
            axes.vlines(x, low, high, colour, alpha=0.3)
        entries += [(line, short(label, 20))] if label else []
    if len(values) <= _MOST_TICKS or not is_scale:
        axes.set_xticks(list(places.values()), [short(sweeps.shown(value), 10) for value in values])
    axes.set_xlabel(short(name, 30))
    (filled,) = axes.plot([], [], "o", color=GREY)
    return [*entries[: _MOST_IN_LEGEND if len(entries) <= _MOST_IN_LEGEND else 0], (filled, "sufficient")]


def _coverage(points: list[Point], name: str, swept: list[str], axes: Axes) -> None:
    entries = _lines(axes, points, name, swept, "coverage")
    if len(ranges := {tuple(one.allowed or ()) for _, one in points}) == 1 and (allowed := ranges.pop()):
        entries.append((axes.axhspan(*allowed, color=PALE, zorder=0), "allowed"))
    lowest = min((one.coverage for _, one in points if one.coverage_interval), default=0)
    coverage_axis(axes, min(lowest, points[0][0].target) - 0.1, 1)
    legend(axes, entries)


def _width(points: list[Point], name: str, swept: list[str], is_relative: bool, axes: Axes) -> None:
    entries = _lines(axes, points, name, swept, "relative_half_width" if is_relative else "half_width")
    limits = {(one.width_limit or {}).get("rel" if is_relative else "abs") for _, one in points}
    if len(limits) == 1 and (limit := limits.pop()):
        entries.append((axes.axhline(limit, color=GREY, linestyle="--", linewidth=1), "limit"))
    if is_relative:
        axes.yaxis.set_major_formatter(lambda share, _: level(share))
    axes.set(ylabel="half-width", ylim=(0, None))
    legend(axes, entries)
