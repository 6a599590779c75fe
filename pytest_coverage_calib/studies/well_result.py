"""Joins what a well's real heads gave with the result of its twins."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..engine.column import Column
from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..engine.results.figures import add_stated
from ..engine.results.reasons import reason_without_failure
from ..engine.settings import Settings
from ..values import Stated
from ..wells.corrected import Corrected
from ..wells.quantities import why_lacking


class RealHeads(NamedTuple):
    stated: dict[str, Stated]
    held_out: dict[str, Any] | None = None
    plot: dict[str, Any] | None = None
    corrected: dict[str, Corrected] | None = None
    lacking: tuple[str, ...] = ()


def settings_for(settings: Settings, real: RealHeads) -> Settings | None:
    """None if they leave nothing of this model to judge."""
    columns = columns_of(real)
    on_bound = tuple(name for name, one in real.stated.items() if one.on_bound and not settings.baseline)
    own = replace(settings.for_columns(columns), on_bound=on_bound)
    return own if any(map(own.judges, columns)) else None


def completed(result: CheckResult, settings: Settings | None, real: RealHeads, level: float) -> CheckResult:
    """With what the real heads gave. A model that had no usable run still has its rows."""
    parameters = result.parameters
    if not parameters and not result.error and result.ruling is None:
        for column in columns_of(real):
            verdict = "undecided" if settings and settings.judges(column) else NOT_JUDGED
            parameters = [*parameters, ParameterResult(column.name, "parameter", column.nuisance, verdict)]
    add_stated(parameters, real.stated, level)
    for one in parameters:
        if real.corrected and one.name in real.corrected:
            one.low, one.high, one.note = real.corrected[one.name]
        is_lenient = settings is not None and one.name in settings.on_bound
        one.reason = one.reason or reason_without_failure(one, result, is_lenient=is_lenient)
    lacking = [
        ParameterResult(name, "parameter", verdict=NOT_JUDGED, reason=why_lacking(name)) for name in real.lacking
    ]
    parameters = [*parameters, *lacking]
    plots = (result.plots or {}) | {"well": real.plot} if real.plot else result.plots
    return replace(result, parameters=parameters, held_out=real.held_out, plots=plots)


def columns_of(real: RealHeads) -> list[Column]:
    return [Column(name, name, "", False, one.nuisance) for name, one in real.stated.items()]
