"""Joins what a well's real heads gave with the result of its twins."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from ..engine.column import Column
from ..engine.result import NOT_JUDGED, CheckResult, Fault, ParameterResult, WellFigures
from ..engine.results.figures import add_stated
from ..engine.settings import Settings
from ..stats.intervals import half_width
from ..values import HeldOut, Stated
from ..wells.corrected import Corrected
from ..wells.own_years import OwnYears
from ..wells.quantities import About
from ..wells.record import Record


class RealHeads(NamedTuple):
    """What a well's real heads gave. `lacking` has why its model does not have some quantities."""

    stated: dict[str, Stated]
    held_out: HeldOut | None = None
    plot: dict[str, Any] | None = None
    corrected: dict[str, Corrected] | None = None
    lacking: dict[str, str] | None = None
    about: dict[str, About] | None = None
    years: dict[str, OwnYears] | None = None
    autocorrelation: float = math.nan
    record: Record | None = None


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
        about = (real.about or {}).get(one.name)
        one.well = one.well._replace(caveat=about.caveat if about else "")
        if found := (real.corrected or {}).get(one.name):
            one.well = one.well._replace(
                low=found.low, high=found.high, note=found.note(about), measured=found.measured
            )
            one.well = one.well if math.isnan(found.estimate) else one.well._replace(estimate=found.estimate)
        one.well = one.well._replace(scatter=(real.years or {}).get(one.name, OwnYears()).scatter)
    lacking = [
        ParameterResult(name, "parameter", well=WellFigures(why_lacking=f"This model has none. {why}"))
        for name, why in (real.lacking or {}).items()
    ]
    parameters = [*parameters, *lacking]
    plots = (result.plots or {}) | {"well": real.plot} if real.plot else result.plots
    result = replace(result, parameters=parameters, held_out=real.held_out, plots=plots)
    return _with_refuted(result, settings, real) if settings and result.error is None else result


def refuted(settings: Settings, real: RealHeads) -> list[str]:
    """Name the judged rows whose own years scatter too much for the stated error to reach the allowed coverage."""
    columns = [column for column in columns_of(real) if settings.judges(column) and not settings.baseline]
    found = []
    for column in columns:
        years, allowed = (real.years or {}).get(column.name, OwnYears()), settings.allowed(column)
        if allowed and allowed.low > 0:
            most = half_width(settings.target) / half_width(allowed.low)
            # The twins' own rules use about half of the risk.
            is_sure = years.chance < settings.alpha / 2 / len(columns) and allowed.centre == settings.target
            found += [column.name] if is_sure and years.scatter > most else []
    return found


def settings_for_twins(settings: Settings, real: RealHeads) -> Settings | None:
    """Leave out the rows that have failed already. None if no twins are needed; a fixed count of them always runs."""
    if not (failed := refuted(settings, real)) or settings.runs:
        return settings
    rest = [column for column in columns_of(real) if column.name not in failed]
    if settings.decide == "first" or not any(map(settings.judges, rest)):
        return None
    narrowed = settings.for_columns(rest)
    return replace(narrowed, ignore=(*narrowed.ignore, *failed))


def _with_refuted(result: CheckResult, settings: Settings, real: RealHeads) -> CheckResult:
    if not (failed := refuted(settings, real)):
        return result
    for one in result.parameters:
        if one.name in failed:
            one.verdict, one.failing, one.autocorrelation = "fail", ["scatter", *one.failing], real.autocorrelation
    faults = [*(Fault("scatter", name, ["scatter"], [name]) for name in failed), *result.grounds.faults]
    grounds = replace(result.grounds, faults=faults, ruled_out=[], close=[], is_refuted=True)
    result = replace(result, target=settings.target, tol=settings.tol, alpha=settings.alpha, beta=settings.beta)
    return replace(result, ruling="fail", grounds=grounds, decide=settings.decide, seed=settings.seed)


def columns_of(real: RealHeads) -> list[Column]:
    return [Column.parameter(name, nuisance=one.nuisance) for name, one in real.stated.items()]
