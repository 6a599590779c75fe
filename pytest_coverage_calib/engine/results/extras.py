"""What a body records beside its fits: figures, and words such as the structure that it chose."""

import numpy as np

from ..judging.table import Table
from ..result import WordTally
from ..settings import Settings


def figures_of_extras(table: Table) -> dict[str, dict[str, float]]:
    figures = {}
    for extra, values in zip(table.layout.extras, table.extras.T, strict=True):
        if extra.kind == "figure" and len(finite := values[np.isfinite(values)]):
            figures[extra.name] = {"mean": float(finite.mean()), "min": float(finite.min()), "max": float(finite.max())}
    return figures


def choices(table: Table, settings: Settings) -> dict[str, list[WordTally]]:
    """Tally the words of each extra, the most frequent first."""
    judged = {
        p: column.name
        for p, column in enumerate(table.layout.columns)
        if settings.judges(column) and not column.is_view
    }
    judged = {p: name for p, name in judged.items() if not np.isnan(table.records.truth[:, p]).all()}
    found: dict[str, list[WordTally]] = {}
    for extra, came in zip(table.layout.extras, table.extras.T == 1, strict=True):
        if extra.kind == "word" and came.any():
            coverage = {name: float(table.records.covered[came, p].mean()) for p, name in judged.items()}
            found.setdefault(extra.name, []).append(WordTally(extra.word, int(came.sum()), coverage))
    return {name: sorted(own, key=lambda tally: (-tally.runs, tally.word)) for name, own in found.items()}
