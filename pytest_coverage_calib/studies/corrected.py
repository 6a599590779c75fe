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
from ..reports.corrected import ASSUMPTION, lack_of_structure
from ..stats.intervals import half_width
from ..values import CalibError
from ..wells.corrected import Call, correct, run_here
from ..wells.derived import stated_quantities
from ..wells.likelihood import Likelihood
from ..wells.own_years import OwnYears, own_years
from ..wells.preparation import original_of
from ..wells.profiler import Profiler
from ..wells.quantities import quantities_of
from ..wells.structure import structure_in, what_it_lacks
from .display import as_html
from .packed import Packed

_COLUMNS = ["estimate", "stated_low", "stated_high", "low", "high", "scatter", "measured", "note"]


class Intervals(pd.DataFrame):  # type: ignore[misc]  # pandas has no types here.
    """A DataFrame that shows what it assumes."""

    def __repr__(self) -> str:
        notes = [f"{name}: {note}" for name, note in self.get("note", {}).items() if note]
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
    level: float = 0.95,
    params: str | Iterable[str] | None = None,
    seed: int = 0,
    solve: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Compute intervals that allow for the error that the record's own years show, beside those Pastas states.

    There is a row for each physical parameter, or each that `params` matches, and for each of `quantities`:
    {name: function of the parameters}, or a list of "GHG", "GLG", "t95", "recharge" and "drawdown".
    """
    level, seed, settings = (
        TARGET.require("level", level),
        SEED.require("seed", seed),
        Settings.parse({"params": params}),
    )
    original = original_of(model_or_path, solve)
    own = quantities_of(original.solved, quantities)
    columns = [Column.parameter(name) for name in (*original.physical, *own)]
    settings.check_patterns(columns, [])
    names = [column.name for column in columns if column.name in own or settings.judges(column)]
    if not names:
        raise CalibError("params=[] and no quantities leave nothing to correct. Leave params= out.")
    stated = original.stated | stated_quantities(original, own)
    with one_thread():
        with pastas_api.quietly():
            years = own_years(Likelihood(original, own), stated)
        found = correct(original, names, own, level, seed, run_here if executor is None else partial(_run_on, executor))
    rows = {}
    for name in names:
        estimate, half = stated[name].estimate, half_width(level) * stated[name].stderr
        one, scatter = found[name], years.get(name, OwnYears()).scatter
        shown = estimate if math.isnan(one.estimate) else one.estimate
        rows[name] = shown, estimate - half, estimate + half, one.low, one.high, scatter, one.measured, one.note
    table = Intervals(pd.DataFrame.from_dict(rows, orient="index", columns=_COLUMNS).rename_axis("parameter"))
    table.attrs["lacks"] = what_it_lacks(structure_in(original))
    return table


def _call(packed: Packed[Profiler], call: Call) -> Any:
    with TURN, one_thread():
        return run_here(packed.value, [call])[0]


def _run_on(executor: Executor, profiler: Profiler, calls: list[Call]) -> list[Any]:
    return list(executor.map(partial(_call, Packed(profiler)), calls))
