"""From the table of replicates to the figures of a result."""

import math
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from ...stats import bias, measures, paired
from ...stats.intervals import coverage_interval, half_width
from ...stats.rules import FAIL, OPEN
from ...values import Array, Bias, Stated, Width
from ..judging.baseline import Baseline
from ..judging.check import Check
from ..judging.table import Table
from ..recording.record import Record, take
from ..result import CheckResult, ParameterResult, WellFigures
from ..settings import Settings
from .extras import choices, figures_of_extras
from .grounds import grounds_of

_EXAMPLES = 20
_ASTRAY = 6
_ALL_BUT_ALWAYS = 0.9999
_MENDED, _LEAST_MENDED = 0.8, 0.05
_MOST_LABELS_COMPARED = 6


def result_of(check: Check, known: CheckResult) -> CheckResult:
    """Complete `known` with the check's figures and grounds so far."""
    settings, table, baseline = check.settings, check.table, check.baseline
    check.judge.look_back()
    parameters = _parameters(check) if table.size else []
    add_stated(parameters, next((note.stated for note in table.notes.values() if note.stated), {}), settings)
    stored = known.baseline and replace(known.baseline, runs=baseline.runs if baseline else table.size)
    if baseline and stored:
        stored.version_changes = baseline.version_changes()
        stored.appeared, stored.vanished = baseline.name_changes(table, settings) if parameters else ([], [])
    result = replace(
        known,
        ruling=check.judge.ruling,
        mode=check.mode,
        runs=table.size,
        seed=settings.seed,
        target=settings.target,
        tol=settings.tol,
        alpha=settings.alpha,
        beta=settings.beta,
        cap=check.judge.cap,
        decide=settings.decide,
        coverage_floor=worst.floor if (worst := check.worst_coverage()) else 0.0,
        reads_index=table.first_to_read_index < table.size and settings.runs is None,
        parameters=parameters,
        failed_fits=dict(table.failures.most_common()),
        agreement=_agreement(table),
        extras=figures_of_extras(table),
        choices=choices(table, settings),
        twins=next((note.twins for note in table.notes.values() if note.twins and parameters), []),
        baseline=stored,
        spelling=settings.spelling,
        messages=dict(table.messages.most_common(10)),
    )
    return replace(result, grounds=grounds_of(check.judge, result))


def add_stated(parameters: list[ParameterResult], stated: dict[str, Stated], settings: Settings) -> None:
    """Give each parameter what the user's own fit of the real heads stated."""
    for one in parameters:
        own = stated.get(one.name) or stated.get(one.name.rpartition("/")[2])
        if own and one.kind == "parameter":
            half = half_width(settings.target) * own.stderr
            ends = own.estimate - half, own.estimate + half
            one.well = WellFigures(own.estimate, *ends, own.on_bound, only_misses_count=one.name in settings.on_bound)


def _parameters(check: Check) -> list[ParameterResult]:
    table, judge, parameters = check.table, check.judge, []
    failed_in: dict[str, Array] = {}
    for position, column in enumerate(table.layout.columns):
        if check.settings.judges(column):
            failed_in[column.group] = failed_in.get(column.group, False) | (table.records.failed[:, position] == 1)
    failing, unsettled = judge.questions(FAIL), judge.questions(OPEN)
    failed, waiting = ({name for gate, one in asked for name in gate.concerns(one)} for asked in (failing, unsettled))
    for position, column in enumerate(table.layout.columns):
        one = _figures(check, position)
        one.failed_fits = int(np.sum(failed_in.get(column.group, 0)))
        one.failing = [question.aspect for _, question in failing if question.name == column.name]
        one.unsettled = [question.aspect for _, question in unsettled if question.name == column.name]
        if one.failing or column.name in judge.asked:
            one.verdict = "fail" if column.name in failed else "undecided" if column.name in waiting else "pass"
        if check.baseline and column.name in check.baseline.positions and "absent" not in one.counts:
            _add_change(one, table, position, check.baseline)
        parameters.append(one)
    return parameters


