"""Joins what a well's real heads gave with the result of its twins."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..engine.column import Column
from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult, WellFigures
from ..engine.results.figures import add_stated
from ..engine.settings import Settings
from ..values import HeldOut, Stated
from ..wells.corrected import Corrected
from ..wells.quantities import why_lacking


class RealHeads(NamedTuple):
    """What a well's real heads gave. `lacking` has the quantities that its model does not have."""

    stated: dict[str, Stated]
    held_out: HeldOut | None = None
    plot: dict[str, Any] | None = None
    corrected: dict[str, Corrected] | None = None
    lacking: tuple[str, ...] = ()
    caveats: dict[str, str] | None = None


def settings_for(settings: Settings, real: RealHeads) -> Settings | None:
    """Narrow the settings to one model; None if they leave nothing of it to judge."""
    columns = columns_of(real)
    on_bound = tuple(name for name, one in real.stated.items() if one.on_bound and not settings.baseline)
    own = replace(settings.for_columns(columns), on_bound=on_bound)
    return own if any(map(own.judges, columns)) else None


def completed(result: CheckResult, settings: Settings | None, real: RealHeads, level: float) -> CheckResult:
    """Add what the real heads gave to a result. A model that had no usable run still gets its rows."""
    parameters = result.parameters
    if not parameters and not result.error and result.ruling is None:
        for column in columns_of(real):
            verdict = "undecided" if settings and settings.judges(column) else NOT_JUDGED
            parameters = [*parameters, ParameterResult(column.name, "parameter", column.nuisance, verdict)]
    add_stated(parameters, real.stated, settings or Settings(target=level))
    for one in parameters:
        one.well = one.well._replace(caveat=(real.caveats or {}).get(one.name, ""))
        if found := (real.corrected or {}).get(one.name):
            one.well = one.well._replace(low=found.low, high=found.high, note=found.note)
    lacking = [
        ParameterResult(name, "parameter", well=WellFigures(why_lacking=why_lacking(name))) for name in real.lacking
    ]
    parameters = [*parameters, *lacking]
    plots = (result.plots or {}) | {"well": real.plot} if real.plot else result.plots
    return replace(result, parameters=parameters, held_out=real.held_out, plots=plots)


def columns_of(real: RealHeads) -> list[Column]:
    return [Column.parameter(name, nuisance=one.nuisance) for name, one in real.stated.items()]
