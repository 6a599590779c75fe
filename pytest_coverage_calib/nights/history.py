"""`history`: what many JSON reports say together."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine.storage.files import write_report
from ..reports.terminal import Terminal
from . import account
from .findings import Findings, Pooled
from .reading import Source, read_reports

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_OF_A_CHANGE = (
    *("check", "parameter", "figure", "report", "time", "commit", "before", "after", "packages"),
    *("previous_report", "previous_commit"),
    *("surely_before", "surely_after"),
)
_OF_A_NIGHT = ("report", "time", "commit", "check", "parameter", "verdict", "seed", "runs")
_FIGURES = ("coverage", "half_width", "bias", "failed_fits")


class History:
    """Reports over time. `skipped` has why each file that is no report was left out."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self.skipped = findings, findings.skipped

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each check, report and parameter, with the figures of that night."""
        import pandas as pd

        reports, parts = self._findings.reports, []
        for track in self._findings.tracks:
            for place, check in track.seen.items():
                report, failed = reports[place], sum(check.failed_fits.values()) / check.runs if check.runs else None
                opening = report.path, report.time, report.commit, track.name
                facts = "error" if check.error else check.verdict, check.seed, check.runs
                figures = [(row.name, row.coverage, row.half_width, row.bias) for row in check.parameters]
                parts += [(*opening, name, *facts, *own, failed) for name, *own in figures or [("", None, None, None)]]
        return pd.DataFrame(parts, columns=[*_OF_A_NIGHT, *_FIGURES]).astype(dict.fromkeys(_FIGURES, float))

    @cached_property
    def changes(self) -> "pd.DataFrame":
        """A row for each figure that changed, oldest first. `before` and `after` pool the nights on either side."""
        import pandas as pd

        reports, rows = self._findings.reports, []
        for track, shift in sorted(self._findings.shifts, key=lambda pair: pair[1].first):
            previous, first, *sure = (reports[place] for place in shift[:4])
            packages = self._findings.packages(shift)
            around = previous.path, previous.commit, *(report.path for report in sure)
            for name, figure, *values in shift.moves:
                rows.append(
                    (track.name, name, figure, first.path, first.time, first.commit, *values, packages, *around)
                )
        return pd.DataFrame(rows, columns=_OF_A_CHANGE)

    @cached_property
    def pooled(self) -> "pd.DataFrame":
        """A row for each check and parameter, over all nights since the check's last change."""
        import pandas as pd

        return pd.DataFrame([row for rows in self._findings.pooled.values() for row in rows], columns=Pooled._fields)

    @property
    def news(self) -> list[str]:
        """The checks with a change that the last report has brought to light."""
        return self._findings.news

    def plot(self, *checks: str) -> "Figure":
        """The curves of these checks in a new pyplot figure; by default of eight, those that changed first."""
        from .plot import figure_of

        return figure_of(self._findings, checks)

    def to_html(self, path: Source | None = None) -> str | None:
        """Write one page that opens with what changed; without a `path`, give it as text."""
        from .page import to_html

        return _written(to_html(self._findings), path)

    def to_markdown(self, path: Source | None = None) -> str | None:
        """Do the same without plots, as for a job summary."""
        return _written(account.to_markdown(self._findings), path)

    def to_text(self, width: int = 100, encoding: str = "utf-8") -> str:
        return account.to_text(self._findings, Terminal(width, encoding))

    def __repr__(self) -> str:
        return self.to_text()


def _written(text: str, path: Source | None) -> str | None:
    if path is None:
        return text
    write_report(Path(path).expanduser(), text)
    return None


def history(reports: Source | Iterable[Source]) -> History:
    """Read the JSON reports of many runs, given as a glob, a folder or a list, and find what changed and when.

    They are put in the order of their times. A file that is damaged, empty or no report is named and skipped.
    """
    return History(Findings(*read_reports(reports)))
