"""For each label and band, the share of replicates in which any of its judged columns failed."""

import numpy as np

from ....stats.rules import CountRule, thresholds
from ....stats.sides import FAILED_FITS
from ....stats.support import Support
from ....values import Array
from ...settings import Settings
from ..gate import Gate, Question
from ..plan import Needs, fewest_counted


class FailureGate(Gate):
    rule = "failed fits"
    rank = 10
    against = ("target", "baseline")
    share = 0.0  # An estimator whose fits never fail cannot raise this alarm, so it has a risk of its own.

    @classmethod
    def fewest_for(cls, settings: Settings) -> int:
        return fewest_counted(settings, [FAILED_FITS])

    def ask(self) -> list[Question]:
        groups: dict[str, list[int]] = {}
        for position, column in self.judged.items():
            groups.setdefault(column.group, []).append(position)
        self._groups = {self.judged[group[0]].name: group for group in groups.values()}
        self._members = np.array([np.isin(range(len(self.table.layout.columns)), own) for own in groups.values()]).T
        self._names = {self.judged[p].name: [self.judged[q].name for q in own] for own in groups.values() for p in own}
        return [Question(name, "failed fits") for name in self._groups or [""]]

    def begin(self, alarm: float) -> None:
        self.alarm = self.settings.alpha / 2
        self._rule = CountRule([FAILED_FITS] * len(self.questions), *thresholds(self.alarm, self.settings.beta))

    def needs(self, runs: int) -> Needs:
        return Needs(counted=frozenset({((FAILED_FITS,), self.alarm)}))

    def advance(self, rows: slice, cap: float, last: int) -> Array:
        return self._rule.advance(self._events(rows), cap)

    def supports(self, runs: int, failing: Array) -> list[Support]:
        return self._rule.supports(self._events(slice(runs)), failing)

    def _events(self, rows: slice) -> Array:
        if not self._groups:  # There are no columns for as long as every replicate has failed.
            return np.ones((rows.stop - (rows.start or 0), 1))
        return np.asarray((self.table.records.failed[rows, : len(self._members)] == 1) @ self._members)

    def concerns(self, question: Question) -> list[str]:
        return self._names.get(question.name, [""])

    def blame(self, question: Question) -> Question:
        """Put the question to the column of its group that failed most."""
        if not (group := self._groups.get(question.name)):
            return question
        worst = group[int((self.table.records.failed[:, group] == 1).sum(axis=0).argmax())]
        return question._replace(name=self.judged[worst].name)
