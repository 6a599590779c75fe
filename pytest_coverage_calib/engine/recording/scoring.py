"""Which fits failed and which intervals hold the truth: the one place, for checks and for tables alike."""

from collections.abc import Iterable

import numpy as np

from ...values import Array
from .record import Record


def score(records: Record[Array], fits: Iterable[slice | list[int]], judged: Array) -> None:
    """Fill in `covered` and `failed`. `judged` is true or false for each column.

    Each of `fits` has the positions of one fit's parameters; a judged one that is not finite fails them all. What is
    marked as failed already stays so, and fails no other. Bands come with their shares, and are in no fit.
    """
    unusable = ~np.isfinite([records.estimate, records.stderr, records.low, records.high]).all(axis=0)
    failed, holds = records.failed == 1, (records.low <= records.truth) & (records.truth <= records.high)
    failing_all = unusable & ~failed & judged
    failed |= unusable
    for fit in fits:
        if failing_all.any():
            failed[:, fit] |= failing_all[:, fit].any(axis=1, keepdims=True)
        records.failed[:, fit], records.covered[:, fit] = failed[:, fit], (holds & ~failed)[:, fit]
