"""One check from its first replicate to its result, whoever runs the replicates."""

from dataclasses import replace

import numpy as np

from ..stats.rules import FAIL, OPEN
from ..values import CalibError, Verdict
from . import figures, judge, plan
from .baseline import ACCEPT, Baseline
from .batch import Batch, Layout
from .replicate import DETAILED
from .result import CheckResult, Mode, Stored
from .settings import Settings
from .table import Table

SAVED_RUNS = 1000


class ReplicateRaised(Exception):
    """The next replicate in index order ended in an exception, in this process or another."""

    def __init__(self, index: int, summary: str) -> None:
        super().__init__(f"Replicate {index} raised {summary}")
        self.index = index


class Check:
    """Is given batches in index order until it is `done`. `limit` is how many replicates it may still want in all."""

    def __init__(self, name: str, settings: Settings, baseline: Baseline | None = None, *, refuse: bool = True) -> None:
        self.name, self.baseline, self._refuse = name, baseline, refuse
        self.mode: Mode = "baseline" if baseline else "save" if settings.baseline else "target"
        if baseline:
            settings = replace(settings, seed=baseline.seed)
            _require_comparable(settings, baseline)
        elif settings.baseline:
            settings = replace(settings, runs=settings.runs or SAVED_RUNS)
        if settings.baseline and settings.runs:
            plan.refuse_too_few(settings, settings.runs, [plan.least_for_baseline(settings)])
        elif refuse and not settings.baseline:
            plan.refuse_before_first_fit(settings)
        self.settings = settings
        self.table = Table()
        self._judge = judge.failures_only(self.table, settings, settings.runs)

    @property
    def limit(self) -> int:
        return self._judge.limit

    @property
    def verdict(self) -> Verdict | None:
        return self._judge.verdict

    @property
    def done(self) -> bool:
        return self.verdict is not None

    def read(self, batch: Batch) -> None:
        if batch.error is not None:
            raise ReplicateRaised(batch.start, batch.error)
        table = self.table
        if batch.layout is not None and not table.layout.columns:
            if self.baseline:
                self.baseline = self.baseline.under_current_names(batch.notes.get(0, {}))
            self._start(batch.layout, batch.start + batch.count)
        if table.size + batch.count > self.limit:  # A journal may hold more than is wanted now.
            table.reserve(table.size + batch.count)
        table.add(batch)
        self._judge.advance()
        table.keep(batch, self._judge.runs if self.done else table.size)
        if self.baseline:
            for index in range(batch.start, min(table.size, DETAILED)):
                self.baseline.require_same_data(table, index)
        if self.done:
            _require_noise(table)

    def worst_coverage(self) -> tuple[str, float] | None:
        """For progress lines."""
        columns = self.table.layout.columns
        judged = [p for p, column in enumerate(columns) if self.settings.judges(column) and not column.nuisance]
        if not judged or not self.table.size:
            return None
        coverage = self.table["covered"].mean(axis=0)
        worst = max(judged, key=lambda position: abs(coverage[position] - self.settings.target))
        return columns[worst].name, float(coverage[worst])

    def result(self, stored_at: str = "") -> CheckResult:
        """The figures so far; undecided unless the check is done."""
        settings, table = self.settings, self.table
        result = CheckResult(
            self.name,
            self.verdict or "undecided",
            self.mode,
            runs=table.size,
            seed=settings.seed,
            target=settings.target,
            tol=settings.tol,
            alpha=settings.alpha,
            beta=settings.beta,
            cap=self._judge.cap,
            reads_index=table.first_to_read_index < table.size and settings.runs is None,
            failed_fits=dict(table.failures.most_common()),
            messages=dict(table.messages.most_common(10)),
            baseline=Stored(stored_at, self.baseline.runs if self.baseline else table.size)
            if settings.baseline
            else None,
        )
        if table.size and table.layout.columns:
            self._add_figures(result)
        if self.baseline and result.baseline:
            result.baseline.version_changes = self.baseline.version_changes()
            if result.parameters:
                result.baseline.appeared, result.baseline.vanished = self.baseline.name_changes(table, settings)
            if result.baseline.appeared or result.baseline.vanished:
                result.verdict = "fail"
        return result

    def to_baseline(self, name: str) -> Baseline:
        """Refuses a run that unchanged code would not pass against."""
        baseline = Baseline.of(name, self.table, self.settings)
        trial = judge.against_baseline(self.table, replace(self.settings, runs=None), baseline)
        trial.advance()
        if trial.verdict != "pass":
            raise CalibError(
                f"The baseline was not saved: with {self.table.failures.total()} failed fits in "
                f"{self.table.size} runs, unchanged code would not pass against it. Mend those fits, or save "
                "more runs with --calib-runs."
            )
        return baseline

    def _start(self, layout: Layout, least_room: int) -> None:
        stored = self.baseline.columns if self.baseline else []
        self.settings.check_patterns(list(dict.fromkeys(layout.columns + stored)), layout.unfitted)
        self.table.start(layout, least_room)
        if self.baseline:
            self._judge = judge.against_baseline(self.table, self.settings, self.baseline)
        elif self.mode == "save":
            self._judge = judge.failures_only(self.table, self.settings, self.settings.runs)
        else:
            self._judge = judge.against_target(self.table, self.settings, refuse=self._refuse)
        self.table.reserve(max(self.limit, least_room))

    def _add_figures(self, result: CheckResult) -> None:
        table = self.table
        failing, unsettled, asked = (self._judge.questions(FAIL), self._judge.questions(OPEN), self._judge.asked)
        failed_fits = figures.failed_fits(table, self.settings)
        for position, column in enumerate(table.layout.columns):
            # A saved run shows what the target would say of it, and the target does not judge nuisance.
            with_limits = self.mode == "target" or (self.mode == "save" and not column.nuisance)
            one = figures.parameter_figures(table, position, self.settings, with_limits=with_limits)
            one.failed_fits = failed_fits.get(column.fit, 0)
            one.failing = [question.aspect for question in failing if question.name == column.name]
            one.unsettled = [question.aspect for question in unsettled if question.name == column.name]
            if one.failing or column.name in asked:
                one.verdict = "fail" if one.failing else "undecided" if one.unsettled else "pass"
            if self.baseline and column.name in self.baseline.positions:
                figures.add_change(one, table, position, self.baseline)
            result.parameters.append(one)
        result.agreement = figures.agreement(table)
        result.extras = figures.extra_figures(table)
        result.twins = next((details["twins"] for details in table.details.values() if "twins" in details), [])


def _require_comparable(settings: Settings, baseline: Baseline) -> None:
    if baseline.level != settings.target:
        raise CalibError(f"The baseline is of the level {baseline.level:g}, but target={settings.target:g}. {ACCEPT}")
    if settings.runs and settings.runs > baseline.runs:
        raise CalibError(
            f"runs={settings.runs}, but the baseline has only {baseline.runs}. Lower it, or store more with "
            "--calib-save."
        )


def _require_noise(table: Table) -> None:
    """Only at the end: estimates of a rare event are often equal for a good while."""
    estimates = table["estimate"]
    recorded = np.flatnonzero(~np.isnan(estimates).all(axis=1))
    identical = len(recorded) > 2 and all(
        np.array_equal(column[recorded[1:]], column[recorded[:-1]], equal_nan=True)
        for column in (*estimates.T, *table["truth"].T)
    )
    if identical and not table["at_bound"][recorded[0]].all():
        raise CalibError(
            f"All {len(recorded)} replicates gave identical estimates, so the test draws no noise. Draw it "
            "in the body, from calib.rng or synthetic and without a fixed seed, and solve again after "
            "set_oseries(). For noise-free data, use assert_recovers()."
        )
