"""What a body records beside its fits: figures, and words such as the structure that it chose."""

import numpy as np

from ..judging.table import Table
from ..recording.batch import WORD
from ..result import Choice
from ..settings import Settings


def figures_of_extras(table: Table) -> dict[str, dict[str, float]]:
    figures = {}
    for name, values in zip(table.layout.extras, table.extras.T, strict=True):
        if WORD not in name and len(finite := values[np.isfinite(values)]):
            figures[name] = {"mean": float(finite.mean()), "min": float(finite.min()), "max": float(finite.max())}
    return figures


def choices(table: Table, settings: Settings) -> dict[str, list[Choice]]:
    """The most frequent word first."""
    judged = {
        p: column.name for p, column in enumerate(table.layout.columns) if settings.judges(column) and not column.of
    }
    judged = {p: name for p, name in judged.items() if not np.isnan(table.records.truth[:, p]).all()}
    found: dict[str, list[Choice]] = {}
    for full_name, came in zip(table.layout.extras, table.extras.T == 1, strict=True):
        name, is_word, word = full_name.partition(WORD)
        if name and is_word and came.any():
            coverage = {name: float(table.records.covered[came, p].mean()) for p, name in judged.items()}
            found.setdefault(name, []).append(Choice(word, int(came.sum()), coverage))
    return {name: sorted(own, key=lambda choice: (-choice.runs, choice.word)) for name, own in found.items()}
