"""Which fits failed and which intervals hold the truth: the one place, for checks and for tables alike."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..values import Array
from .batch import FIELDS
from .settings import Column, Settings

ESTIMATE, TRUTH, STDERR, LOW, HIGH, COVERED, FAILED, AT_BOUND = range(len(FIELDS))


def score(cells: Array, columns: Sequence[Column], fits: Iterable[Sequence[int]], settings: Settings) -> None:
    """Fill in `covered` and `failed` of `cells`, which is (replicate, column, field).

    Each of `fits` has the positions of one fit's parameters; a judged one that is not finite fails them all. What is
    marked as failed already stays so, and fails no other. Bands come with their shares, and are in no fit.
    """
    for positions in map(list, fits):
        own = cells[:, positions]
        marked = own[..., FAILED] == 1
        unusable = ~np.isfinite(own[..., [ESTIMATE, STDERR, LOW, HIGH]]).all(axis=-1)
        judged = np.array([settings.judges(columns[position]) for position in positions], dtype=bool)
        failed = marked | unusable | (unusable & ~marked & judged).any(axis=1, keepdims=True)
        cells[:, positions, FAILED] = failed
        cells[:, positions, COVERED] = (
            ~failed & (own[..., LOW] <= own[..., TRUTH]) & (own[..., TRUTH] <= own[..., HIGH])
        )
