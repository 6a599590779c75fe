"""Compares two stored runs of one check, for a save that replaces one and for the review of a pull request."""

import math
from dataclasses import replace

import numpy as np

from ...stats import paired
from ...stats.bias import measure_errors
from ...stats.rules import FAIL
from ...values import CalibError
from ..recording.fingerprint import difference, how_heads_moved
from ..result import ComparedRow, Comparison, StoredFigures
from ..settings import Settings
from .baseline import Baseline
from .judge import Judge


def stored_figures(baseline: Baseline) -> dict[str, StoredFigures]:
    """Summarise each column. One without a truth has neither coverage nor bias."""
    with_truth, figures = {name for sample in baseline.samples for name in sample["truth"]}, {}
    for position, column in enumerate(baseline.columns):
        fits = baseline.fits.take((slice(None), position))
        fitted = fits.take(~np.isnan(fits.error))
        has_truth = column.name in with_truth or column.kind == "band"
        figures[column.name] = StoredFigures(
            float(fits.covered.mean()) if has_truth else math.nan,
            measure_errors(fitted.error).bias if has_truth else math.nan,
            float(np.median(fitted.width)) if len(fitted.width) else math.nan,
            baseline.runs - len(fitted.error),
        )
    return figures


def compare(old: Baseline, new: Baseline, settings: Settings | None = None) -> Comparison:
    """Give the figures of both, and what changed fit by fit if they are of the same data."""
    before, after = stored_figures(old), stored_figures(new)
    kinds = {column.name: column.kind for column in (*new.columns, *old.columns)}
    rows = {name: ComparedRow(name, kind, before.get(name), after.get(name)) for name, kind in kinds.items()}
    versions = old.version_changes(new.versions)
    comparison = Comparison((old.runs, new.runs), versions, _why_unpaired(old, new), list(rows.values()))
    if comparison.unpaired:
        return comparison
    runs = min(old.runs, new.runs)
    for column in new.columns:
        if column.name in before:
            then, now = (one.fits.take((slice(runs), one.positions[column.name])) for one in (old, new))
            rows[column.name].change = paired.describe(
                then,
                now,
                column.level or new.level,
                band=column.kind == "band",
                has_truth=not math.isnan(after[column.name].coverage),
            )
    settings = settings or Settings.parse({"target": new.level, "baseline": True})
    try:
        # A baseline keeps no truths, which a limit on the width may need.
        judge = Judge(new.as_table(), replace(settings, runs=runs, width=None), old)
    except CalibError:  # They have no judged name in common, which the rows show.
        return comparison
    judge.advance()
    for _, question in judge.questions(FAIL):
        rows[question.name].failing.append(question.aspect)
    comparison.ruling = judge.ruling
    return comparison


def _why_unpaired(old: Baseline, new: Baseline) -> str | None:
    if old.level != new.level:
        return f"the level went from {old.level:g} to {new.level:g}"
    if old.seed != new.seed:
        return f"the seed went from {old.seed} to {new.seed}"
    for index, (then, now) in enumerate(zip(old.samples, new.samples, strict=False)):
        if not (then["truth"] and now["truth"]):
            continue
        if moved := old.moved_truths(index, now):
            name, was, value = moved[0]
            return f"the truth of {name} went from {was:.6g} to {value:.6g}"
        if heads := how_heads_moved(then["data"], now["data"], of_twins="twin_recipe" in now):
            return f"the {heads}"
        if cause := difference(then["data"], now["data"]):
            return cause
    return None
