"""What a rule must declare. Each rule is one module in `gates`, and nothing else in the engine knows of it."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from ...stats.support import Support
from ...values import Array
from ..result import CheckResult, Fault, ParameterResult, RuledOut
from ..settings import Settings
from .baseline import Baseline
from .plan import Needs
from .table import Table


class Question(NamedTuple):
    """One aspect of one column that a gate judges. The aspect is the word under `failing` in the JSON report."""

    name: str
    aspect: str


class Gate(ABC):
    """Puts questions to the table, and says after each replicate which are open, settled or failed.

    It is made when the columns are known, then given its risk by `begin`, then advanced until there is a verdict.
    """

    rule: ClassVar[str]
    """The key of its sentences in `reports.rules`."""
    rank: ClassVar[int]
    """Findings come in this order."""
    against: ClassVar[tuple[str, ...]] = ("target",)
    share: ClassVar[float]
    """Of the false-alarm risk. If the shares of a check's gates come to more than 1, all are scaled down."""
    checkpoints: tuple[int, ...] = ()
    """The runs after which its `needs` may have grown."""

    def __init__(self, table: Table, settings: Settings, baseline: Baseline | None) -> None:
        self.table, self.settings, self.baseline = table, settings, baseline
        self.judged = {p: column for p, column in enumerate(table.layout.columns) if settings.judges(column)}
        self.questions = self.ask()

    @classmethod
    def fewest_for(cls, settings: Settings) -> int | None:
        """Count the fewest runs that could pass, before the columns are known; None if it will judge nothing."""
        return 0

    @abstractmethod
    def ask(self) -> list[Question]:
        """List its questions, of which there are none if it has no part in this check."""

    def begin(self, alarm: float) -> None:
        """Set up its rule with `alarm`, the false-alarm risk for all its questions about one column."""
        self.alarm = alarm

    def needs(self, runs: int) -> Needs:
        return Needs()

    def fewest(self) -> int:
        return self.fewest_for(self.settings) or 0

    @abstractmethod
    def advance(self, rows: slice, cap: float, last: int) -> Array:
        """Give the status of each question after each of the next rows; `last` is the most runs there will be."""

    def recheck(self, runs: int, status: Array) -> Array:
        """Reopen, before a verdict, what settled earlier but is outside its limit now."""
        return status

    def close(self, runs: int, status: Array) -> Array:
        """Give the status as if these runs were all, for a check that has failed early."""
        return status

    def supports(self, runs: int, failing: Array) -> list[Support]:
        """Find the runs on which each answer rests. Unless a gate knows better, any one run could overturn it."""
        return [Support(np.ones(runs, dtype=bool), 0.0)] * len(self.questions)

    def concerns(self, question: Question) -> list[str]:
        """List the columns whose verdict waits for this question."""
        return [question.name]

    def blame(self, question: Question) -> Question:
        return question

    def fault(self, name: str, aspects: list[str]) -> Fault:
        """Describe the failure of these aspects of a column."""
        return Fault(self.rule, name, aspects, self.concerns(Question(name, aspects[0])))

    def rules_out(self, result: CheckResult) -> list[RuledOut]:
        """List what a pass excludes."""
        return []

    def is_close(self, one: ParameterResult, result: CheckResult) -> bool:
        """Tell whether another seed could give this column the other verdict."""
        return False

    def lines(self, name: str, runs: Array, cap: int) -> dict[str, list[list[float]]]:
        """Give the lines to draw: the coverage at which a column "fails" and "settles" after so many runs."""
        return {}
