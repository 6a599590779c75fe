"""Makes sure that a pool's workers run the caller's body, and do not repeat each other's draws."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from ..engine.recording.alarms import Overdue
from ..engine.recording.batch import Batch
from ..engine.storage.entries import Finished
from ..values import CalibError

_REPEATED = (
    "The body draws from a generator that lasts from one replicate to the next, such as one made at the top of a "
    "script. Each worker has a copy of it, so they repeat each other's draws. Draw from calib.rng."
)
# After the first comparison, one lease in so many is compared, for as long as that costs this little.
_EVERY, _SECONDS, _SHARE_OF_TIME = 4, 0.2, 0.01


class SameBody:
    """Sees what workers hand in, and runs some of it here too. That is safe, since a worker has survived it."""

    def __init__(self) -> None:
        self._is_repeatable: bool | None = None
        self._seen: dict[bytes, int] = {}
        self._leases, self._spent, self._began = 0, 0.0, math.inf

    def check(self, results: list[Finished], run_here: Callable[[int], Batch]) -> None:
        self._leases, now = self._leases + 1, time.monotonic()
        self._began = min(self._began, now)
        is_due = self._leases % _EVERY == 0 and self._spent < _SECONDS + _SHARE_OF_TIME * (now - self._began)
        if self._is_repeatable and not is_due:
            return
        batches = [batch for result in results if (batch := Batch.decode(result.batch)).layout]
        if batches and self._is_repeatable is not False:
            with suppress(Overdue):
                self._compare(batches[0], run_here)
            self._spent += time.monotonic() - now
        for batch in batches:
            self._refuse_repeats(batch)

    def _compare(self, there: Batch, run_here: Callable[[int], Batch]) -> None:
        first = run_here(there.start)
        second = first if self._is_repeatable and first.starts_like(there) else run_here(there.start)
        if any(note.timed_out for batch in (first, second) for note in batch.notes.values()):
            return
        self._is_repeatable, is_same = first.starts_like(second), first.starts_like(there)
        if is_same and not self._is_repeatable:
            raise CalibError(_REPEATED)
        if self._is_repeatable and not is_same:
            raise CalibError(
                f"The workers give another result for replicate {there.start} than this process, so they have an older "
                "function, other data or other packages. Start a new executor, if you gave one. New workers import "
                "modules afresh, so pass what your script sets in a module as an argument."
            )

    def _refuse_repeats(self, batch: Batch) -> None:
        """Tell copies of one generator from chance that the seed does not reach, which is no fault."""
        if self._is_repeatable is False:
            indices = (batch.start + offset for offset in range(batch.count) if offset not in batch.lost)
            for index, row in zip(indices, batch.contents.records.estimate, strict=True):
                if (row == row).any() and self._seen.setdefault(row.tobytes(), index) != index:
                    raise CalibError(_REPEATED)
