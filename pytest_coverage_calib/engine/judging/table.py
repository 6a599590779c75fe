"""Every replicate read so far, in index order."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ...fits.bands import PROFILE_BINS
from ...stats import bias
from ...stats.paired import Fits
from ...values import Array, Bias, CalibError
from ..column import Column
from ..recording.batch import Batch, Contents, Layout
from ..recording.record import LOST, Note, Record, take
from ..recording.replicate import DETAILED
from ..recording.runner import MOST_COLUMNS

MOST_CELLS = 50_000_000


class Table:
    """The replicates' records, extras and notes.

    `absent` marks where a replicate did not record a column; its record there is that of a lost fit. The arrays are the
    first `size` rows of room that is reserved once, since growing by steps would double the memory.
    """

    def __init__(self, is_judged: Callable[[Column], bool] = lambda column: True) -> None:
        self._is_judged = is_judged
        self.size = 0
        self.layout = Layout([], [], [], [])
        self.notes: dict[int, Note] = {}
        self.failures: Counter[str] = Counter()
        self.messages: Counter[str] = Counter()
        self.first_to_read_index = math.inf
        self._named_by = 0
        self._allocate(0)
        self._resize(0)

    def start(self, layout: Layout, capacity: int) -> None:
        """Take the names of the first replicate that recorded any; all before it were failed fits."""
        self.layout, self._named_by = layout, self.size
        self._allocate(capacity)
        self._lose(slice(self.size))
        self._resize(self.size)

    def reserve(self, capacity: int) -> None:
        if capacity > len(self._room.extras) and self.layout.columns:
            self._allocate(capacity)
            self._put(slice(self.size), Contents(self.records, self.extras, self.profiles), self.absent)
            self._resize(self.size)

    def add(self, batch: Batch) -> None:
        self.reserve(self.size + batch.count)  # A journal may hold more than is wanted now.
        if batch.layout is not None and batch.layout != self.layout:
            self._widen(batch.layout, batch)
        recorded: Any = slice(self.size, self.size + batch.count)
        if self.layout.columns and batch.lost:
            self._lose(self.size + np.array(batch.lost))
            recorded = self.size + np.delete(np.arange(batch.count), batch.lost)
        if batch.layout is not None:
            present = set(batch.layout.columns)
            absent = np.array([column not in present for column in self.layout.columns], dtype=bool)
            self._put(recorded, self._in_own_order(batch.layout, batch.contents), absent)
        reading = [self.size + offset for offset, note in batch.notes.items() if note.read_index]
        self.first_to_read_index = min([self.first_to_read_index, *reading])
        self._resize(self.size + batch.count)

    def keep(self, batch: Batch, size: int) -> None:
        """Forget what lies past the verdict, and take in the notes of the batch just added."""
        if size < self.size:
            self._resize(size)
        for offset, note in batch.notes.items():
            if (index := batch.start + offset) < size:
                self.messages.update(note.messages)
                self.failures.update([note.failure] if note.failure else [])
                if index < DETAILED:
                    self.notes[index] = note

    def fits(self, rows: slice, columns: Any) -> Fits:
        """Give errors, widths and hits as a baseline has them. Without a truth, the error is the estimate itself."""
        own = take(self.records, (rows, columns))
        with np.errstate(invalid="ignore"):
            error, width = own.estimate - np.nan_to_num(own.truth), own.high - own.low
        return Fits(np.where(own.failed < 1, error, np.nan), np.where(own.failed < 1, width, np.nan), own.covered)

    def usable(self, position: int, runs: int) -> tuple[Array, Record[Array]]:
        """Find which of a parameter's first replicates were fitted and have a truth, and give their records."""
        own = take(self.records, (slice(runs), position))
        usable = (own.failed < 1) & ~np.isnan(own.truth)
        return usable, own if usable.all() else take(own, usable)

    def errors(self, position: int, runs: int, limit: float | Bias | None) -> bias.Errors:
        """Measure a parameter's errors over its first runs.

        A limit in the parameter's units is about the real mean error, so nothing is clipped for it.
        """
        _, own = self.usable(position, runs)
        return bias.measure_errors(own.estimate - own.truth, own.stderr, own.at_bound, clip=not isinstance(limit, Bias))

    def in_units(self, position: int, runs: int, limit: Bias) -> float:
        if limit.abs is not None:
            return limit.abs
        truths = self.records.truth[:runs, position]
        size = float(np.nanmean(np.abs(truths)))
        if size == 0 or np.nanmin(truths) < 0 < np.nanmax(truths):
            raise CalibError(
                f"{limit!r} cannot be used for {self.layout.columns[position].name}, whose truth "
                f"{'takes both signs, so that relative errors would cancel' if size else 'is 0'}. Use Bias(abs=...)."
            )
        return (limit.rel or 0) * size

    def _allocate(self, capacity: int) -> None:
        layout = self.layout
        if capacity * len(layout.names) > MOST_CELLS:
            raise CalibError(
                f"{capacity:,} runs of {len(layout.names)} names is past the limit of {MOST_CELLS:,} in all. "
                f"Use at most {MOST_CELLS // len(layout.names):,} runs, or split the check."
            )
        share = float if any(column.kind == "band" for column in layout.columns) else np.uint8
        kinds: Record[type] = Record(float, float, float, float, float, covered=share, failed=share, at_bound=bool)
        self._absent_room = np.empty((capacity, len(layout.columns)), bool)
        self._room = Contents(
            Record._make(np.empty((capacity, len(layout.columns)), kind) for kind in kinds),
            np.empty((capacity, len(layout.extras))),
            np.empty((capacity, len(layout.bands), PROFILE_BINS), np.float16),
        )

    def _resize(self, size: int) -> None:
        self.size, self.records = size, take(self._room.records, slice(size))
        self.extras, self.profiles = self._room.extras[:size], self._room.profiles[:size]
        self.absent = self._absent_room[:size]

    def _put(self, rows: Any, contents: Contents, absent: Array | bool = False) -> None:
        self._absent_room[rows] = absent
        for room, values in zip(self._room.records, contents.records, strict=True):
            room[rows] = values
        self._room.extras[rows], self._room.profiles[rows] = contents.extras, contents.profiles

    def _lose(self, rows: Any) -> None:
        self._put(rows, Contents(Record._make(map(np.array, LOST)), np.array(np.nan), np.array(np.nan)))

    def _widen(self, layout: Layout, batch: Batch) -> None:
        """Make room for names that come and go. They go last, so that the gates' positions hold."""
        own = self.layout
        changed = {*layout.columns} ^ {*own.columns}
        if fixed := sorted(column.name for column in changed if column.kind == "band" or self._is_judged(column)):
            raise CalibError(
                f"The names changed between replicates: replicate {self._named_by} recorded "
                f"{', '.join(own.names)}, but replicate {batch.start} recorded {', '.join(layout.names)}. Only names "
                f"that are not judged may come and go, so leave out {fixed[0]} with params= or ignore=. For a fit that "
                "failed, record NaN or raise an exception in tolerate=."
            )
        columns, extras = [*dict.fromkeys(own.columns + layout.columns)], [*dict.fromkeys(own.extras + layout.extras)]
        if (columns, extras) == (own.columns, own.extras):
            return
        if len(columns) + len(extras) > MOST_COLUMNS:
            raise CalibError(
                f"By replicate {batch.start} the body has recorded over {MOST_COLUMNS:,} names and words, the last "
                f"being {layout.names[-1]}. Record the same few in every replicate, and figures as numbers."
            )
        held, self.layout = (
            Contents(self.records, self.extras, self.profiles),
            own._replace(columns=columns, extras=extras),
        )
        self._allocate(len(self._room.extras))
        absent = _arranged(self.absent, own.columns, columns, True)
        self._put(slice(self.size), self._in_own_order(own, held), absent)
        self._resize(self.size)

    def _in_own_order(self, layout: Layout, contents: Contents) -> Contents:
        own = self.layout
        if (layout.columns, layout.extras, layout.bands) == (own.columns, own.extras, own.bands):
            return contents
        pairs = zip(contents.records, LOST, strict=True)
        return Contents(
            Record._make(_arranged(values, layout.columns, own.columns, absent) for values, absent in pairs),
            _arranged(contents.extras, layout.extras, own.extras, math.nan),
            contents.profiles[:, [layout.bands.index(name) for name in own.bands]],
        )


def _arranged(values: Array, names: list[Any], wanted: list[Any], absent: float) -> Array:
    places = {name: position for position, name in enumerate(names)}
    return np.column_stack([values, np.full(len(values), absent)])[:, [places.get(name, -1) for name in wanted]]
