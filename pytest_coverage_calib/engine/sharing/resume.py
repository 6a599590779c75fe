"""Whether stored replicates are those that the check would give now."""

import math
from typing import NamedTuple

from ..recording.batch import Batch
from ..settings import Settings
from ..storage.entries import Key
from ..storage.inputs import Inputs
from .hand import Hand
from .messages import DrawRepeats, FindJournals, Link

_ALWAYS_REPEATED = 3
_ONE_IN = 20


class Choice(NamedTuple):
    journal: str | None = None
    remark: str | None = None


def choose_journal(hand: Hand, check: str, key: Key, settings: Settings) -> Choice:
    """The fullest journal whose inputs are unchanged, and of which some replicates come out the same again."""
    if not (inputs := hand.inputs):
        return Choice()
    enough = math.ceil(math.log(settings.beta) / math.log(1 - 1 / _ONE_IN))

    def differing(journal: str, count: int) -> str | None:
        if not (repeats := hand.link.ask(DrawRepeats(check, journal, count))):
            return "the journal is in use by another run"
        for payload, indices in repeats:
            batch = Batch.decode(payload)
            for index in indices:
                stored = batch.only(index)
                # Whether a fit beats its time limit depends on the moment, so those prove nothing.
                if (stored.layout or settings.timeout is None) and not stored.starts_like(hand.one(index)):
                    return f"replicate {index} now gives another result, so the data or the code differ"
        return None

    candidates, reason = hand.link.ask(FindJournals(check, key))
    for journal, size, stored in candidates:
        change, doubt = inputs.compare(stored)
        if not (change or inputs.model):  # All that a stored model reads is known without a fit.
            differs = differing(journal, _ALWAYS_REPEATED)
            change, doubt = inputs.compare(stored)  # Again, now that the body has run.
            change = change or differs
        if reason := change or (doubt and differing(journal, enough)):
            continue
        if not doubt:
            return Choice(journal)
        repeated = f"Not all that this check read can be compared: {doubt}. So {min(size, enough)} stored runs were "
        risk = f" A change in 1 run in {_ONE_IN} escapes that at most 1 time in {1 / settings.beta:.0f}."
        return Choice(journal, f"{repeated}repeated, with the same results.{risk if size > enough else ''}")
    return Choice(None, reason and f"Started afresh: {reason}.")


def recall(link: Link, name: str, key: Key, inputs: Inputs) -> bytes | None:
    """What was kept with `Keep`, if nothing that it depends on is changed or in doubt."""
    for journal, _, stored in link.ask(FindJournals(name, key)).candidates:
        if not any(inputs.compare(stored)) and (found := link.ask(DrawRepeats(name, journal, 1))):
            return found[0].batch
    return None
