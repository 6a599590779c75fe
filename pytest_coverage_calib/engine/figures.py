"""From the table of replicates to the figures of a result."""

import math
from itertools import permutations
from typing import Any

import numpy as np

from ..stats import bias, measures, paired
from ..stats.intervals import coverage_interval, half_width
from ..values import Array, Bias
from .baseline import Baseline
from .gates import fitted_errors, limit_in_units
from .result import ParameterResult
from .settings import Settings
from .table import Table

_EXAMPLES = 20
_ASTRAY = 6
_MOST_LABELS_COMPARED = 6


def parameter_figures(table: Table, position: int, settings: Settings, *, with_limits: bool) -> ParameterResult:
    column = table.layout.columns[position]
    result = ParameterResult(column.name, "band" if column.is_band else "parameter", column.nuisance)
    covered, failed = table["covered"][:, position], table["failed"][:, position]
    fitted = failed < 1
    _note(result, "failed", np.flatnonzero(~fitted))
    truth = table["truth"][:, position]
    if not np.isnan(truth).all():
        result.truth_varies = bool(np.nanmin(truth) < np.nanmax(truth))
        result.truth = float(np.nanmean(truth) if result.truth_varies else np.nanmin(truth))
    elif not column.is_band:
        return result
    result.coverage = float(covered.mean())
    result.coverage_with_failed = float(np.minimum(covered + failed, 1).mean())
    result.coverage_interval = list(coverage_interval(float(covered.sum()), table.size, settings.target))
    judged = with_limits and settings.judges(column)
    if judged and (band := settings.band(column)):
        result.allowed, result.ruled_out = [band.low, band.high], list(band.ruled_out)
    if column.is_band:
        result.widen = measures.normal_widening(result.coverage, settings.target)
        result.measures = _named(measures.band_performance(covered))
        result.examples["least_covered"] = np.argsort(covered, kind="stable")[:3].tolist()
    elif (usable := fitted & ~np.isnan(truth)).any():
        limit = settings.bias_limit(column) if judged else None
        errors = fitted_errors(table, position, table.size, limit)
        result.source = next(iter(_noted(table, "source", column.name)), "")
        _add_estimate_figures(result, table, position, usable, errors, settings.target)
        if isinstance(limit, Bias):
            result.bias_limit_in_units = limit_in_units(table, position, table.size, limit)
            result.bias_limit = bias.in_sds(result.bias_limit_in_units, errors.sd)
        else:
            result.bias_limit = limit
    lags = _noted(table, "autocorrelation", column.name)
    result.autocorrelation = float(np.median(lags)) if lags else math.nan
    return result


def failed_fits(table: Table, settings: Settings) -> dict[str, int]:
    """For each label and band, the replicates in which any of its judged columns failed."""
    failed: dict[str, Array] = {}
    for position, column in enumerate(table.layout.columns):
        if settings.judges(column):
            failed[column.fit] = failed.get(column.fit, False) | (table["failed"][:, position] == 1)
    return {fit: int(which.sum()) for fit, which in failed.items()}


def _noted(table: Table, kind: str, name: str) -> list[Any]:
    return [details[kind][name] for details in table.details.values() if name in details.get(kind, ())]


def _add_estimate_figures(
    result: ParameterResult, table: Table, position: int, usable: Array, errors: bias.Errors, target: float
) -> None:
    def values(field: str) -> Array:
        column = table[field][:, position]
        return column if usable.all() else column[usable]

    def note(kind: str, which: Array) -> None:
        _note(result, kind, np.flatnonzero(which) if usable.all() else np.flatnonzero(usable)[which])

    error, below, above = (values(field) - values("truth") for field in ("estimate", "low", "high"))
    stderr, covered = values("stderr"), values("covered")
    result.bias, result.stuck = errors.bias, errors.stuck
    result.widen = measures.widening(below, above, target)
    result.measures = _named(measures.performance(error, stderr, below, above))
    if result.measures:
        mean, sd, claimed = (result.measures[name]["value"] for name in ("bias", "empirical_se", "model_se"))
        result.bias_unclipped, result.se_over_sd = bias.in_sds(mean, sd), bias.in_sds(claimed, sd)
    note("below", above < 0)
    note("above", below > 0)
    odd = {"at_bound": values("at_bound"), "collapsed": measures.collapsed(stderr), "clipped": errors.far}
    if result.truth_varies:  # The scale may vary with it, so a fit is odd only by its own standard error too.
        astray = np.abs(error) >= _ASTRAY * stderr
        odd |= {"collapsed": odd["collapsed"] & astray, "clipped": errors.far & astray}
    for kind, which in odd.items():
        note(kind, which)
        if which.any() and not which.all():
            result.what_if[f"coverage_without_{kind}"] = float(covered[~which].mean())
    if odd["clipped"].any():
        result.what_if["mean_error_without_clipped"] = float(error[~odd["clipped"]].mean())
    if result.source in ("pair", "lmfit-minimizer") and len(error) > 1:
        for kind, df in (("normal", None), ("student", measures.implied_df(stderr))):
            result.what_if[f"coverage_if_{kind}"] = float(np.mean(np.abs(error) <= half_width(target, df) * stderr))


def _note(result: ParameterResult, kind: str, indices: Array) -> None:
    result.counts[kind] = len(indices)
    if len(indices):
        result.examples[kind] = indices[:_EXAMPLES].tolist()


def _named(found: dict[str, tuple[float, float]]) -> dict[str, dict[str, float]]:
    return {name: {"value": value, "mc_error": error} for name, (value, error) in found.items()}


def add_change(result: ParameterResult, table: Table, position: int, baseline: Baseline) -> None:
    stored = baseline.fits.take((slice(None), baseline.positions[result.name]))
    old, new = stored.take(slice(table.size)), table.fits(slice(None), position)
    has_truth = not math.isnan(result.coverage)
    result.change = paired.describe(stored, new, baseline.level, band=result.kind == "band", has_truth=has_truth)
    changed = paired.differences(old, new, paired.Usual.of(stored))
    _note(result, "changed", np.flatnonzero((np.abs(changed) > 1e-3).any(axis=1)))


def labelled_pairs(table: Table) -> list[tuple[int, int]]:
    """The positions of the same parameter under two labels, in both orders."""
    by_name: dict[str, list[int]] = {}
    for position, column in enumerate(table.layout.columns):
        if not column.is_band:
            by_name.setdefault(column.short_name, []).append(position)
    return [pair for positions in by_name.values() for pair in permutations(positions[:_MOST_LABELS_COMPARED], 2)]


def agreement(table: Table) -> list[dict[str, Any]]:
    """How often one estimator's estimate lies inside another's interval."""
    columns, rows = table.layout.columns, []
    for one, other in labelled_pairs(table):
        estimate = table["estimate"][:, one]
        inside = (table["low"][:, other] <= estimate) & (estimate <= table["high"][:, other])
        inside &= (table["failed"][:, one] == 0) & (table["failed"][:, other] == 0)
        rows.append(
            {
                "parameter": columns[one].short_name,
                "estimate_of": columns[one].fit.removesuffix("/"),
                "interval_of": columns[other].fit.removesuffix("/"),
                "inside": int(inside.sum()),
            }
        )
    return rows


def extra_figures(table: Table) -> dict[str, dict[str, float]]:
    figures = {}
    for name, values in zip(table.layout.extras, table["extras"].T, strict=True):
        if len(finite := values[np.isfinite(values)]):
            figures[name] = {"mean": float(finite.mean()), "min": float(finite.min()), "max": float(finite.max())}
    return figures
