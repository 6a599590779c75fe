"""No end that is nearly always far from its estimate. Coverage cannot see one: the other end can do all the missing.

An end of a right interval is on the wrong side of the truth in 1 run of 40, however skewed the interval is. So only an
end that has never missed can fail, and only after so many runs that a right one would have.
"""

import math

import numpy as np

from ....stats.rules import FAIL, OK, OPEN
from ....stats.support import Support
from ....values import Array
from ...recording.record import take
from ...result import Fault
from ..gate import Gate, Question

_ENDS = ("lower end", "upper end")
_FAR = 10  # Standard deviations of the estimate.
_OFTEN = 0.1  # The right upper end for a variance from three points is near in a quarter of the runs.
_FEWEST_FOR_A_SPREAD = 10
_SDS_PER_STEP = 2 / math.sqrt(math.pi)
_SHARE_OF_ALPHA = 0.01


class EndsGate(Gate):
    rule = "ends"
    rank = 22
    share = 0.0  # A share would make every check longer. Its own risk fits in what the others leave unspent.

    def ask(self) -> list[Question]:
        # Intervals that may always cover, or are not expected to meet the target, may have any ends.
        self._asked = [
            (position, end)
            for position, column in self.judged.items()
            if column.kind == "parameter" and (allowed := self.settings.allowed(column))
            if "high" in allowed.sides and allowed.centre == self.settings.target
            for end in _ENDS
        ]
        return [Question(self.judged[position].name, end) for position, end in self._asked]

    def begin(self, alarm: float) -> None:
        self.alarm = _SHARE_OF_ALPHA * self.settings.alpha / len(self._asked)
        self._tail = (1 - self.settings.target) / 2
        self._fits_to_fail = math.ceil(math.log(self.alarm) / math.log1p(-self._tail))
        self._settled = np.zeros(len(self._asked), dtype=bool)

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        status = np.full((rows.stop - rows.start, len(self._asked)), OK)
        seen = min(rows.stop, 2 * self._fits_to_fail)  # Later runs change nothing.
        for question in np.flatnonzero(~self._settled).tolist():
            status[:, question] = self._status(question, seen)[np.minimum(np.arange(rows.start, rows.stop), seen - 1)]
        self._settled = status[-1] == OK
        return status

    def _status(self, question: int, runs: int) -> Array:
        """Give an end's status after each of the first runs."""
        reach, missed, sd = self._measure(question, runs)
        fits = np.cumsum(~np.isnan(reach))
        is_often_near = (np.cumsum(reach <= _FAR * sd) >= _OFTEN * fits) & (fits >= _FEWEST_FOR_A_SPREAD)
        settled = np.logical_or.accumulate(missed | is_often_near)
        return np.where(settled, OK, np.where(fits >= self._fits_to_fail, FAIL, OPEN))

    def _measure(self, question: int, runs: int) -> tuple[Array, Array, Array]:
        """Give for each run how far the end is from the estimate, whether it missed, and the errors' spread so far."""
        position, end = self._asked[question]
        own = take(self.table.records, (slice(runs), position))
        ends, sign = (own.low, -1) if end == _ENDS[0] else (own.high, 1)
        with np.errstate(all="ignore"):
            ends, estimates = (np.where(own.failed < 1, values, np.nan) for values in (ends, own.estimate))
            # From one run to the next, which needs no mean and no squares that could overflow.
            steps = np.abs(np.diff(estimates - own.truth, prepend=np.nan))
            count = np.cumsum(~np.isnan(steps))
            sd = np.nancumsum(steps) / count / _SDS_PER_STEP
            # Estimates that mostly repeat, as counts of a rare event do, have no spread to measure by.
            sd[np.cumsum(steps == 0) > count / 2] = np.inf
            return sign * (ends - estimates), sign * (ends - own.truth) < 0, sd

    def supports(self, runs: int, failing: Array) -> list[Support]:
        found = []
        for question, fails in enumerate(failing):
            reach, missed, sd = self._measure(question, runs)
            # A pass stands for as long as enough runs are near or any misses, and a failure until the end misses as a
            # right one does.
            near = reach <= _FAR * sd[-1]
            if near.mean() > _OFTEN and not fails:
                found.append(Support(near, 1 - _OFTEN / float(near.mean())))
            else:
                found.append(Support(missed, 1.0) if missed.any() else Support(~missed, self._tail if fails else 0.0))
        return found

    def fault(self, name: str, aspects: list[str]) -> Fault:
        measured = [self._measure(self.questions.index(Question(name, end)), self.table.size) for end in aspects]
        distance = min(float(np.nanmedian(reach) / sd[-1]) for reach, _, sd in measured)
        return super().fault(name, aspects)._replace(distance=distance)
