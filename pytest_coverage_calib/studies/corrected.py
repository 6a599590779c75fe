"""`corrected_intervals`: what to report where the stated intervals do not hold."""

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import pandas as pd

from ..engine.column import Column
from ..engine.recording.runner import TURN, one_thread
from ..engine.settings import Settings
from ..fits import pastas_api
from ..limits import SEED, TARGET
from ..reports.corrected import ASSUMPTION, apart_from_code, lack_of_structure
from ..stats.intervals import half_width
from ..values import TO_GET_IT, CalibError
from ..wells.band import band_of
from ..wells.corrected import Call, correct, run_here
from ..wells.derived import stated_quantities
from ..wells.likelihood import Likelihood
from ..wells.own_years import OwnYears, own_years
from ..wells.period import check_period, last_with_stresses
from ..wells.preparation import original_of
from ..wells.profiler import Profiler
from ..wells.quantities import check_period_of, check_quantities, quantities_of
from ..wells.structure import structure_in, what_it_lacks
from .display import as_html
from .packed import Packed
from .progress import progress_bar

_COLUMNS = ["estimate", "stated_low", "stated_high", "low", "high", "scatter", "measured", "note"]


class Intervals(pd.DataFrame):  # type: ignore[misc]  # pandas has no types here.
    """A DataFrame that shows what it assumes."""

    def __repr__(self) -> str:
        parts = {name: apart_from_code(note) for name, note in self.get("note", {}).items()}
        notes = [f"{name}: {words}" for name, (words, _) in parts.items() if words]
        notes += [f"{TO_GET_IT}\n    {code}" for code in {code for _, code in parts.values() if code}]
        table = pd.DataFrame(self).drop(columns="note", errors="ignore")
        table = table.drop(
            columns=[name for name in ("scatter", "measured") if name in table and table[name].isna().all()]
        )
        figures = table.to_string(float_format="{:.5g}".format, formatters={"scatter": "{:.2f}".format}, na_rep="")
        return "\n".join([figures, *notes, self._footer()])

    def _repr_html_(self) -> str:
        return as_html(self._footer(), self.reset_index())

    def _footer(self) -> str:
        return f"{lack_of_structure(lacks)} {ASSUMPTION}" if (lacks := self.attrs.get("lacks")) else ASSUMPTION


def corrected_intervals(
    model_or_path: Any,
    quantities: Any = None,
    *,
    period: Any = None,
    level: float = 0.95,
    params: str | Iterable[str] | None = None,
    seed: int = 0,
    solve: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Compute intervals that allow for the error that the record's own years show, beside those Pastas states.

    There is a row for each physical parameter, or each that `params` matches, and for each of `quantities`:
    {name: function of the parameters}, or a list of "GHG", "GLG", "t95", "recharge" and "drawdown". `period` is the
    years that those are about, as ("1991", "2020") or as 8 for the last eight; by default those of the calibration.
    """
    level, seed, settings = (
        TARGET.require("level", level),
        SEED.require("seed", seed),
        Settings.parse({"params": params}),
    )
    period = check_period_of(check_quantities(quantities), period)
    original = original_of(model_or_path, solve)
    with pastas_api.quietly():
        own = quantities_of(original.solved, quantities, period)
    columns = [Column.parameter(name) for name in (*original.physical, *own)]
    settings.check_patterns(columns, [])
    names = [column.name for column in columns if column.name in own or settings.judges(column)]
    if not names:
        raise CalibError("params=[] and no quantities leave nothing to correct. Leave params= out.")
    stated = original.stated | stated_quantities(original, own)
    with one_thread(), progress_bar("corrected intervals", "steps", progress, is_brief=True) as bar:
        with pastas_api.quietly():
            years = own_years(Likelihood(original, own), stated)
        found = correct(original, names, own, level, seed, partial(_run, executor, bar))
    rows = {}
    for name in names:
        estimate, half = stated[name].estimate, half_width(level) * stated[name].stderr
        one, scatter = found[name], years.get(name, OwnYears()).scatter
        note = one.note(own[name].about if name in own else None)
        shown = estimate if math.isnan(one.estimate) else one.estimate
        rows[name] = shown, estimate - half, estimate + half, one.low, one.high, scatter, one.measured, note
    table = Intervals(pd.DataFrame.from_dict(rows, orient="index", columns=_COLUMNS).rename_axis("parameter"))
    table.attrs["lacks"] = what_it_lacks(structure_in(original))
    table.attrs["better_optimum"] = next((one.better for one in found.values() if one.better), None)
    return table


def corrected_band(
    model_or_path: Any,
    tmin: Any = None,
    tmax: Any = None,
    *,
    level: float = 0.95,
    solve: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Compute a prediction band for heads that the model has not seen: `simulated`, `low` and `high` at each time step.

    By default it runs from the start of the calibration for as long as all stresses do. It widens with the time from
    the calibration, and under stresses that are unlike the calibration's.
    """
    level, period = TARGET.require("level", level), check_period((tmin, tmax), "tmin= and tmax=")
    original = original_of(model_or_path, solve)
    end = period.last or last_with_stresses(original.solved, original.steps)
    with one_thread():
        return band_of(original, period._replace(last=max(end, period.first or end) if tmax is None else end), level)


def _call(packed: Packed[Profiler], call: Call) -> Any:
    with TURN, one_thread():
        return run_here(packed.value, [call])[0]


def _run(executor: Executor | None, bar: Any, profiler: Profiler, calls: list[Call]) -> list[Any]:
    here = (run_here(profiler, [call])[0] for call in calls)
    bar.total, results = bar.n + len(calls), []
    for result in executor.map(partial(_call, Packed(profiler)), calls) if executor else here:
        results.append(result)
        bar.update()
    return results
