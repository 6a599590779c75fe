"""Keeps what a model's real heads gave beside the journal of its twins, so that an unchanged model needs no fit."""

import json
from collections.abc import Iterable

from ..engine.plain import from_plain, to_plain
from ..engine.run import Job, key_of
from ..engine.sharing.messages import Keep, Link
from ..engine.sharing.resume import recall
from ..engine.storage.entries import Input
from ..engine.storage.inputs import Inputs
from .well import RealHeads, Well


class WellJournal:
    """Without `inputs` it keeps nothing."""

    def __init__(self, link: Link, job: Job, well: Well, inputs: Inputs | None) -> None:
        self._link, self._name, self._well, self._inputs = link, f"{job.identity} on its real heads", well, inputs
        self._key = key_of(job.settings) | job.key

    def recall(self) -> RealHeads | None:
        content = self._inputs and recall(self._link, self._name, self._key, self._inputs)
        if not content:
            return None
        is_corrected, stored = json.loads(content)
        real: RealHeads = from_plain(stored, RealHeads)
        if not self._well.correct:
            return real._replace(corrected=None)
        return real if is_corrected else None

    def keep(self, real: RealHeads, elsewhere: Iterable[Input] = ()) -> RealHeads:
        """`elsewhere` is what another process read for it."""
        if self._inputs:
            content = json.dumps([self._well.correct, to_plain(real)]).encode()
            self._link.ask(Keep(self._name, self._key, [*self._inputs.all(), *elsewhere], content))
        return real
