"""A history as a Matplotlib figure."""

from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..reports import plots
from ..text import listed, printable
from ..values import CalibError
from .curves import DASHES, changed_first, curves_of, span
from .findings import Findings

_MOST_CHECKS = 8


def figure_of(findings: Findings, checks: tuple[str, ...]) -> Figure:
    tracks = {track.name: track for track in changed_first(findings)}
    for name in checks:
        if name not in tracks:
            raise CalibError(f"No report has figures of {name!r}. There are {listed(list(tracks), 8)}.")
    if not (chosen := checks or tuple(tracks)[:_MOST_CHECKS]):
        raise CalibError("No check has figures in any of the reports, so there is nothing to plot.")
    with plots.style():
        figure = pyplot.figure(figsize=(13, 2.6 * len(chosen)), layout="constrained")
        for name, strip in zip(chosen, figure.subfigures(len(chosen), squeeze=False).ravel(), strict=True):
            curves = curves_of(findings, tracks[name])
            strip.suptitle(printable(name), x=0, ha="left", fontweight="bold")
            panels = strip.subplots(1, len(curves.charts), squeeze=False).ravel()
            for axes, chart in zip(panels, curves.charts, strict=True):
                for values, colour, dash in zip(chart.values.T, plots.COLOURS, DASHES, strict=False):
                    axes.plot(curves.across, values, marker=".", ms=3, lw=1, color=colour, dashes=dash)
                axes.axhline(chart.reference, color=plots.GREY, lw=0.6)
                for at in curves.changes:
                    axes.axvline(at, color="black", ls="--", lw=1)
                axes.set(title=chart.title, xlabel="report", ylim=span(chart))
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            strip.legend(panels[0].lines[: len(curves.names)], map(printable, curves.names), loc="outside right center")
    return figure