def _figures(check: Check, position: int) -> ParameterResult:
    table, settings, column = check.table, check.settings, check.table.layout.columns[position]
    result = ParameterResult(column.name, column.kind, column.nuisance)
    result.level = column.level or None
    own = take(table.records, (slice(None), position))
    absent = table.absent[:, position]
    _count(result, "failed", np.flatnonzero((own.failed == 1) & ~absent))
    if absent.any():
        result.counts["absent"], own = int(absent.sum()), take(own, ~absent)
    _add_widths(result, own, settings.width_limit(column) if settings.judges(column) else None)
    if not np.isnan(own.truth).all():
        result.truth_varies = bool(np.nanmin(own.truth) < np.nanmax(own.truth))
        result.truth = float(np.nanmean(own.truth) if result.truth_varies else np.nanmin(own.truth))
    elif column.kind != "band":
        return result
    result.coverage = float(own.covered.mean())
    result.coverage_with_failed = float(np.minimum(own.covered + own.failed, 1).mean())
    result.coverage_interval = list(
        coverage_interval(float(own.covered.sum()), len(own.covered), column.level or settings.target)
    )
    # A saved run shows what the target would say of it, and the target does not judge nuisance.
    with_limits = settings.judges(column) and (check.mode == "target" or (check.mode == "save" and not column.nuisance))
    if with_limits and (allowed := settings.allowed(column)):
        result.allowed, result.ruled_out = [allowed.low, allowed.high], list(allowed.ruled_out)
    if column.kind == "band":
        result.widen = measures.normal_widening(result.coverage, settings.target)
        if result.coverage > _ALL_BUT_ALWAYS:
            result.widen = measures.widening_by_errors(own.stderr, (own.high - own.low) / 2, settings.target)
        result.measures = _named(measures.band_performance(own.covered))
        result.examples["least_covered"] = np.argsort(own.covered, kind="stable")[:3].tolist()
    elif column.is_view:
        _add_view_figures(result, table, position)
    elif ((own.failed < 1) & ~np.isnan(own.truth)).any():
        limit = settings.bias_limit(column) if with_limits else None
        errors = table.errors(position, table.size, limit)
        result.source = next(
            (note.source[column.name] for note in table.notes.values() if column.name in note.source), ""
        )
        _add_estimate_figures(result, *table.usable(position, table.size), errors, settings.target)
        if isinstance(limit, Bias):
            result.bias_limit_in_units = table.in_units(position, table.size, limit)
            limit = bias.in_sds(result.bias_limit_in_units, errors.sd)
        result.bias_limit = limit
    names = column.of[:1] or (column.name,)
    if chains := [note.chains[name] for note in table.notes.values() for name in names if name in note.chains]:
        result.chain = dict(zip(("steps", "walkers", "memory"), np.median(chains, axis=0).tolist(), strict=True))
    lags = [note.autocorrelation[column.name] for note in table.notes.values() if column.name in note.autocorrelation]
    result.autocorrelation = float(np.median(lags)) if lags else math.nan
    return result


def _add_view_figures(result: ParameterResult, table: Table, position: int) -> None:
    column, (_, own) = table.layout.columns[position], table.usable(position, table.size)
    if len(own.covered) < 2:
        return
    share = float(own.covered.mean())
    result.measures = _named({"coverage": (share, math.sqrt(share * (1 - share) / len(own.covered)))})
    result.widen = measures.widening(own.low - own.truth, own.high - own.truth, column.level)
    if result.kind == "pair":  # The sum comes before the difference.
        added, taken = (
            table.usable(p, table.size)[1] for p, one in enumerate(table.layout.columns) if one.of == column.of
        )
        claimed = np.median(added.stderr) ** 2, np.median(taken.stderr) ** 2
        for kind, (of_sum, of_difference) in {
            "claimed": claimed,
            "found": (added.estimate.var(), taken.estimate.var()),
        }.items():
            result.what_if[f"{kind}_correlation"] = float(
                (of_sum - of_difference) / (of_sum + of_difference or math.nan)
            )


def _add_widths(result: ParameterResult, own: Record[Array], limit: Width | None) -> None:
    """Add the median half-widths. Under a limit a failed fit is endlessly wide, as it is judged."""
    if limit:
        result.width_limit = {"rel": limit.rel} if limit.rel else {"abs": limit.abs or 0}
    with np.errstate(all="ignore"):
        halves = np.where(own.failed < 1, (own.high - own.low) / 2, np.inf if limit else np.nan)
        relative = np.where(np.isinf(halves), np.inf, halves / np.where(own.truth == 0, np.nan, np.abs(own.truth)))
    if not np.isnan(halves).all():
        result.half_width = float(np.nanmedian(halves))
        result.half_width_interval = measures.median_interval(halves[~np.isnan(halves)])
    if np.isfinite(relative).any():
        result.relative_half_width = float(np.nanmedian(relative))


