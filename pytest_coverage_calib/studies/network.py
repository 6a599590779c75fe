"""`check_models`: a whole network of wells in one call."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.result import CheckResult, RunResult
from ..engine.run import BaselinePlace, Job, MakeFitter
from ..engine.sharing.messages import Link
from ..engine.sharing.steps import Steps
from ..engine.storage.files import relative
from ..engine.versions import main_versions
from ..limits import BASELINES, DEFAULT_ALPHA, DEFAULT_BETA, MODEL_BASELINES, SECONDS
from ..reports import rows
from ..reports.account import tally
from ..reports.corrected import advice
from ..reports.terminal import network_text
from ..synthetic.noise import check_noise
from ..values import CalibError
from ..wells.quantities import check_period_of, check_quantities
from ..wells.sources import StoredModel, models_in
from ..wells.twin import require_kind_of_noise
from .bodies import settings_of_call
from .campaign import Entry, deadline_after, run_campaign
from .display import as_html, write_for_user
from .journals import journal_folder
from .pools import pool_of
from .same_body import SameBody
from .software import software_digest
from .well import Well, wells_of
from .well_check import check_well, look_at_real_heads
from .well_choice import baseline_by_name, baseline_by_place, keywords_for_wells, require_patterns_match

if TYPE_CHECKING:
    import pandas as pd


_NOT_SHOWN = ["coverage_low", "coverage_high", "bias", "widen", "half_width", "on_bound", "assumes"]


class Network:
    """The checks of many models. `results` has every figure, as in the JSON report."""

    def __init__(self, results: list[CheckResult]) -> None:
        self.results = results

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each model and parameter or quantity."""
        import pandas as pd

        return pd.DataFrame(rows.parameter_rows(self.results), columns=rows.parameter_columns(self.results))

    @cached_property
    def models(self) -> "pd.DataFrame":
        """A row for each model."""
        import pandas as pd

        return pd.DataFrame(rows.model_rows(self.results), columns=list(rows.MODEL_COLUMNS))

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """One page that needs no network."""
        from ..reports.html import to_html

        write_for_user(path, to_html(RunResult(self.results, versions=main_versions())))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """The table, for Excel."""
        from ..reports.spreadsheet import to_csv

        write_for_user(path, to_csv(RunResult(self.results)))

    def __repr__(self) -> str:
        return network_text(self.results, 100)

    def _repr_html_(self) -> str:
        caption = f"Models: {tally(RunResult(self.results))}. A pass is about simulated records."
        caption += f" {advice(self.results)}"
        return as_html(caption, self.table.drop(columns=_NOT_SHOWN, errors="ignore"))


def check_models(
    source: Any,
    *,
    quantities: Any = None,
    period: Any = None,
    correct: bool | None = None,
    noise: Any = "auto",
    solve: Mapping[str, Mapping[str, Any]] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    max_time: float | None = None,
    baseline: str | os.PathLike[str] | None = None,
    save: bool = False,
    resume: bool | str | os.PathLike[str] = False,
    quick: bool = False,
    progress: bool | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    **keywords: Any,
) -> Network:
    """Check the twin and the held-out heads of each solved Pastas model, with the marker's `keywords`.

    `source` is a PastaStore, a store's folder or zip, "STORE::NAME", a glob, or a list of paths or models. `quantities`
    and `period` are as for `corrected_intervals`, and `correct` adds corrected intervals. `solve` holds, by model, the
    keywords that Pastas did not store. `baseline` is a folder of stored runs to compare with or, with `save`, to write.
    `resume` is True, or a folder, to keep the results and reuse those that still stand; with `quick`, 8 runs that come
    out as stored are a pass. Without an `executor`, all cores work.

    `noise` is as for `synthetic.like`. Corrected intervals are given by default, except with a `baseline`.

    `max_time` is for all models, whose real heads come first. Four fifths of the time then left are kept as equal
    shares; what quick models leave goes to those that were cut short. A pattern may miss some models, but not all. A
    store's folder or zip is only read, and needs no pastastore.
    """
    deadline, journals = deadline_after(max_time), journal_folder(resume, quick, baseline)
    if not isinstance(baseline, str | os.PathLike) and (baseline or save):
        raise CalibError("Outside pytest baselines have no tests to be named after. Pass their folder as baseline=.")
    asked, timeout = check_quantities(quantities), SECONDS.optional("timeout", keywords.pop("timeout", None))
    period = check_period_of(asked, period)
    keywords = {"decide": "all"} | keywords | {"baseline": bool(baseline)}
    models = models_in(source)
    require_patterns_match(keywords, models, asked)
    settings = settings_of_call(keywords_for_wells(keywords, asked), alpha, beta)
    if noise is None:
        raise CalibError("noise=None gives twins without noise, which test no interval. Leave noise= out.")
    if not isinstance(noise, str):
        check_noise(noise)
    elif noise != "auto":  # As a setting it is stored with a baseline, whose own kind wins later.
        settings, noise = replace(settings, twin_noise=require_kind_of_noise(noise)), "auto"
    correct = not baseline if correct is None else correct
    software, same_body, entries = journals and software_digest(), SameBody(), []
    make_well = partial(Well, quantities=asked, timeout=timeout, correct=correct, noise=noise, period=period)
    for model, well in zip(models, wells_of(models, solve, make_well), strict=True):
        blank, place = CheckResult(model.name, model=model.name), _baseline_of(model, Path(baseline or ""))
        inputs = well.inputs(software) if software else None
        job = Job(blank, model.name, settings, place, inputs, quick=quick, save=save, lenient=True)
        looks = [partial(_look, well, count + 1) for count in range(len(well.stages))]
        entries.append(Entry(job, well.portable, [*looks, partial(check_well, well)], same_body))
    outcomes = run_campaign(entries, "models", pool_of(executor, workers), deadline, journals, progress)
    return Network([outcome.result for outcome in outcomes])


def _look(well: Well, stages: int, job: Job, link: Link, make_fitter: MakeFitter) -> Steps[None]:
    yield from look_at_real_heads(well, job, link, stages)


def _baseline_of(model: StoredModel, folder: Path) -> BaselinePlace:
    """Find a model's baseline. In pytest's folder it is pytest's file, unless there is one by the model's name."""
    path, name, whole = baseline_by_name(folder, model.name), model.name, folder.absolute()
    shared = whole.parent if whole.name == MODEL_BASELINES else whole
    if shared.name == BASELINES and model.path and not path.exists():
        name = model.place(relative(model.path, shared.parent))
        path = baseline_by_place(shared.parent, model, name)
    return BaselinePlace(str(path), str(path), name)
