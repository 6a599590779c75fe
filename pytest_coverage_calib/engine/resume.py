"""Whether stored replicates are those that the check would give now."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .batch import Batch
from .dispatcher import Dispatcher
from .inputs import Input, Inputs
from .journal import Key
from .settings import Settings

_ALWAYS_REPEATED = 3
_ONE_IN = 20


class Choice(NamedTuple):
    journal: str | None = None
    remark: str | None = None


def choose_journal(
    dispatcher: Dispatcher, check: str, key: Key, inputs: Inputs, settings: Settings, run: Callable[[int], Batch]
) -> Choice:
    """The fullest journal whose inputs are unchanged, and of which some replicates come out the same again."""
    enough = math.ceil(math.log(settings.beta) / math.log(1 - 1 / _ONE_IN))

    def differing(journal: str, count: int) -> str | None:
        if not (samples := dispatcher.samples(check, journal, count)):
            return "the journal is in use by another run"
        for payload, indices in samples:
            batch = Batch.decode(payload)
            for index in indices:
                stored = _one_of(batch, index)
                # Whether a fit beats its time limit depends on the moment, so those prove nothing.
                if (stored.layout or settings.timeout is None) and not stored.starts_like(run(index)):
                    return f"replicate {index} now gives another result, so the data or the code differ"
        return None

    candidates, reason = dispatcher.stored(check, key)
    for journal, size, read in candidates:
        stored = [Input(*one) for one in read]
        if reason := inputs.compare(stored).change or differing(journal, _ALWAYS_REPEATED):
            continue
        change, doubt = inputs.compare(stored)  # Again, now that the body has run.
        if reason := change or (doubt and differing(journal, enough)):
            continue
        if not doubt:
            return Choice(journal)
        repeated = f"Not all that this check read can be compared: {doubt}. So {min(size, enough)} stored runs were "
        risk = f" A change in 1 run in {_ONE_IN} escapes that at most 1 time in {1 / settings.beta:.0f}."
        return Choice(journal, f"{repeated}repeated, with the same results.{risk if size > enough else ''}")
    return Choice(None, reason and f"Started afresh: {reason}.")


def _one_of(batch: Batch, index: int) -> Batch:
    offset = index - batch.start
    if offset in batch.lost:
        return Batch(index, 1, lost=[0])
    row = offset - sum(lost < offset for lost in batch.lost)
    return Batch(index, 1, batch.layout, batch.rows[row : row + 1])
