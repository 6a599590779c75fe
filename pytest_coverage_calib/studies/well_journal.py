"""Keeps what a model's real heads gave beside the journal of its twins, so that an unchanged model needs no fit."""

import json

from ..engine.plain import from_plain, to_plain
from ..engine.run import Job
from ..engine.settings import IN_THE_KEY
from ..engine.sharing.messages import Keep, Link, Recall
from ..wells.digest import digest_of
from .well import Well
from .well_result import RealHeads


class WellJournal:
    """Unless all the job's inputs are known, it keeps nothing."""

    def __init__(self, link: Link, job: Job, well: Well) -> None:
        self._link, self._name, self._well = link, f"{job.identity} on its real heads", well
        self._inputs = job.inputs and digest_of(job.inputs, [getattr(job.settings, name) for name in IN_THE_KEY])

    def recall(self) -> RealHeads | None:
        content = self._inputs and self._link.ask(Recall(self._name, self._inputs))
        if not content:
            return None
        is_corrected, stored = json.loads(content)
        real: RealHeads = from_plain(stored, RealHeads)
        if not self._well.correct:
            return real._replace(corrected=None)
        return real if is_corrected else None

    def keep(self, real: RealHeads) -> RealHeads:
        if self._inputs:
            self._link.ask(Keep(self._name, self._inputs, json.dumps([self._well.correct, to_plain(real)]).encode()))
        return real