def _add_estimate_figures(
    result: ParameterResult, usable: Array, own: Record[Array], errors: bias.Errors, target: float
) -> None:
    indices, stderr = np.flatnonzero(usable), own.stderr
    error, below, above = (values - own.truth for values in (own.estimate, own.low, own.high))
    result.bias, result.stuck = errors.bias, errors.stuck
    result.widen = measures.widening(below, above, target)
    centred = float(np.mean(np.abs(error) <= (above - below) / 2))
    # Widening is no remedy where moving the intervals onto their estimates would do most of the mending.
    if centred - (held := float(own.covered.mean())) > max(_MENDED * (target - held), _LEAST_MENDED):
        shift = float(np.median(below / 2 + above / 2 - error))
        result.widen, result.what_if["off_centre"], result.what_if["coverage_if_centred"] = math.nan, shift, centred
    result.measures = _named(measures.performance(error, stderr, below, above))
    if result.measures:
        mean, sd, claimed = (result.measures[name]["value"] for name in ("bias", "empirical_se", "model_se"))
        result.bias_unclipped, result.se_over_sd = bias.in_sds(mean, sd), bias.in_sds(claimed, sd)
    _count(result, "below", indices[above < 0])
    _count(result, "above", indices[below > 0])
    # The scale may vary with the truth, and then a fit is odd only by its own standard error too.
    astray = np.abs(error) >= _ASTRAY * stderr if result.truth_varies else True
    odd = {"at_bound": own.at_bound, "collapsed": measures.collapsed(stderr) & astray, "clipped": errors.far & astray}
    for kind, which in odd.items():
        _count(result, kind, indices[which])
        if which.any() and not which.all():
            result.what_if[f"coverage_without_{kind}"] = float(own.covered[~which].mean())
    if odd["clipped"].any():
        result.what_if["mean_error_without_clipped"] = float(error[~odd["clipped"]].mean())
    if result.source in ("pair", "lmfit-minimizer") and len(error) > 1:
        for kind, df in (("normal", None), ("student", measures.implied_df(stderr))):
            result.what_if[f"coverage_if_{kind}"] = float(np.mean(np.abs(error) <= half_width(target, df) * stderr))


def _count(result: ParameterResult, kind: str, indices: Array) -> None:
    result.counts[kind] = len(indices)
    if len(indices):
        result.examples[kind] = indices[:_EXAMPLES].tolist()


def _named(found: dict[str, tuple[float, float]]) -> dict[str, dict[str, float]]:
    return {name: {"value": value, "mc_error": error} for name, (value, error) in found.items()}


def _add_change(result: ParameterResult, table: Table, position: int, baseline: Baseline) -> None:
    stored = baseline.fits.take((slice(None), baseline.positions[result.name]))
    old, new = stored.take(slice(table.size)), table.fits(slice(None), position)
    has_truth = not math.isnan(result.coverage)
    result.change = paired.describe(
        stored, new, result.level or baseline.level, band=result.kind == "band", has_truth=has_truth
    )
    changed = paired.differences(old, new, paired.Usual.of(stored))
    _count(result, "changed", np.flatnonzero((np.abs(changed) > 1e-3).any(axis=1)))


def labelled_pairs(table: Table) -> list[tuple[int, int]]:
    """Find the positions of the same parameter under two labels, in both orders."""
    by_name: dict[str, list[int]] = {}
    for position, column in enumerate(table.layout.columns):
        if column.kind == "parameter":
            by_name.setdefault(column.short_name, []).append(position)
    return [pair for positions in by_name.values() for pair in permutations(positions[:_MOST_LABELS_COMPARED], 2)]


def _agreement(table: Table) -> list[dict[str, Any]]:
    """Count how often one estimator's estimate lies inside another's interval."""
    columns, rows = table.layout.columns, []
    for one, other in labelled_pairs(table):
        estimate = table.records.estimate[:, one]
        inside = (table.records.low[:, other] <= estimate) & (estimate <= table.records.high[:, other])
        inside &= (table.records.failed[:, one] == 0) & (table.records.failed[:, other] == 0)
        rows.append(
            {
                "parameter": columns[one].short_name,
                "estimate_of": columns[one].group.removesuffix("/"),
                "interval_of": columns[other].group.removesuffix("/"),
                "inside": int(inside.sum()),
            }
        )
    return rows
