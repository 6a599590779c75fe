"""Which fits failed and which intervals hold the truth: the one place, for checks and for tables alike."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...values import Array
from .record import Record


def score(records: Record[Array], fits: Iterable[Sequence[int]], judged: Array) -> None:
    """Fill in `covered` and `failed`. `judged` is true or false for each column.

    Each of `fits` has the positions of one fit's parameters; a judged one that is not finite fails them all. What is
    marked as failed already stays so, and fails no other. Bands come with their shares, and are in no fit.
    """
    unusable = ~np.isfinite([records.estimate, records.stderr, records.low, records.high]).all(axis=0)
    marked, holds = records.failed == 1, (records.low <= records.truth) & (records.truth <= records.high)
    failing_all = unusable & ~marked & judged
    for fit in map(list, fits):
        records.failed[:, fit] = failed = (marked | unusable)[:, fit] | failing_all[:, fit].any(axis=1, keepdims=True)
        records.covered[:, fit] = holds[:, fit] & ~failed
