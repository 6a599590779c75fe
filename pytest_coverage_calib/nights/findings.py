"""What a series of reports shows: each check's changes, and its coverage over all nights since the last one."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..engine.result import NOT_JUDGED
from ..stats import change_points
from ..stats.change_points import Cut
from ..stats.intervals import coverage_interval
from .reading import Report
from .track import Shift, Track, tracks_of

_MISS_OF_ALL_INTERVALS = 0.05


class Pooled(NamedTuple):
    """One name since its check's last change. `low` and `high` hold its coverage, for all names at once."""

    check: str
    parameter: str
    since: str
    nights: int
    runs: int
    level: float
    coverage: float
    low: float
    high: float
    is_short: bool
    half_width: float
    bias: float
    failed_fits: float


@dataclass
class Findings:
    """`skipped` has why each file that is no report was left out."""

    reports: list[Report]
    skipped: dict[str, str]

    @cached_property
    def tracks(self) -> list[Track]:
        return tracks_of(self.reports)

    @cached_property
    def _comparisons(self) -> int:
        return sum(change_points.comparisons(track.nights) for track in self.tracks if track.places)

    @cached_property
    def cuts(self) -> dict[str, list[Cut]]:
        return {track.name: track.cuts(self._comparisons) for track in self.tracks}

    @cached_property
    def shifts(self) -> list[tuple[Track, Shift]]:
        """Every change, the latest first."""
        found = [
            (track, shift) for track in self.tracks if track.places for shift in track.shifts(self.cuts[track.name])
        ]
        return sorted(found, key=lambda pair: -pair[1].first)

    @cached_property
    def news(self) -> list[str]:
        """The checks with a change that only the last report has brought to light, whenever it began."""
        return [
            track.name
            for track in self.tracks
            if (cuts := self.cuts[track.name]) and track.places[-1] == len(self.reports) - 1
            if cuts[-1].night == len(track.places) - 1 or len(cuts) > len(track.cuts(self._comparisons, -1))
        ]

    @cached_property
    def pooled(self) -> dict[str, list[Pooled]]:
        names = sum(len(track.rows) for track in self.tracks)
        return {track.name: self._pooled(track, 1 - _MISS_OF_ALL_INTERVALS / max(names, 1)) for track in self.tracks}

    def _pooled(self, track: Track, confidence: float) -> list[Pooled]:
        if not track.places:
            return []
        start = max((cut.night for cut in self.cuts[track.name]), default=0)
        pool, target, rows = track.pool(start, len(track.places)), track.seen[track.places[-1]].target, []
        for column, row in enumerate(track.rows.values()):
            runs, coverage, level = int(pool.runs[column]), float(pool.coverage[column]), row.level or target or 0
            if runs > 0:
                has_truth = not math.isnan(coverage)
                low, high = (
                    coverage_interval(runs * coverage, runs, level, confidence) if has_truth else (coverage,) * 2
                )
                should_reach = row.verdict != NOT_JUDGED and not row.nuisance and (row.allowed or (0, 1))[1] >= level
                figures = coverage, low, high, should_reach and high < level
                rest = pool.of("half-width", column), pool.of("bias", column), pool.failed_fits
                since = self.reports[track.places[start]].path
                rows.append(Pooled(track.name, row.name, since, pool.nights, runs, level, *figures, *rest))
        return rows

    def packages(self, shift: Shift) -> dict[str, tuple[str, str]]:
        """Find the packages that differ between the reports that surely lie on either side of a change."""
        before, after = (_packages_of(self.reports[place]) for place in (shift.surely_before, shift.surely_after))
        pairs = {name: (before.get(name, "none"), after.get(name, "none")) for name in before | after}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _packages_of(report: Report) -> dict[str, str]:
    commits = {name: f" at {short(commit)}" for name, commit in report.package_commits.items()}
    return {name: version + commits.get(name, "") for name, version in report.versions.items()}


def short(commit: str) -> str:
    digest, dash, rest = commit.partition("-")
    return digest[:10] + dash + rest
