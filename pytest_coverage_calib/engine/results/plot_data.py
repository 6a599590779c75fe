"""What the plots of a check need, thinned so that its size does not depend on the number of replicates."""

from typing import Any

import numpy as np
from scipy import special

from ...stats import measures
from ...stats.chains import RANK_POINTS, rank_band
from ...stats.intervals import half_width
from ...values import Array
from ..judging.check import Check
from ..judging.table import Table
from ..recording.batch import Extra
from ..recording.record import NO_NOTE
from ..result import CheckResult
from .figures import labelled_pairs

_MOST_PARAMETERS = 6
_MOST_BANDS = 4
_ZIP_LINES = 100
_POINTS = 150
_BINS = 30
_LEVELS = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99]


def plot_data(check: Check, result: CheckResult) -> dict[str, Any]:
    table, parameters = check.table, result.parameters
    measured = (position for position, one in enumerate(parameters) if not np.isnan(one.coverage))
    worst_first = sorted(measured, key=lambda position: parameters[position].severity(result.target))
    shown = sorted(
        [p for p in worst_first if parameters[p].measures and parameters[p].kind == "parameter"][:_MOST_PARAMETERS]
    )
    first = next(iter(table.notes.values()), NO_NOTE)
    pairs = [(one, other) for one, other in labelled_pairs(table) if one < other]
    # By label, so that every parameter is drawn before any is drawn twice.
    pairs.sort(key=lambda pair: [table.layout.columns[position].group for position in pair])
    with np.errstate(all="ignore"):
        return {
            "parameters": [_parameter(table, position, result) for position in shown],
            "left_out": sum(one.kind == "parameter" and bool(one.measures) for one in parameters) - len(shown),
            "path": _path(check, result, worst_first[0]) if worst_first else None,
            "pairs": [drawn for pair in pairs[:_MOST_PARAMETERS] if (drawn := _pair(table, *pair))],
            "draws": [{"name": name, **draws} for name, draws in first.draws.items()][:_MOST_PARAMETERS],
            "ranks": [drawn for position in shown if (drawn := _ranks(table, position))],
            "bands": [_band(table, position, name) for position, name in enumerate(table.layout.bands[:_MOST_BANDS])],
            "changes": [
                _change(check, position) for position in worst_first[:_MOST_PARAMETERS] if parameters[position].change
            ],
        }


def _evenly(size: int, most: int) -> Array:
    return np.unique(np.linspace(0, size - 1, min(size, most)).round().astype(int))


def _edges(*samples: Array) -> Array:
    low, high = np.quantile(np.concatenate(samples), [0.005, 0.995])
    margin = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 1e-6 * abs(high) or 1.0
    return np.linspace(low - margin, high + margin, min(_BINS, 4 + round(len(samples[0]) ** 0.5)) + 1)


def _density(values: Array, edges: Array) -> list[float]:
    return list((np.histogram(values, edges)[0] / len(values) / np.diff(edges)).tolist())


def _parameter(table: Table, position: int, result: CheckResult) -> dict[str, Any]:
    one = result.parameters[position]
    _, own = table.usable(position, table.size)
    stderr, (error, below, above) = own.stderr, (values - own.truth for values in (own.estimate, own.low, own.high))
    stretch = measures.stretch_to_cover(below, above)
    order = np.argsort(stretch)
    ranks = _evenly(len(order), _ZIP_LINES)
    centre = 0.0 if one.truth_varies else one.truth
    edges = _edges(error)
    quantiles = _claimed_quantiles(float(np.median((above - below) / (2 * stderr))), result.target)
    return {
        "name": one.name,
        "centre": centre,
        "relative": one.truth_varies,
        "rank": ((ranks + 0.5) / len(order)).tolist(),
        "low": (centre + below[order[ranks]]).tolist(),
        "high": (centre + above[order[ranks]]).tolist(),
        "edges": (centre + edges).tolist(),
        "density": _density(error, edges),
        "stderr": float(np.median(stderr)),
        "levels": _LEVELS,
        "achieved": (np.searchsorted(stretch[order], quantiles, side="right") / table.size).tolist(),
    }


def _ranks(table: Table, position: int) -> dict[str, Any] | None:
    name = table.layout.columns[position].name
    if (rank := Extra(name, "rank")) not in table.layout.extras:
        return None
    ranks = np.sort(table.extras[table.usable(position, table.size)[0], table.layout.extras.index(rank)])
    curves = (np.searchsorted(ranks, RANK_POINTS, side="right") / len(ranks), *rank_band(len(ranks)))
    difference, low, high = ([0, *(curve - RANK_POINTS).tolist(), 0] for curve in curves)
    return {"name": name, "at": [0, *RANK_POINTS.tolist(), 1], "difference": difference, "low": low, "high": high}


def _claimed_quantiles(width_in_stderrs: float, target: float) -> Array:
    """Give the half-width at each level, as a share of that at the target. Wider than normal means Student's t."""
    upper = (1 + np.array([*_LEVELS, target])) / 2
    if half_width(target) * 1.001 < width_in_stderrs < half_width(target, 1):
        quantiles = special.stdtrit(special.stdtridf(upper[-1], width_in_stderrs), upper)
    else:
        quantiles = special.ndtri(upper)
    return np.asarray(quantiles[:-1] / quantiles[-1])


def _path(check: Check, result: CheckResult, position: int) -> dict[str, Any]:
    one = result.parameters[position]
    runs = _evenly(result.runs, _POINTS) + 1

    def running(covered: Array) -> list[float]:
        return list((np.cumsum(covered, dtype=float)[runs - 1] / runs).tolist())

    path = {
        "name": one.name,
        "runs": runs.tolist(),
        "coverage": running(check.table.records.covered[:, position]),
        "allowed": one.allowed,
    }
    if check.baseline and one.change:
        path["before"] = running(check.baseline.fits.covered[: result.runs, check.baseline.positions[one.name]])
    for gate in check.judge.gates:
        path |= gate.lines(one.name, runs, result.cap)
    return path


def _pair(table: Table, one: int, other: int) -> dict[str, Any] | None:
    usable = (table.records.failed[:, one] == 0) & (table.records.failed[:, other] == 0)
    first, second = table.records.estimate[usable, one], table.records.estimate[usable, other]
    if len(first) < 2:
        return None
    edges, columns = _edges(first, second), table.layout.columns
    return {
        "name": columns[one].short_name,
        "labels": [columns[position].group.removesuffix("/") or "no label" for position in (one, other)],
        "edges": edges.tolist(),
        "densities": [_density(first, edges), _density(second, edges)],
        "points": [first[:_POINTS].tolist(), second[:_POINTS].tolist()],
    }


def _band(table: Table, position: int, name: str) -> dict[str, Any]:
    ends = next((note.band_ends[name] for note in table.notes.values() if note.band_ends), ("", ""))
    coverage = np.nansum(table.profiles[:, position], axis=0, dtype=float) / table.size
    return {"name": name, "ends": list(ends), "coverage": coverage.tolist()}


def _change(check: Check, position: int) -> dict[str, Any]:
    assert check.baseline
    name, rows = check.table.layout.columns[position].name, slice(min(check.table.size, _POINTS // 2))
    old, new = (check.baseline.fits.take((rows, check.baseline.positions[name])), check.table.fits(rows, position))
    return {"name": name} | {
        when: [f.error.tolist(), (f.width / 2).tolist()] for when, f in (("before", old), ("after", new))
    }
