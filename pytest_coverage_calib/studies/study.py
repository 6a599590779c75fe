"""`run_study`: one check, in a script or a notebook."""

import os
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.judging.check import Check
from ..engine.result import CheckResult
from ..engine.results.frames import replicates_frame, summary_frame
from ..engine.results.plot_data import plot_data
from ..engine.run import BaselinePlace, Job
from ..limits import DEFAULT_ALPHA, DEFAULT_BETA
from ..reports.terminal import Terminal
from ..values import CalibError, Verdict
from .bodies import Body, count_fixtures, settings_of_call
from .campaign import Entry, deadline_after, run_campaign
from .display import as_html
from .journals import identity_of, journal_folder
from .pools import pool_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


_SHOWN = ["verdict", "runs", "coverage", "bias", "widen", "half_width"]


class Study:
    """A finished check. `result` has every figure that the reports show."""

    def __init__(self, check: Check, result: CheckResult) -> None:
        self._check, self.result = check, result

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def runs(self) -> int:
        return self.result.runs

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each parameter."""
        return summary_frame(self.result)

    @cached_property
    def replicates(self) -> "pd.DataFrame":
        """A row for each replicate and parameter."""
        return replicates_frame(self._check.table)

    def plot(self) -> "Figure":
        """The plots of the HTML report, in a new pyplot figure."""
        from matplotlib import pyplot

        from ..reports.plots import figure_of, panels

        return figure_of(panels(replace(self.result, plots=plot_data(self._check, self.result))), pyplot.figure())

    def _repr_html_(self) -> str:
        return as_html(repr(self).partition("\n\n")[0], self.summary.reindex(columns=_SHOWN).reset_index())

    def __repr__(self) -> str:
        return Terminal(100).failure(self.result)


def run_study(
    function: Body,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    baseline: str | os.PathLike[str] | None = None,
    save: bool = False,
    max_time: float | None = None,
    resume: bool | str | os.PathLike[str] = False,
    quick: bool = False,
    progress: bool | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    **keywords: Any,
) -> Study:
    """Call `function(calib, synthetic)` or `function(calib)` as the body of a check with the marker's `keywords`.

    `workers` is how many ranges to keep with the executor at a time. `baseline` is the path of a stored run to
    compare with or, with `save`, to write. After `max_time` seconds the study is undecided. `resume` is True, or a
    folder, to keep the replicates and reuse those of an earlier call that come out the same again. With `quick`, 8 such
    runs of the journal or the baseline are a pass. `progress` turns the bar on or off.

    One replicate also runs here, and an executor that gives another result or repeats its draws is refused. The study
    returns when all that it submitted has ended, or five seconds after `max_time`. Too few `runs` leave it undecided.
    """
    if not isinstance(baseline, str | os.PathLike) and (baseline or save):
        raise CalibError("Outside pytest a baseline has no test to be named after. Pass its path as baseline=.")
    count_fixtures(function)
    deadline, journals = deadline_after(max_time), journal_folder(resume, quick, baseline)
    settings = settings_of_call(keywords | {"baseline": bool(baseline)}, alpha, beta)
    name, path = getattr(function, "__name__", "study"), str(Path(baseline or ""))
    identity, place = identity_of(function, settings) if journals else name, BaselinePlace(path, path, name)
    # It is lenient, since a study is also run for its figures alone.
    job = Job(CheckResult(name), identity, settings, place, quick=quick, save=save, lenient=True)
    pool = pool_of(executor, workers) if executor and settings.share else None
    (outcome,) = run_campaign([Entry(job, lambda: function)], None, pool, deadline, journals, progress)
    if isinstance(outcome.raised, SystemExit):  # It would end the script, perhaps as a success.
        raise CalibError(outcome.result.error) from outcome.raised
    if outcome.raised:
        raise outcome.raised
    assert outcome.check
    return Study(outcome.check, outcome.result)
