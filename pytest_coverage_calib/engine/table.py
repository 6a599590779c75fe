"""Every replicate read so far, in index order."""

import math
from collections import Counter
from typing import Any

import numpy as np

from ..fits.bands import PROFILE_BINS
from ..stats.paired import Fits
from ..values import Array, CalibError
from .batch import FIELDS, Batch, Layout

MOST_CELLS = 50_000_000
_LOST = dict.fromkeys(FIELDS, np.nan) | {"covered": 0, "failed": 1, "at_bound": 0}


class Table:
    """`table[field]` is (replicate, column). Room is reserved once: growing by steps would double the memory."""

    def __init__(self) -> None:
        self.size = 0
        self.layout = Layout([], [], [], [])
        self.details: dict[int, dict[str, Any]] = {}
        self.failures: Counter[str] = Counter()
        self.messages: Counter[str] = Counter()
        self.first_to_read_index = math.inf
        self._named_by = 0
        self._arrays: dict[str, Array] = {name: np.empty((0, 0)) for name in (*FIELDS, "extras", "profiles")}

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name][: self.size]

    def start(self, layout: Layout, capacity: int) -> None:
        """Take the names of the first replicate that recorded any; all before it were failed fits."""
        self.layout, self._named_by, self.size = layout, self.size, 0
        self.reserve(capacity)
        self.size = self._named_by
        self._lose(slice(self.size))

    def reserve(self, capacity: int) -> None:
        layout = self.layout
        if capacity * len(layout.names) > MOST_CELLS:
            raise CalibError(
                f"{capacity:,} runs of {len(layout.names)} names is past the limit of {MOST_CELLS:,} in all. "
                f"Use at most {MOST_CELLS // len(layout.names):,} runs, or split the check."
            )
        shares = float if any(column.is_band for column in layout.columns) else np.uint8
        kinds = {"covered": shares, "failed": shares, "at_bound": bool, "profiles": np.float16}
        shapes = {"extras": (len(layout.extras),), "profiles": (len(layout.bands), PROFILE_BINS)}
        for name, old in self._arrays.items():
            new = np.empty((capacity, *shapes.get(name, (len(layout.columns),))), kinds.get(name, float))
            if self.size:
                new[: self.size] = old[: self.size]
            self._arrays[name] = new

    def add(self, batch: Batch) -> None:
        recorded: Any = slice(self.size, self.size + batch.count)
        if self.layout.columns and batch.lost:
            self._lose(self.size + np.array(batch.lost))
            recorded = self.size + np.delete(np.arange(batch.count), batch.lost)
        if batch.layout is not None:
            fields, extras, profiles = self._in_own_order(batch.layout, batch)
            for position, name in enumerate(FIELDS):
                self._arrays[name][recorded] = fields[:, :, position]
            self._arrays["extras"][recorded], self._arrays["profiles"][recorded] = extras, profiles
        for offset, note in batch.notes.items():
            if note.pop("read_index", False):
                self.first_to_read_index = min(self.first_to_read_index, self.size + offset)
        self.size += batch.count

    def keep(self, batch: Batch, size: int) -> None:
        """Forget what lies past the verdict, and take in the notes of the batch just added."""
        self.size = size
        for offset, note in batch.notes.items():
            if batch.start + offset < size:
                self.messages.update(note.pop("messages", ()))
                if "failure" in note:
                    self.failures[note.pop("failure")] += 1
                if note:
                    self.details[batch.start + offset] = note

    def fits(self, rows: slice, columns: Any) -> Fits:
        """For comparing with a baseline. Without a truth, the error is the estimate itself."""
        fitted = self["failed"][rows, columns] < 1
        with np.errstate(invalid="ignore"):
            error = self["estimate"][rows, columns] - np.nan_to_num(self["truth"][rows, columns])
            width = self["high"][rows, columns] - self["low"][rows, columns]
        return Fits(np.where(fitted, error, np.nan), np.where(fitted, width, np.nan), self["covered"][rows, columns])

    def _lose(self, rows: Any) -> None:
        for name, array in self._arrays.items():
            array[rows] = _LOST.get(name, np.nan)

    def _in_own_order(self, layout: Layout, batch: Batch) -> tuple[Array, Array, Array]:
        fields, extras, profiles = layout.split(batch.rows)
        own = self.layout
        if layout[:3] == own[:3]:
            return fields, extras, profiles
        if set(layout.columns) != set(own.columns) or set(layout.extras) != set(own.extras):
            raise CalibError(
                f"The names changed between replicates: replicate {self._named_by} recorded "
                f"{', '.join(own.names)}, but replicate {batch.start} recorded {', '.join(layout.names)}. Record "
                "the same names every time; for a fit that failed, record NaN or raise an exception in tolerate=."
            )
        return (
            fields[:, [layout.columns.index(column) for column in own.columns]],
            extras[:, [layout.extras.index(name) for name in own.extras]],
            profiles[:, [layout.bands.index(name) for name in own.bands]],
        )
