"""The one rule for reuse: stored runs stand if they come out the same again."""

from bisect import bisect_right

import numpy as np

from ...limits import QUICK_REPLAYS
from ...stats.sides import FAILED_FITS
from ...stats.support import Support
from ...synthetic.global_random import REPLAYS, stream
from ...values import Array
from ..judging.check import Check
from ..recording.batch import Batch
from ..recording.fingerprint import how_heads_moved
from ..recording.record import NO_NOTE
from .messages import Opened

# The rest of each risk is for the fresh run that follows a difference, and for stored runs that had luck.
_SHARE_OF_RISK = 1 / 3
# A change to this share of the runs could settle an undecided check, or count against a new baseline for good.
_SMALL_CHANGE = 0.01


class Stale(Exception):
    """A stored run comes out differently now."""


class Replays:
    """The stored runs that a check has read, and which of them have come out the same."""

    def __init__(self, opened: Opened, check: Check) -> None:
        self._spans, self._check, self._needs_none = opened.stored, check, opened.has_same_inputs
        self._raised = opened.raised
        self._batches: list[Batch] = []
        self._timed_out: set[int] = set()
        self._asked: set[int] = set()
        self.confirmed = 0

    @property
    def reused(self) -> int:
        """How many of the check's runs came from the journal."""
        return sum(max(min(stop, self._check.table.size) - start, 0) for start, stop in self._spans)

    @property
    def is_needed(self) -> bool:
        return bool(self._batches)

    @property
    def is_waiting(self) -> bool:
        return self.confirmed < len(self._asked)

    def is_stored(self, index: int) -> bool:
        position = bisect_right(self._spans, index, key=lambda span: span.start)
        return position > 0 and index < self._spans[position - 1].stop

    def note(self, batch: Batch) -> None:
        """Keep the next batch for comparing, if it is a stored one."""
        if not self._needs_none and self.is_stored(batch.start):
            self._batches.append(batch)
            self._timed_out |= {batch.start + offset for offset, note in batch.notes.items() if note.timed_out}

    def few(self) -> list[int]:
        """Choose the runs for a first look, or for a quick pass."""
        return self._in_random_order()[:QUICK_REPLAYS].tolist() if self.is_needed else []

    def enough(self) -> list[int]:
        """Choose the runs that keep the risks of the check's ruling, whatever has changed."""
        if not self.is_needed:
            return []
        check, order = self._check, self._in_random_order()
        # Any fit could be a failed one now, also where no answer rests on that.
        is_delicate = check.mode == "save" or check.judge.ruling == "undecided"
        anywhere = Support(np.ones(check.table.size, dtype=bool), _SMALL_CHANGE if is_delicate else FAILED_FITS.excess)
        chosen = set(self._raised)
        for support, fails in [(anywhere, False), *check.judge.supports()]:
            count = support.replays(_SHARE_OF_RISK * (check.settings.alpha if fails else check.settings.beta))
            chosen.update(order[support.runs[order]][: max(count, QUICK_REPLAYS)].tolist())
        return list(chosen)

    def ask(self, indices: list[int]) -> tuple[int, ...]:
        """Give those that are stored and not yet asked for, lowest first: a fresh run would need those first too."""
        new = tuple(sorted(index for index in {*indices} - self._asked if self._batch_with(index)))
        self._asked.update(new)
        return new

    def compare(self, now: Batch) -> None:
        stored = self._batch_with(now.start)
        assert stored
        then = stored.only(now.start)
        has_read_index = self._check.table.first_to_read_index < self._check.table.size
        begins_to_read_index = now.notes.get(0, NO_NOTE).read_index and not has_read_index and self._check.done
        if (
            not then.starts_like(now)
            or _names(then) != _names(now)
            or _has_other_data(then, now)
            or begins_to_read_index
        ):
            raise Stale(f"replicate {now.start} now gives another result, so the data or the code differ")
        self.confirmed += 1

    def _batch_with(self, index: int) -> Batch | None:
        position = bisect_right(self._batches, index, key=lambda batch: batch.start)
        batch = self._batches[position - 1] if position else None
        return batch if batch and index < batch.start + batch.count else None

    def _in_random_order(self) -> Array:
        """Shuffle all runs, since the stored ones may be of several days or walk through a list. Run 0 comes first.

        Whether a fit beats its time limit depends on the moment, so those are left out unless they could be why the
        check does not pass.
        """
        keys = stream(self._check.settings.seed, REPLAYS).random(self._check.table.size)
        keys[:1] = -1
        order = np.argsort(keys)
        return (
            order
            if self._check.judge.ruling in ("fail", "undecided")
            else order[~np.isin(order, list(self._timed_out))]
        )


def _has_other_data(then: Batch, now: Batch) -> bool:
    """Compare the heads themselves: a fault in Pastas' simulation can move them and leave the fit as it was."""
    old, new = (batch.notes.get(0, NO_NOTE) for batch in (then, now))
    return bool(how_heads_moved(old.data, new.data, of_twins=False))


def _names(batch: Batch) -> set[str]:
    """List what a report would show of a run besides its fits: its extras, and why it failed."""
    return {*(batch.layout.extras if batch.layout else ()), batch.notes.get(0, NO_NOTE).failure or ""}
