"""`report_models`: what to report of each well of a network, from its real heads alone."""

import math
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..engine.recording.runner import one_thread
from ..engine.result import CheckResult
from ..engine.run import BaselinePlace, Job, MakeFitter, Outcome
from ..engine.settings import Settings
from ..engine.sharing.messages import Link
from ..engine.sharing.steps import Steps
from ..fits import pastas_api
from ..limits import DEFAULT_ALPHA, DEFAULT_BETA, TARGET
from ..reports import sheet_formats
from ..reports.sheets import USUAL_UNIT, Figure, Sheet, length_in, unit_of
from ..reports.spreadsheet import rows_as_csv
from ..reports.terminal import Terminal
from ..values import CalibError, NotReproduced
from ..wells.quantities import About, check_period_of, check_quantities
from ..wells.record import record_of
from ..wells.sources import models_in
from ..wells.stored import InMemory
from .bodies import settings_of_call
from .campaign import Entry, deadline_after, run_campaign
from .display import as_html, write_for_user
from .journals import journal_folder
from .pools import pool_of
from .software import software_digest
from .well import Well, wells_of
from .well_check import look_at_real_heads
from .well_choice import require_patterns_match
from .well_result import RealHeads

if TYPE_CHECKING:
    import pandas as pd

_UNREACHED = "The work stopped before this well was done, as it does at max_time. With resume=True a next call goes on."


class Report:
    """The figures of many wells."""

    def __init__(self, sheets: list[Sheet], level: float) -> None:
        self._sheets, self._level = sorted(sheets, key=lambda sheet: bool(sheet.error)), level

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each well and figure. A well that could not be used has one row, with the cause in `note`."""
        import pandas as pd

        return pd.DataFrame(sheet_formats.rows_of(self._sheets, self._level), columns=sheet_formats.COLUMNS)

    def to_html(self, path: str | os.PathLike[str], title: str = "Groundwater figures") -> None:
        """One page that needs no network: an overview, and for each well a sheet that prints on A4."""
        write_for_user(path, sheet_formats.to_html(self._sheets, self._level, title))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """The table, for Excel."""
        write_for_user(path, rows_as_csv(sheet_formats.COLUMNS, sheet_formats.rows_of(self._sheets, self._level)))

    def __repr__(self) -> str:
        return sheet_formats.to_text(self._sheets, self._level, Terminal(100))

    def _repr_html_(self) -> str:
        return as_html(sheet_formats.tally(self._sheets), self.table.drop(columns=["sentence", "held_out_reason"]))


@dataclass
class _ReportedWell(Well):
    """A well whose real heads also give its sheet. Its quantities are corrected whatever `params` selects."""

    @property
    def stages(self) -> list[str]:
        return [*super().stages, "add_record"]

    def add_record(self, settings: Settings, so_far: RealHeads) -> RealHeads:
        with one_thread():
            return so_far._replace(plot=None, record=record_of(self._original, self._rows, settings.target))

    def _to_correct(self, settings: Settings, real: RealHeads) -> list[str]:
        return list(dict.fromkeys([*self._rows, *super()._to_correct(settings, real)]))

    def _is_all_in_its_digest(self) -> bool:
        # There are no runs to replay, so without this a model in memory could never be resumed.
        return not isinstance(self.model, InMemory) or pastas_api.has_only_own_parts(self.model.model)


def report_models(
    source: Any,
    quantities: Any = ("GHG", "GLG"),
    *,
    period: Any = None,
    unit: str | None = None,
    params: str | Iterable[str] = (),
    level: float = 0.95,
    solve: Mapping[str, Mapping[str, Any]] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    max_time: float | None = None,
    resume: bool | str | os.PathLike[str] = False,
    progress: bool | None = None,
) -> Report:
    """Find each well's figures with corrected intervals, and whether its real heads bear its model out.

    `source`, `solve`, `executor`, `workers` and `progress` are as for `check_models`, and `quantities` and `period` as
    for `corrected_intervals`. `params` adds parameters. `unit` is that of the heads, such as "m NAP"; a model with
    another "unit" in their metadata keeps that. After `max_time` seconds the wells that are not done are listed as
    such. `resume` is True, or a folder, to keep each well's results and reuse them while it is unchanged.
    """
    deadline, journals = deadline_after(max_time), journal_folder(resume, False)
    asked, level = check_quantities(quantities), TARGET.require("level", level)
    if unit is not None and not (isinstance(unit, str) and unit.strip()):
        raise CalibError(f"unit={unit!r} cannot be used: write that of the heads, such as 'm' or 'm NAP'.")
    keywords = {"target": level, "params": params or ()}
    settings, period = settings_of_call(keywords, DEFAULT_ALPHA, DEFAULT_BETA), check_period_of(asked, period)
    if not (asked or settings.params):
        raise CalibError("There is nothing to report. Name quantities, such as ['GHG', 'GLG'], or params=.")
    models, software = models_in(source), journals and software_digest("report", settings.params)
    require_patterns_match(keywords, models, asked)
    found: dict[str, RealHeads] = {}
    entries = []
    for well in wells_of(models, solve, partial(_ReportedWell, quantities=asked, correct=True, period=period)):
        name, inputs = well.model.name, well.inputs(software) if software else None
        job = Job(CheckResult(name), f"{name} to report", settings, BaselinePlace(), inputs)
        entries.append(Entry(job, well.portable, [partial(_look, well, found)]))
    outcomes = run_campaign(entries, "wells", pool_of(executor, workers), deadline, journals, progress)
    return Report([_sheet(one, found.get(one.result.id), unit and unit.strip(), level) for one in outcomes], level)


def _look(well: Well, found: dict[str, RealHeads], job: Job, link: Link, make_fitter: MakeFitter) -> Steps[Outcome]:
    if real := (yield from look_at_real_heads(well, job, link, len(well.stages))):
        found[well.model.name] = real
    return Outcome(job.blank)


def _sheet(outcome: Outcome, real: RealHeads | None, unit: str | None, level: float) -> Sheet:
    result = outcome.result
    if isinstance(outcome.raised, NotReproduced):
        remedy = (
            f"Solve and save it again, or pass what it was solved with, as solve={{{result.id!r}: {{'weights': ...}}}}."
        )
        return Sheet(result.id, f"{outcome.raised.symptom} {remedy}")
    if not (real and (record := real.record)):
        return Sheet(result.id, " ".join((result.error or _UNREACHED).split()))
    lacking, head_unit = real.lacking or {}, record.head_unit or unit or USUAL_UNIT
    if unit and length_in(unit) == length_in(head_unit):  # It may add a datum, but not call centimetres metres.
        head_unit = unit
    if not real.corrected:
        first = next((f" {name}: {why}" for name, why in lacking.items()), "")
        return Sheet(result.id, f"It has none of the figures that were asked for.{first}")
    figures = []
    for name, interval in real.corrected.items():
        about = (real.about or {}).get(name, About(name, record.years))
        estimate = real.stated[name].estimate if math.isnan(interval.estimate) else interval.estimate
        figures.append(Figure(name, about, estimate, interval, unit_of(name, about, head_unit, record), level))
    sheet = Sheet(result.id, "", figures, lacking, real.held_out, record, head_unit)
    return replace(sheet, is_unit_assumed=not (unit or record.head_unit))
