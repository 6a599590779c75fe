"""A stored model in a campaign."""

from dataclasses import replace
from pathlib import Path

from ..engine.result import CheckResult
from ..engine.run import BaselinePlace, Job
from ..engine.settings import Settings
from ..engine.storage.files import safe_name
from .campaign import Entry, Turn
from .parcel import Parcel
from .well import NOT_SELECTED, Well
from .well_journal import WellJournal
from .well_result import RealHeads, completed, settings_for


def _survey(parcel: Parcel[Well]) -> RealHeads:
    return parcel.open().survey()


def _examine(parcel: Parcel[Well], settings: Settings) -> RealHeads:
    return parcel.open().examine(settings)


class WellEntry(Entry):
    def __init__(
        self, well: Well, settings: Settings, baselines: Path, inputs: str | None, *, save: bool, quick: bool
    ) -> None:
        name = well.model.name
        path = str(baselines / f"{safe_name(name, name)}.txt")
        blank, place = CheckResult(name, model=name), BaselinePlace(path, path, name)
        super().__init__(Job(blank, name, settings, place, inputs, quick, save=save, lenient=True))
        self._well, self._is_examined = well, False
        self._real: RealHeads | None = None

    def body(self) -> Well:
        return replace(self._well, model=self._well.model.portable())

    def survey(self, turn: Turn) -> None:
        kept = self._journal(turn).recall()
        self._real, self._is_examined = kept or turn.ask(_survey), kept is not None

    def settings(self, turn: Turn) -> Settings | None:
        if not (self._real and self._is_examined):
            found = turn.ask(_examine, self.job.settings)
            self._real, self._is_examined = self._journal(turn).keep(found), True
        if not (settings := settings_for(self.job.settings, self._real)):
            self.result = replace(self.result, unfinished=NOT_SELECTED)
        return settings

    def completed(self) -> CheckResult:
        settings, real = self.job.settings, self._real
        return completed(self.result, settings_for(settings, real), real, settings.target) if real else self.result

    def _journal(self, turn: Turn) -> WellJournal:
        return WellJournal(turn.link, self.job, self._well)
