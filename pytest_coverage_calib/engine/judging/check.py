"""One check's table and judge, whoever runs the replicates."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from ...limits import QUICK_REPLAYS
from ...stats.intervals import coverage_interval
from ...values import CalibError
from ..recording.batch import Batch, Layout
from ..recording.record import NO_NOTE
from ..recording.replicate import DETAILED
from ..result import Mode, Worst
from ..settings import SAVED_RUNS, Settings
from .baseline import Baseline
from .judge import Judge, refuse_before_first_fit
from .table import Table

# What ignore= names may come only in some replicates.
_WAIT_FOR_NAMES = 100


class ReplicateRaised(Exception):
    """The next replicate in index order ended in an exception, in this process or another."""

    def __init__(self, index: int, summary: str) -> None:
        super().__init__(f"Replicate {index} raised {summary}")
        self.index = index


class Check:
    """Reads batches in index order, and judges them until it is `done`.

    If it is `lenient`, runs that are too few for the target leave it undecided, and are not refused. If it is `quick`,
    a few runs that come out as in its baseline are a pass.
    """

    def __init__(
        self, settings: Settings, baseline: Baseline | None = None, *, lenient: bool = False, quick: bool = False
    ) -> None:
        self.mode: Mode = "baseline" if baseline else "save" if settings.baseline else "target"
        if baseline:
            baseline.require_comparable(settings)
            settings = replace(settings, seed=baseline.seed, twin_noise=baseline.twin_noise)
        elif settings.baseline:
            settings = replace(settings, runs=settings.runs or settings.saved_runs or SAVED_RUNS)
        if settings.baseline or not lenient:
            refuse_before_first_fit(settings)
        self.settings, self.baseline, self._lenient = settings, baseline, lenient
        self.table = Table(settings.judges)
        self.judge = Judge(self.table, settings, baseline)
        self._unmet_ignores = False
        # A baseline does not keep the truths that a limit on the width may need.
        self.may_be_quick = quick and baseline is not None and not settings.width
        self.is_quick = False

    @property
    def limit(self) -> int:
        """The most runs that are wanted, as far as is known now."""
        return min(QUICK_REPLAYS, self.judge.limit) if self.may_be_quick else self.judge.limit

    @property
    def done(self) -> bool:
        return self.judge.ruling is not None

    def read(self, batch: Batch) -> None:
        if batch.error is not None:
            raise ReplicateRaised(batch.start, batch.error)
        table = self.table
        if batch.layout is not None and not table.layout.columns:
            self._start(batch.layout, batch)
        table.add(batch)
        if self.may_be_quick and table.size >= QUICK_REPLAYS:
            self._try_quick_pass()
        self.judge.advance()
        table.keep(batch, self.judge.runs if self.done else table.size)
        if self.baseline:
            for index in range(batch.start, min(table.size, DETAILED)):
                self.baseline.require_same_data(table, index, self.settings)
        if self._unmet_ignores and (self.done or table.size >= _WAIT_FOR_NAMES):
            self._unmet_ignores = False
            self._check_patterns(self.settings, table.layout)
        if self.done:
            self._require_noise()

    def worst_coverage(self) -> Worst | None:
        columns = self.table.layout.columns
        judged = [
            p
            for p, column in enumerate(columns)
            if self.settings.judges(column) and not (column.nuisance or column.is_view)
        ]
        if not judged or not self.table.size:
            return None
        coverage = self.table.records.covered.mean(axis=0)
        worst = max(judged, key=lambda position: abs(coverage[position] - self.settings.target))
        size, settings = self.table.size, self.settings
        # The first runs of a sweep are no sample of it.
        floor, _ = (
            (0, 1)
            if self.table.first_to_read_index < size
            else coverage_interval(size * float(coverage[judged].min()), size, settings.target, 1 - settings.beta)
        )
        return Worst(columns[worst].name, float(coverage[worst]), math.floor(100 * floor) / 100)

    def to_baseline(self, name: str) -> Baseline:
        """Make a baseline of the runs, unless unchanged code would not pass against it."""
        baseline = Baseline.of(name, self.table, self.settings)
        trial = Judge(self.table, replace(self.settings, runs=None), baseline)
        trial.advance()
        if trial.ruling != "pass":
            raise CalibError(
                f"The baseline was not saved: with {self.table.failures.total()} failed fits in "
                f"{self.table.size} runs, unchanged code would not pass against it. Mend those fits, or save "
                f"more runs with {self.settings.spelling.runs}."
            )
        return baseline

    def _try_quick_pass(self) -> None:
        assert self.baseline
        # The first runs of a body that reads its index are no sample of it.
        is_sample = self.table.first_to_read_index >= self.table.size
        self.may_be_quick = False
        self.is_quick = is_sample and self.baseline.is_repeated_by(self.table, self.settings) and self._would_pass()
        if self.is_quick:
            self.judge.pass_unchanged(QUICK_REPLAYS)

    def _would_pass(self) -> bool:
        """Tell whether the baseline's own runs would pass against it, under today's limits."""
        assert self.baseline
        table = self.baseline.as_table()
        trial = Judge(table, self.settings, self.baseline)
        trial.advance()
        return trial.ruling == "pass"

    def _start(self, layout: Layout, batch: Batch) -> None:
        if self.baseline:
            self.baseline = self.baseline.under_current_names(batch.notes.get(0, NO_NOTE).renamings)
        self._unmet_ignores = bool(self.settings.ignore)
        self._check_patterns(replace(self.settings, ignore=()), layout)
        self.table.start(layout, batch.start + batch.count)
        self.judge = Judge(self.table, self.settings, self.baseline)
        if (self.settings.levels or self.settings.joint) and all(column.kind == "band" for column in layout.columns):
            raise CalibError("levels= and joint= judge parameters, but only bands were recorded. Leave them out.")
        groups = Counter(one.group for one in layout.columns if self.settings.judges(one) and one.kind == "parameter")
        if (
            self.settings.joint
            and max(groups.values(), default=0) > 1
            and all(one.kind != "pair" for one in layout.columns)
        ):
            raise CalibError(
                "joint=True pairs the parameters of one calib.record() call, but each was recorded by itself. Record "
                "them together, with their covariance or draws."
            )
        if not self._lenient:
            self.judge.refuse_too_few()

    def _check_patterns(self, settings: Settings, layout: Layout) -> None:
        stored = self.baseline.columns if self.baseline else []
        settings.check_patterns(list(dict.fromkeys(layout.columns + stored)), layout.unfitted, self.settings.judges)

    def _require_noise(self) -> None:
        """Refuse a body whose replicates are all the same.

        Only at the end: estimates of a rare event are often equal for a good while.
        """
        estimates = self.table.records.estimate
        recorded = np.flatnonzero(~np.isnan(estimates).all(axis=1))
        identical = len(recorded) > 2 and all(
            np.array_equal(column[recorded[1:]], column[recorded[:-1]], equal_nan=True)
            for column in (*estimates.T, *self.table.records.truth.T)
        )
        if identical and not self.table.records.at_bound[recorded[0]].all():
            raise CalibError(
                f"All {len(recorded)} replicates gave identical estimates, so the test draws no noise. Draw it "
                "in the body, from calib.rng or synthetic and without a fixed seed, and solve again after "
                "set_oseries(). For noise-free data, use assert_recovers()."
            )
