"""Checks without pytest, on the same engine."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from .engine import baseline_file
from .engine.archive import Archive
from .engine.batch import Batch
from .engine.calib import Calib
from .engine.check import Check, ReplicateRaised
from .engine.frames import batch_from_frame, replicates_frame, summary_frame
from .engine.ledger import Ledger
from .engine.plot_data import plot_data
from .engine.replicate import Replicate
from .engine.roles import pack
from .engine.runner import Runner
from .engine.settings import DEFAULT_ALPHA, DEFAULT_BETA, Settings
from .reports.terminal import Terminal
from .synthetic.source import Synthetic
from .values import CalibError, Verdict, require_whole

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Body = Callable[[Calib, Synthetic], object]

# Replicates seed the process's global generators, so the threads of one process take turns.
_TURN = threading.RLock()


class Study:
    """A finished check. `result` has every figure that the reports show."""

    def __init__(self, check: Check, stored_at: str = "") -> None:
        self._check = check
        self.result = check.result(stored_at)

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

        from .reports.plots import figure_of

        self.result.plots = plot_data(self._check, self.result)
        return figure_of(self.result, pyplot.figure())

    def __repr__(self) -> str:
        return Terminal(100).failure(self.result)


def run_study(
    function: Body,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    baseline: str | os.PathLike[str] | None = None,
    save: bool = False,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    **keywords: Any,
) -> Study:
    """Call `function(calib, synthetic)` as the body of a check with the marker's `keywords`.

    `workers` is how many ranges to keep with the executor at a time. `baseline` is the path of a stored run to
    compare with or, with `save`, to write.
    """
    if not isinstance(baseline, str | os.PathLike) and (baseline or save):
        raise CalibError("Outside pytest a baseline has no test to be named after. Pass its path as baseline=.")
    settings = Settings.parse(keywords | {"baseline": bool(baseline)}, alpha, beta)
    name, path = getattr(function, "__name__", "study"), Path(baseline or "")
    files = Archive(Path(), None, resume=False)
    stored = baseline_file.loads(files.read(path), str(path)) if baseline and not save else None
    # A study is also run for its figures alone, so too few runs are undecided here and not refused.
    check = Check(name, settings, stored, refuse=False)
    try:
        if executor is None or not settings.share:
            _run_here(function, check)
        else:
            workers = getattr(executor, "_max_workers", None) or os.cpu_count() if workers is None else workers
            _run_on(executor, require_whole("workers", workers, 1, 100_000) + 1, function, check)
    except ReplicateRaised as raised:
        with _TURN, _runner(function, check.settings) as runner:
            runner.run(raised.index, 1)
        error = runner.raised.get(raised.index, raised)
        error.add_note(f"In replicate {raised.index} of seed {check.settings.seed}.")
        raise error from error.__cause__
    study = Study(check, str(path))
    if save and study.verdict == "pass":
        files.write(path, baseline_file.dumps(check.to_baseline(name)))
    return study


def summarize(table: "pd.DataFrame", **keywords: Any) -> "pd.DataFrame":
    """`Study.summary` for estimates made elsewhere, judged with the marker's `keywords`.

    The table has a row for each replicate and parameter, with the columns `estimate`, `truth`, and `stderr` or
    `low` and `high`; and optionally `parameter`, `label`, `replicate`, `df` and `nuisance`. Rows that depend on
    each other are refused. A few gaps in the replicate numbers count as failed fits, and add the column `missing`.
    """
    batch, missing = batch_from_frame(table, Settings.parse(keywords))
    check = Check("table", Settings.parse(keywords | {"runs": batch.count}), refuse=False)
    check.read(batch)
    summary = Study(check).summary
    return summary.assign(missing=missing) if missing else summary


def _runner(function: Body, settings: Settings) -> Runner:
    replicate = Replicate()
    return Runner(partial(function, Calib(replicate, settings), Synthetic(replicate)), replicate, settings)


def _ledger(check: Check) -> Ledger:
    return Ledger(check.limit, stops_early=check.settings.runs is None)


def _run_here(function: Body, check: Check) -> None:
    ledger = _ledger(check)
    with _TURN, _runner(function, check.settings) as runner:
        while not check.done and (span := ledger.lease("", runner.appetite)):
            ledger.hand_in("", pack(runner.run(span.start, span.stop - span.start)))
            _read(ledger, check)


def _run_range(function: Body, settings: Settings, start: int, stop: int, _lease: str) -> tuple[Any, int]:
    """`_lease` makes each call unique: Dask answers a repeated one from memory, even if the body's data changed."""
    with _TURN, _runner(function, settings) as runner:
        return pack(runner.run(start, stop - start)), runner.appetite


def _run_on(executor: Executor, slots: int, function: Body, check: Check) -> None:
    ledger, appetite = _ledger(check), 1
    pending: dict[Future[tuple[Any, int]], str] = {}
    try:
        while not check.done:
            while len(pending) < slots and (span := ledger.lease(name := uuid4().hex, appetite)):
                pending[executor.submit(_run_range, function, check.settings, *span, name)] = name
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                results, appetite = future.result()
                ledger.hand_in(pending.pop(future), results)
            _read(ledger, check)
    finally:
        # A thread that still ran would go on seeding the caller's global generators. The ranges are short, and
        # are not cancelled, since Dask would go on with them unseen and log errors.
        wait(pending)


def _read(ledger: Ledger, check: Check) -> None:
    while not check.done and (ready := ledger.take_ready()):
        for payload in ready:
            if not check.done:
                check.read(Batch.decode(payload))
    ledger.limit = check.limit
