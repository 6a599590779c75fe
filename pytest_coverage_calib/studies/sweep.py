"""`sweep`: one check for each design of a grid, on the same seeds."""

import math
import os
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, Any

from ..engine.result import CheckResult
from ..engine.run import BaselinePlace, Job
from ..engine.settings import Settings
from ..limits import DEFAULT_ALPHA, DEFAULT_BETA
from ..reports import sweeps
from ..reports.terminal import Terminal
from ..text import label_of
from ..values import CalibError
from .bodies import Body, count_fixtures, settings_of_call
from .campaign import Entry, deadline_after, run_campaign
from .display import as_html
from .journals import identity_of, journal_folder
from .pools import pool_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_DESIGNS = 1000


class Sweep:
    """The checks of a grid of designs. `results` has every figure, as in the JSON report."""

    def __init__(self, results: list[CheckResult]) -> None:
        self.results = results

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each design and judged name. A design is `sufficient` if all its rows pass."""
        import pandas as pd

        return pd.DataFrame([result.case | row for result in self.results for row in sweeps.rows(result)])

    def plot(self) -> "Figure":
        """Coverage and half-width against each swept value, in a new pyplot figure."""
        from matplotlib import pyplot

        from ..reports.plots import figure_of
        from ..reports.sweep_plot import sweep_panels

        return figure_of(sweep_panels(self.results), pyplot.figure())

    def __repr__(self) -> str:
        return "\n".join(Terminal(140).sweep(self.results))

    def _repr_html_(self) -> str:
        return as_html(sweeps.conclusion(self.results), self.table)


def _entry(body: Body, case: dict[str, float | str], settings: Settings, *, quick: bool) -> Entry:
    name = sweeps.title(case)
    identity = f"{identity_of(body, settings)} {name}"
    job = Job(CheckResult(name, case=case), identity, settings, BaselinePlace(), quick=quick, lenient=True)
    return Entry(job, lambda: body)


def sweep(
    function: Callable[..., object],
    grid: Mapping[str, Collection[Any]],
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    max_time: float | None = None,
    resume: bool | str | os.PathLike[str] = False,
    quick: bool = False,
    progress: bool | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    **keywords: Any,
) -> Sweep:
    """Check `function(calib, synthetic, **design)` for each combination of the grid's values.

    It takes the marker's `keywords`, and the others as `check_models` does. Without an `executor`, all cores work.

    A dict in place of a list gives its values labels. A design that cannot run has the verdict "error", and the others
    go on.
    """
    deadline, journals = deadline_after(max_time), journal_folder(resume, quick)
    if keywords.get("baseline"):
        raise CalibError("A sweep has no baselines. Parametrise a check in pytest, with baseline=True.")
    settings, values = settings_of_call({"decide": "all"} | keywords, alpha, beta), _values_of(grid, function)
    designs = [
        _entry(
            partial(function, **{name: value for name, (value, _) in zip(values, chosen, strict=True)}),
            {name: label for name, (_, label) in zip(values, chosen, strict=True)},
            settings,
            quick=quick,
        )
        for chosen in product(*values.values())
    ]
    outcomes = run_campaign(designs, "designs", pool_of(executor, workers), deadline, journals, progress)
    results = [outcome.result for outcome in outcomes]
    if all(result.error for result in results):
        raise CalibError(f"No design could run. With {results[0].id}: {results[0].error}")
    return Sweep(results)


def _values_of(grid: Any, function: Callable[..., object]) -> dict[str, list[tuple[Any, float | str]]]:
    """Check the grid, and give each value with its label."""
    if not (isinstance(grid, Mapping) and grid):
        raise CalibError(f"The grid {grid!r:.60} cannot be used: write {{'years': [2, 5, 10]}}, with one name or more.")
    for name, own in grid.items():
        if isinstance(own, str) or not isinstance(own, Collection) or not len(own):
            raise CalibError(
                f"The grid has {own!r:.60} for {name!r}, so it is empty. Give a list of one value or more."
            )
        if name in sweeps.COLUMNS:
            raise CalibError(f"The grid has {name!r}, which is a column of the table. Give it another name.")
    if (size := math.prod(map(len, grid.values()))) > MOST_DESIGNS:
        raise CalibError(f"The grid has {size:,} designs; the limit is {MOST_DESIGNS:,}. Sweep fewer values.")
    count_fixtures(function, *grid)
    return {name: _labelled(own) for name, own in grid.items()}


def _labelled(values: Collection[Any]) -> list[tuple[Any, float | str]]:
    """Label the values: those of a dict by their keys."""
    given = list(values.values() if isinstance(values, Mapping) else values)
    labels = [label_of(value, f"{type(value).__name__} {position}") for position, value in enumerate(values)]
    if len(set(labels)) < len(labels):
        labels = [f"{sweeps.shown(label)} ({position})" for position, label in enumerate(labels)]
    return list(zip(given, labels, strict=True))
