"""Consecutive replicates as plain data: what workers send and journals store."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from ...fits.bands import PROFILE_BINS
from ...values import Array
from ..column import Column
from ..plain import from_plain, to_plain
from .record import Note, Record, take

# Solvers amplify the last digits, which differ between processors; this is in widths of the interval.
ROUNDING = 1e-4
# How the journal marks words and ranks among the names of extras. See docs/formats.md.
_WORD_MARK, _RANK_MARK = "\x1f", "\x1frank "


class Extra(NamedTuple):
    """A value beside the fits: a figure, a 1 for a `word`, or the rank of the truth among a parameter's draws."""

    name: str
    kind: Literal["figure", "word", "rank"] = "figure"
    word: str = ""

    @property
    def label(self) -> str:
        return f"{self.name}={self.word}" if self.kind == "word" else self.name

    def encode(self) -> str:
        if self.kind == "rank":
            return _RANK_MARK + self.name
        return self.name + _WORD_MARK + self.word if self.kind == "word" else self.name

    @classmethod
    def decode(cls, stored: str) -> Extra:
        if stored.startswith(_RANK_MARK):
            return cls(stored.removeprefix(_RANK_MARK), "rank")
        name, mark, word = stored.partition(_WORD_MARK)
        return cls(name, "word" if mark else "figure", word)


class Layout(NamedTuple):
    """What a replicate recorded, in order. `unfitted` had a truth but no estimate."""

    columns: list[Column]
    extras: list[Extra]
    bands: list[str]
    unfitted: list[Column]

    @property
    def names(self) -> list[str]:
        extras = [f"extra {extra.label}" for extra in self.extras if extra.kind != "rank"]
        return [column.name for column in self.columns] + extras


class Contents(NamedTuple):
    """A batch's rows, taken apart.

    `extras` is (replicate, extra), and `profiles` is (replicate, band, bin): the coverage along each band.
    """

    records: Record[Array]
    extras: Array
    profiles: Array


_StoredLayout = tuple[list[Column], list[str], list[str], list[Column]]
_Header = tuple[int, int, _StoredLayout | None, list[int], list[tuple[int, Note]], str | None]


@dataclass
class Batch:
    """Consecutive replicates with one layout.

    Offsets count from `start`. Those in `lost` are failed fits that left no row.

    A batch with a layout starts with a row. A batch with an error is the one replicate that raised it.
    """

    start: int
    count: int = 0
    layout: Layout | None = None
    rows: Array = field(default_factory=lambda: np.empty((0, 0)))
    lost: list[int] = field(default_factory=list)
    notes: dict[int, Note] = field(default_factory=dict)
    error: str | None = None

    @classmethod
    def of(cls, start: int, columns: list[Column], records: Record[Array]) -> Batch:
        size = len(records.estimate)
        return cls(start, size, Layout(columns, [], [], []), np.stack(records, axis=-1).reshape(size, -1))

    @property
    def contents(self) -> Contents:
        """The parts of the rows, not copied. A row holds every column's record, then the extras, then the profiles."""
        assert self.layout
        size, end = len(self.rows), len(self.layout.columns) * len(Record._fields)
        records = self.rows[:, :end].reshape(size, -1, len(Record._fields)).transpose(2, 0, 1)
        extras, profiles = (
            self.rows[:, end:][:, : len(self.layout.extras)],
            self.rows[:, end + len(self.layout.extras) :],
        )
        return Contents(Record._make(records), extras, profiles.reshape(size, len(self.layout.bands), PROFILE_BINS))

    def encode(self) -> bytes:
        stored: _StoredLayout | None = None
        if own := self.layout:
            stored = own.columns, [extra.encode() for extra in own.extras], own.bands, own.unfitted
        header = to_plain((self.start, self.count, stored, self.lost, list(self.notes.items()), self.error))
        return json.dumps(header, separators=(",", ":")).encode() + b"\n" + self.rows.astype("<f8").tobytes()

    @classmethod
    def decode(cls, payload: bytes) -> Batch:
        header, _, numbers = payload.partition(b"\n")
        start, count, stored, lost, notes, error = from_plain(json.loads(header), _Header)
        layout = None
        if stored:
            columns, extras, bands, unfitted = stored
            layout = Layout(columns, list(map(Extra.decode, extras)), bands, unfitted)
        rows = np.frombuffer(numbers, "<f8").reshape((count - len(lost), -1) if layout else (0, 0))
        return cls(start, count, layout, rows, lost, dict(notes), error)

    def only(self, index: int) -> Batch:
        offset = index - self.start
        notes = {0: self.notes[offset]} if offset in self.notes else {}
        if offset in self.lost:
            return Batch(index, 1, lost=[0], notes=notes)
        row = offset - sum(lost < offset for lost in self.lost)
        return Batch(index, 1, self.layout, self.rows[row : row + 1], notes=notes)

    def starts_like(self, other: Batch) -> bool:
        """Tell whether the first replicates agree but for rounding. Extras may be timings, and are left out."""
        if self.layout is None or other.layout is None:
            return self.layout is other.layout and self.error == other.error
        if sorted(self.layout.columns) != sorted(other.layout.columns):
            return False
        order = [other.layout.columns.index(column) for column in self.layout.columns]
        mine, theirs = take(self.contents.records, 0), take(other.contents.records, (0, order))
        with np.errstate(invalid="ignore"):
            tolerance = ROUNDING * np.nan_to_num(mine.high - mine.low, posinf=0)
            same: Record[Array] = Record._make(np.isclose(mine, theirs, rtol=1e-12, atol=tolerance, equal_nan=True))
        # A band's other figures are means, which can stay while its shape changes.
        shares = [np.abs(getattr(mine, name) - getattr(theirs, name)) <= ROUNDING for name in ("covered", "failed")]
        return bool(np.all([same.estimate, same.truth, same.stderr, same.low, same.high, *shares]))


def joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join consecutive batches, since judging costs about as much for one replicate as for hundreds."""
    for (layout, error), group in groupby(batches, lambda batch: (batch.layout, batch.error)):
        first, *rest = parts = list(group)
        if error is not None or not rest:
            yield from parts
            continue
        lost = [one.start - first.start + offset for one in parts for offset in one.lost]
        notes = {one.start - first.start + offset: note for one in parts for offset, note in one.notes.items()}
        yield Batch(
            first.start, sum(one.count for one in parts), layout, np.vstack([one.rows for one in parts]), lost, notes
        )
