"""In words and as a table: how a baseline differs from the one that it replaces."""

from collections.abc import Callable

from ..engine.result import ComparedRow, Comparison, StoredFigures
from ..text import listed, number, percent
from . import grids
from .changes import LOOKS, moves, sentence, versions_in_words

_MOST_FINDINGS = 6


def has_changed(comparison: Comparison) -> bool:
    """Tell whether the new runs would not pass against the old ones."""
    return comparison.ruling != "pass" or any(not (row.before and row.after) for row in comparison.rows)


def findings(comparison: Comparison) -> list[str]:
    rows, (old_runs, new_runs) = comparison.rows, comparison.runs
    failing = sorted((row for row in rows if row.failing and row.change), key=lambda row: row.kind != "parameter")
    lines = [_finding(row) for row in failing]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS - 1 :] = [f"{len(lines) - _MOST_FINDINGS + 1} more names changed."]
    for names, what in (
        ([row.name for row in rows if not row.before], "appeared"),
        ([row.name for row in rows if not row.after], "vanished"),
    ):
        lines += [f"{listed(names)} {what}."] if names else []
    if comparison.unpaired:
        lines.append(
            f"The two are of different experiments: {comparison.unpaired}. So they cannot be compared fit by fit, and "
            "their figures also differ by chance."
        )
    elif failing:
        directions = {row.change.direction for row in failing if row.change}
        lines.append(f"The change {LOOKS[next((way for way in ('worse', 'better') if way in directions), 'neither')]}.")
    elif comparison.ruling == "pass":
        lines.append(f"On the same data, nothing{' else' * bool(lines)} has changed by more than a comparison allows.")
    elif comparison.ruling:
        lines.append("The fits differ, but the runs are too few to say whether by more than a comparison allows.")
    lines += [f"The runs went from {old_runs} to {new_runs}."] if old_runs != new_runs else []
    return lines + ([versions_in_words(comparison.version_changes)] if comparison.version_changes else [])


def _finding(row: ComparedRow) -> str:
    assert row.change and row.before and row.after
    coverage = _arrow(row, lambda figures: percent(figures.coverage))
    parts = moves(row.name, row.failing, row.change, row.after.failed)
    return sentence(row.name, parts, coverage and f"coverage {coverage}")


def _arrow(row: ComparedRow, cell: Callable[[StoredFigures], str]) -> str:
    before, after = (cell(figures) if figures else "" for figures in (row.before, row.after))
    return (
        f"{before or 'none'} -> {after or 'none'}" if row.before and row.after and (before or after) else before + after
    )


def grid(comparison: Comparison) -> grids.Grid:
    """Tabulate the figures before and after. Pairs are many, so only those are shown that changed."""
    any_failed = any(figures.failed for row in comparison.rows for figures in (row.before, row.after) if figures)
    return grids.grid(
        [
            {
                "parameter": row.name,
                "coverage": _arrow(row, lambda figures: percent(figures.coverage)),
                "half-width": _arrow(row, lambda figures: number(figures.width / 2, ".3g")),
                "bias/sd": _arrow(row, lambda figures: number(figures.bias, "+.2f")),
                "failed fits": _arrow(row, lambda figures: str(figures.failed)) if any_failed else "",
                "change": "CHANGED" if row.failing else "new" if not row.before else "" if row.after else "gone",
            }
            for row in comparison.rows
            if row.kind != "pair" or row.failing
        ],
        ("bias/sd",),
    )
