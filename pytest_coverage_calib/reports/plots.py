"""The plots of a check, each on one pair of axes. Line style or shape always repeats what colour says."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..engine.result import CheckResult
from ..text import level, printable
from .twins import is_twin

PANEL_INCHES = (3.5, 2.8)
_BLUE, _RED, GREY, PALE = "#0072b2", "#c43e00", "#444444", "#dcebdd"
COLOURS = (_BLUE, _RED, "#007a5a", GREY, "#9b4f96", "#8a6d00")
_MORE_SCRIPTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS", "Noto Sans")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-3, 5),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "coverage-calib",
}

Data = dict[str, Any]


class Panel(NamedTuple):
    group: str
    title: str
    draw: Callable[[Axes], None]


CAPTIONS = {
    "Decision": "First, the coverage after each run; where there are lines, the check fails on a solid one, and an "
    "edge is settled past its dotted one. Then what the fits would cover at other levels: calibrated fits follow the "
    "diagonal.",
    "Before and after": "Each run's error and half-width. A point inside the V holds {truth}.",
    "Intervals": (
        "Zip plots (Morris, White & Crowther 2019): the intervals, ranked by how far they are from {truth}. Those "
        "that miss should all lie above the dashed line."
    ),
    "Estimates": "The estimates, under the normal curve that the fits claim for them.",
    "Estimators": "Two estimators on the same data.",
    "Ranks": "Where {truth} lies among the draws, less what right draws would give. Those stay inside the band in "
    "95% of checks of this length. A wave means too narrow or too wide, and an arch a shift.",
    "Draws": "The draws of the first replicate and, for a bootstrap, the normal curves of least squares.",
    "Bands": "The share of runs in which the band holds the truth, along its length.",
}


@contextmanager
def style() -> Iterator[None]:
    installed = set(font_manager.fontManager.get_font_names())
    family = ["DejaVu Sans", *(name for name in _MORE_SCRIPTS if name in installed), "sans-serif"]
    # A letter that no font here has is still text in the SVG, for the browser to draw.
    with matplotlib.rc_context(_STYLE | {"font.family": family}), warnings.catch_warnings(action="ignore"):
        yield


def panels(result: CheckResult) -> list[Panel]:
    data = result.plots
    if not data or "path" not in data:
        return []
    found, known = [], "original" if is_twin(result) else "truth"
    if data["path"]:
        found.append(Panel("Decision", data["path"]["name"], partial(_path, data["path"])))
    if data["parameters"]:
        found.append(Panel("Decision", "All levels", partial(_levels, data["parameters"])))
    for group, key, draws in (
        ("Before and after", "changes", [partial(_change, known)]),
        ("Bands", "bands", [partial(_band, result.target)]),
        ("Intervals", "parameters", [partial(_zip, known, result.target)]),
        ("Estimates", "parameters", [partial(_histogram, known)]),
        ("Ranks", "ranks", [_ranks]),
        ("Estimators", "pairs", [_overlay, _scatter]),
        ("Draws", "draws", [_bootstrap]),
    ):
        found += [Panel(group, one["name"], partial(draw, one)) for one in data.get(key, ()) for draw in draws]
    return found


def draw_panel(panel: Panel, axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    panel.draw(axes)


def figure_of(found: list[Panel], figure: Figure) -> Figure:
    """Draw all panels in one figure, each group starting a row."""
    groups: dict[str, list[Panel]] = {}
    for panel in found:
        groups.setdefault(panel.group, []).append(panel)
    width = min(max(map(len, groups.values()), default=1), 4)
    rows = [group[start : start + width] for group in groups.values() for start in range(0, len(group), width)]
    figure.set_size_inches(width * PANEL_INCHES[0], max(len(rows), 1) * (PANEL_INCHES[1] + 0.45))
    figure.set_layout_engine("constrained")
    with style():
        for row, members in enumerate(rows):
            for column, panel in enumerate(members):
                axes = figure.add_subplot(len(rows), width, row * width + column + 1)
                draw_panel(panel, axes)
                axes.set_title(
                    f"{panel.group}: {short(panel.title, 22)}", loc="left", fontsize=10, pad=38, fontweight="bold"
                )
    return figure


def short(text: str, most: int = 16) -> str:
    text = printable(text)
    most = most if text.isascii() else most * 2 // 3
    return text if len(text) <= most else f"{text[: most // 2 - 1]}\N{HORIZONTAL ELLIPSIS}{text[-most // 2 :]}"


def legend(axes: Axes, entries: list[tuple[Any, str]], columns: int = 2) -> None:
    """Put the legend above the axes, where it covers no data."""
    axes.legend(
        *zip(*entries, strict=True),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        frameon=False,
        fontsize=8,
        borderpad=0,
        borderaxespad=0.3,
        labelspacing=0.15,
        columnspacing=1,
        handlelength=1.8,
        handletextpad=0.4,
    )


def coverage_axis(axes: Axes, low: float, high: float) -> None:
    axes.set_ylim(max(low - 0.02, -0.01), min(high + 0.02, 1.005))
    axes.yaxis.set_major_formatter(lambda share, _: level(share))
    axes.set_ylabel("coverage")


def _path(data: Data, axes: Axes) -> None:
    runs, coverage = data["runs"], data["coverage"]
    entries: list[tuple[Any, str]] = [
        (axes.plot(runs, coverage, color=_BLUE, linewidth=2, zorder=3)[0], "coverage so far")
    ]
    shown = coverage[len(runs) // 8 :] + (data["allowed"] or []) + data.get("before", [])[len(runs) // 8 :]
    if data["allowed"]:
        entries.append((axes.axhspan(*data["allowed"], color=PALE), "allowed"))
    if "before" in data:
        entries.append((axes.plot(runs, data["before"], "--", color=GREY, zorder=4)[0], "baseline"))
    for kind, dashes, colour in (("fails", "-", _RED), ("settles", ":", GREY)):
        if lines := [axes.plot(runs, line, dashes, color=colour, linewidth=1)[0] for line in data.get(kind, ())]:
            entries.append((lines[0], kind))
    coverage_axis(axes, min(shown) - 0.08, max(shown) + 0.08)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set(xlabel="runs", xlim=(0, runs[-1]))
    legend(axes, entries)


def _levels(parameters: list[Data], axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color="#999999", linewidth=1)
    colours = cycle(COLOURS)
    entries = [
        (
            axes.plot(one["levels"], one["achieved"], marker=marker, color=colour, markersize=3.5, linewidth=0.8)[0],
            short(one["name"], 20),
        )
        for one, marker, colour in zip(parameters, "os^vDx", colours, strict=False)
    ]
    coverage_axis(axes, 0, 1)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(lambda share, _: level(share))
    axes.set_xlabel("nominal level")
    legend(axes, entries)


def _zip(known: str, target: float, data: Data, axes: Axes) -> None:
    low, high, rank, centre = (np.array(data["low"]), np.array(data["high"]), np.array(data["rank"]), data["centre"])
    holds = (low <= centre) & (centre <= high)
    entries = []
    for which, colour, marker, label in ((holds, "#8fbbd9", "", "holds"), (~holds, _RED, "|", "misses")):
        gap = np.full(which.sum(), np.nan)
        ends, heights = np.column_stack([low[which], high[which], gap]).ravel(), np.repeat(rank[which], 3)
        entries.append((axes.plot(ends, heights, color=colour, linewidth=1, marker=marker, markersize=3)[0], label))
    entries.append((axes.axvline(centre, color="black", linewidth=1), known))
    entries.append((axes.axhline(target, color=GREY, linestyle="--", linewidth=1), level(target)))
    half = 1.5 * np.quantile(np.maximum(high - centre, centre - low), 0.9)
    if half > 0:
        axes.set_xlim(max(low.min() - half / 20, centre - half), min(high.max() + half / 20, centre + half))
        axes.set_xlim(min(axes.get_xlim()[0], centre - half / 20), max(axes.get_xlim()[1], centre + half / 20))
    axes.yaxis.set_major_formatter(lambda share, _: level(share))
    axes.set(ylim=(0, 1.02), ylabel="rank", xlabel=f"interval - {known}" if data["relative"] else "interval")
    legend(axes, entries)


def _bars(axes: Axes, edges: list[float], density: list[float], label: str) -> tuple[Any, str]:
    axes.set_yticks([])
    axes.set_ylabel("density")
    return axes.stairs(density, edges, fill=True, color="#a9cbe3"), label


def _normal(axes: Axes, edges: list[float], centre: float, sd: float, dashes: str, label: str) -> list[tuple[Any, str]]:
    if not sd > 0:
        return []
    at = np.union1d(np.linspace(edges[0], edges[-1], 20), centre + sd * np.linspace(-3.2, 3.2, 41))
    density = np.exp(-0.5 * ((at - centre) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))
    return [(axes.plot(at, density, dashes, color=_RED if dashes == "-" else GREY, linewidth=1.4)[0], label)]


def _histogram(known: str, data: Data, axes: Axes) -> None:
    entries = [_bars(axes, data["edges"], data["density"], "estimates")]
    entries += _normal(axes, data["edges"], data["centre"], data["stderr"], "-", "claimed")
    entries.append((axes.axvline(data["centre"], color="black", linestyle=":", linewidth=1), known))
    axes.set_xlabel(f"estimate - {known}" if data["relative"] else "estimate")
    legend(axes, entries, 3)


def _bootstrap(data: Data, axes: Axes) -> None:
    entries = [_bars(axes, data["edges"], data["density"], "draws")]
    for (label, sd), dashes in zip(data["curves"].items(), ("--", "-"), strict=False):
        entries += _normal(axes, data["edges"], data["estimate"], sd, dashes, label)
    axes.set_xlabel("estimate")
    legend(axes, entries, 3)


def _ranks(data: Data, axes: Axes) -> None:
    band = axes.fill_between(data["at"], data["low"], data["high"], color=PALE)
    (found,) = axes.plot(data["at"], data["difference"], color=_BLUE, linewidth=2)
    axes.set(xlim=(0, 1), xlabel="rank of the truth", ylabel="ECDF difference")
    legend(axes, [(found, "found"), (band, "by chance")])


def _overlay(data: Data, axes: Axes) -> None:
    first, second = data["labels"]
    entries = [_bars(axes, data["edges"], data["densities"][0], short(first, 32))]
    entries.append((axes.stairs(data["densities"][1], data["edges"], color=_RED, linewidth=1.4), short(second, 32)))
    axes.set_xlabel("estimate")
    legend(axes, entries, 1)


def _scatter(data: Data, axes: Axes) -> None:
    ends = data["edges"][0], data["edges"][-1]
    (equal,) = axes.plot(ends, ends, color="#999999", linewidth=1)
    axes.plot(*data["points"], ".", color=_BLUE, markersize=3)
    axes.set(xlabel=short(data["labels"][0], 28), ylabel=short(data["labels"][1], 22))
    legend(axes, [(equal, "equal")])


def _band(target: float, data: Data, axes: Axes) -> None:
    coverage = data["coverage"]
    achieved = axes.stairs(coverage, np.linspace(0, 1, len(coverage) + 1), baseline=None, color=_BLUE, linewidth=2)
    nominal = axes.axhline(target, color=GREY, linestyle="--", linewidth=1)
    coverage_axis(axes, min(*coverage, target) - 0.05, 1)
    axes.set_xticks([0, 1], [short(end[:10]) for end in data["ends"]])
    for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
        label.set(horizontalalignment=side)
    axes.set(xlim=(0, 1), xlabel="along the band")
    legend(axes, [(achieved, "achieved"), (nominal, level(target))])


def _change(known: str, data: Data, axes: Axes) -> None:
    (before,) = axes.plot(*data["before"], "o", color=GREY, markerfacecolor="none", markersize=4, markeredgewidth=0.7)
    (after,) = axes.plot(*data["after"], "x", color=_RED, markersize=4, markeredgewidth=0.9)
    left, right = axes.get_xlim()
    top, far = 1.1 * axes.get_ylim()[1], max(abs(left), abs(right))
    axes.plot([-far, 0, far], [far, 0, far], color="#999999", linewidth=1)
    axes.set(xlim=(-far, far), ylim=(0, top), xlabel=f"estimate - {known}", ylabel="half-width")
    legend(axes, [(before, "baseline"), (after, "now")])
