"""Works out how many stored runs must come out the same again for an answer to stand.

A change that overturns an answer must affect a certain share of the runs on which that answer rests. If it does, r of
them, drawn at random, all come out as stored with a chance of at most (1 - share) ** r.
"""

import math
from typing import NamedTuple

import numpy as np

from ..values import Array


class Support(NamedTuple):
    """The runs on which an answer rests, as booleans, and the least share of them that a change must affect."""

    runs: Array
    share: float

    def replays(self, risk: float) -> int:
        """Count the runs that show such a change, but for `risk`."""
        if not self.share > 0:
            return len(self.runs)
        return math.ceil(math.log(risk) / math.log1p(-self.share)) if self.share < 1 else 1


def of_mean(room: Array, gap: float) -> Support:
    """Find the support of a mean that must move by `gap`, where each run can move by its `room` at most.

    The stored mean may have been lucky, so the gap is taken one standard error shorter.
    """
    rests, gap = room > 0, gap - float(room.std()) / math.sqrt(len(room))
    return Support(rests, gap / float(rests.mean() * room.max()) if rests.any() else 1.0)


def of_bias(runs: int, gap: float, largest_move: float = math.inf) -> Support:
    """Find the support of a bias that must move by `gap` standard deviations.

    Errors that move also widen the spread, so by Cantelli's inequality a share f moves the bias by sqrt(f / (1 - f))
    at most; half of that share allows for a change that picks its runs. A limit in units has no such bound, and takes
    each error to move by `largest_move` standard deviations at most.
    """
    share = min(0.5 / (1 + gap**-2), gap / largest_move if math.isfinite(largest_move) else 1.0) if gap > 1e-9 else 0.0
    return Support(np.ones(runs, dtype=bool), share)
