"""What a replicate leaves behind: a record for each column, and a note."""

import math
from typing import Any, NamedTuple, TypedDict

from msgspec import Struct, field

from ...values import Array, Stated, TwinNote
from .fingerprint import Fingerprint


class Record[Value](NamedTuple):
    """Numbers for one column of one replicate; in a batch or the table, arrays of (replicate, column).

    For a band these are means over its points, so `covered` and `failed` are shares.
    """

    estimate: Value
    truth: Value
    stderr: Value
    low: Value
    high: Value
    covered: Value
    failed: Value
    at_bound: Value


LOST = Record(math.nan, math.nan, math.nan, math.nan, math.nan, covered=0.0, failed=1.0, at_bound=0.0)


def take(records: Record[Array], index: Any) -> Record[Array]:
    return Record._make(values[index] for values in records)


class Draws(TypedDict):
    """A histogram of resamples, and the standard errors of least squares to draw over it."""

    edges: list[float]
    density: list[float]
    estimate: float
    curves: dict[str, float]


class Note(Struct, omit_defaults=True):
    failure: str | None = None
    timed_out: bool = False
    messages: list[str] = field(default_factory=list)
    read_index: bool = False
    # Only the first few replicates fill in the rest. The keys are the names of columns or bands.
    data: list[Fingerprint] = field(default_factory=list)
    twins: list[TwinNote] = field(default_factory=list)
    stated: dict[str, Stated] = field(default_factory=dict)
    twin_revisions: list[str] = field(default_factory=list)
    renamings: list[tuple[str, str, float]] = field(default_factory=list)
    source: dict[str, str] = field(default_factory=dict)
    autocorrelation: dict[str, float] = field(default_factory=dict)
    draws: dict[str, Draws] = field(default_factory=dict)
    chains: dict[str, tuple[int, int, float]] = field(default_factory=dict)
    """The steps, the walkers and the autocorrelation time of the draws."""
    band_ends: dict[str, tuple[str, str]] = field(default_factory=dict)


NO_NOTE = Note()
