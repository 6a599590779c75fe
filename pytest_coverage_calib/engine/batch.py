"""Consecutive replicates as plain data: what workers send and journals store."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..fits.bands import PROFILE_BINS
from ..values import Array
from .settings import Column

FIELDS = ("estimate", "truth", "stderr", "low", "high", "covered", "failed", "at_bound")

# Solvers amplify the last digits, which differ between processors; this is in widths of the interval.
_ROUNDING = 1e-4


class Layout(NamedTuple):
    """A row holds `FIELDS` for each column, then the extras, then each band's coverage along its length."""

    columns: list[Column]
    extras: list[str]
    bands: list[str]
    unfitted: list[Column]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns] + [f"extra {name}" for name in self.extras]

    def split(self, rows: Array) -> tuple[Array, Array, Array]:
        """As (replicate, column, field), (replicate, extra) and (replicate, band, bin)."""
        extras = len(self.columns) * len(FIELDS)
        profiles = extras + len(self.extras)
        return (
            rows[:, :extras].reshape(len(rows), len(self.columns), len(FIELDS)),
            rows[:, extras:profiles],
            rows[:, profiles:].reshape(len(rows), len(self.bands), PROFILE_BINS),
        )


@dataclass
class Batch:
    """Offsets count from `start`. Those in `lost` are failed fits that left no row.

    A batch with a layout starts with a row. A batch with an error is the one replicate that raised it.
    """

    start: int
    count: int = 0
    layout: Layout | None = None
    rows: Array = field(default_factory=lambda: np.empty((0, 0)))
    lost: list[int] = field(default_factory=list)
    notes: dict[int, dict[str, Any]] = field(default_factory=dict)
    error: str | None = None

    def encode(self) -> bytes:
        header = [self.start, self.count, self.layout, self.lost, list(self.notes.items()), self.error]
        return json.dumps(header, separators=(",", ":")).encode() + b"\n" + self.rows.astype("<f8").tobytes()

    @classmethod
    def decode(cls, payload: bytes) -> "Batch":
        header, _, numbers = payload.partition(b"\n")
        start, count, names, lost, notes, error = json.loads(header)
        batch = cls(start, count, lost=lost, notes=dict(notes), error=error)
        if names is not None:
            columns, extras, bands, unfitted = names
            batch.layout = Layout([Column(*c) for c in columns], extras, bands, [Column(*c) for c in unfitted])
            batch.rows = np.frombuffer(numbers, "<f8").reshape(count - len(lost), -1)
        return batch

    def starts_like(self, other: "Batch") -> bool:
        """Whether the first replicates agree but for rounding. Extras may be timings, and are left out."""
        if self.layout is None or other.layout is None:
            return self.layout is other.layout and self.error == other.error
        if sorted(self.layout.columns) != sorted(other.layout.columns):
            return False
        order = [other.layout.columns.index(column) for column in self.layout.columns]
        mine, theirs = (
            self.layout.split(self.rows[:1])[0][0, :, :5],
            other.layout.split(other.rows[:1])[0][0, order, :5],
        )
        with np.errstate(invalid="ignore"):
            reach = _ROUNDING * np.nan_to_num(mine[:, 4:] - mine[:, 3:4], posinf=0)
            return bool(np.isclose(mine, theirs, rtol=1e-12, atol=reach, equal_nan=True).all())
