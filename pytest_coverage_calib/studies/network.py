"""`check_models`: a whole network of wells in one call."""

import os
import time
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.column import Column
from ..engine.result import CheckResult, RunResult
from ..engine.settings import Settings
from ..engine.versions import main_versions
from ..limits import DEFAULT_ALPHA, DEFAULT_BETA, SECONDS, patterns_of
from ..reports import rows
from ..reports.account import tally
from ..reports.corrected import advice
from ..reports.terminal import network_text
from ..values import STRAYED_SOLVE, CalibError
from ..wells.quantities import check_quantities
from ..wells.sources import models_in
from .campaign import run_campaign
from .display import as_html
from .journals import journal_folder
from .software import software_digest
from .well import Well
from .well_entry import WellEntry
from .wording import as_called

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

        _write(path, to_html(RunResult(self.results, versions=main_versions())))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """The table, for Excel."""
        from ..reports.spreadsheet import to_csv

        _write(path, to_csv(RunResult(self.results)))

    def __repr__(self) -> str:
        return network_text(self.results, 100)

    def _repr_html_(self) -> str:
        caption = f"Models: {tally(RunResult(self.results))}. The verdicts assume that each model is right."
        caption += f" {advice(self.results)}"
        return as_html(caption, self.table.drop(columns=_NOT_SHOWN, errors="ignore"))


def _write(path: str | os.PathLike[str], text: str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise CalibError(f"{path} cannot be written: {error.strerror}. Close it, or choose another path.") from None


def check_models(
    source: Any,
    *,
    quantities: Any = None,
    correct: bool = False,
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

    `source` is a PastaStore, a store's folder or zip, a glob, or a list of paths or models. `quantities` are
    as for `calib.record_derived`, and `correct` adds corrected intervals. `solve` holds, by model, the keywords that
    Pastas did not store. `max_time` is shared by all models. `baseline` is a folder of stored runs to compare with
    or, with `save`, to write. `resume` is True, or a folder, to keep the results and reuse those that still stand;
    with `quick`, 8 runs that come out as stored are a pass. Without an `executor`, all cores work.

    Four fifths of `max_time` are kept as equal shares; what quick models leave goes to those that were cut short. A
    pattern may miss some models, but not all. A store's folder or zip is only read, and needs no pastastore.
    """
    seconds = SECONDS.optional("max_time", max_time)
    deadline = seconds and time.monotonic() + seconds
    if not isinstance(baseline, str | os.PathLike) and (baseline or save):
        raise CalibError("Outside pytest baselines have no tests to be named after. Pass their folder as baseline=.")
    journals = journal_folder(resume, quick, baseline)
    asked = check_quantities(quantities)
    timeout = SECONDS.optional("timeout", keywords.pop("timeout", None))
    defaults = {"decide": "all", "tolerate": STRAYED_SOLVE}
    settings = Settings.parse(defaults | keywords | {"baseline": bool(baseline)}, alpha, beta)
    models, solve = models_in(source), solve or {}
    if unknown := [name for name in solve if name not in {model.name for model in models}]:
        raise CalibError(
            f"solve= names {unknown[0]!r}, which is no model. Write {{{models[0].name!r}: {{'weights': ...}}}}."
        )
    names = frozenset(name for model in models if asked for name in model.parameter_names())
    wells = [Well(model, asked, timeout, correct, solve.get(model.name), names) for model in models]
    _require_patterns_match(settings, wells)
    if settings.params is not None:  # A quantity that was asked for is judged, whichever parameters are.
        settings = replace(settings, params=(*settings.params, *patterns_of(asked)))
    software, folder = journals and software_digest(), Path(baseline or "")
    entries = [
        WellEntry(well, settings, folder, well.inputs(software) if software else None, save=save, quick=quick)
        for well in wells
    ]
    run_campaign(entries, "models", executor, workers, deadline, journals, progress)
    return Network([as_called(entry.completed()) for entry in entries])


def _require_patterns_match(settings: Settings, wells: list[Well]) -> None:
    """A pattern may miss some models, but not all."""
    if settings.for_columns([]) != settings:
        names = dict.fromkeys(name for well in wells for name in (*well.model.parameter_names(), *well.quantities))
        if names:
            settings.check_patterns([Column(name, name, "", False, False) for name in names], [])
