"""One check through all reports: its figures night by night, where they changed, and what they come to since."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..stats import change_points
from ..stats.change_points import Cut, Nights
from ..values import Array
from .reading import Check, Report, Row

FIGURES = ("coverage", "half-width", "bias")
FAILED_FITS, LEVEL = "failed fits", "level"
RISK = 0.01
_LEAST_WIDTH_CHANGE, _LEAST_BIAS_CHANGE = 0.01, 0.01
# A median's interval reaches 3 standard errors. Taken as 2, it also serves widths of two kinds, whose median jumps.
_ERRORS_IN_REACH = 2
# Older reports have the error of the mean standard error instead. A median's is a quarter larger, and then as above.
_FROM_MEAN_ERROR = 1.25 * 3 / _ERRORS_IN_REACH
_TINY = 1e-300


class Readings(NamedTuple):
    """What the reports say: a row for each night and a column for each name, NaN where there is nothing."""

    runs: Array
    failed: Array
    level: Array
    coverage: Array
    half_width: Array
    narrowest: Array
    widest: Array
    stderr: Array
    stderr_error: Array
    bias: Array
    mean_error: Array
    sd: Array


class Pool(NamedTuple):
    """The figures of several nights together, for each name. Each seed's runs count once."""

    nights: int
    runs: Array
    coverage: Array
    half_width: Array
    bias: Array
    failed_fits: float

    def of(self, figure: str, column: int) -> float:
        by_name = dict(zip(FIGURES, (self.coverage, self.half_width, self.bias), strict=True))
        return float(by_name[figure][column]) if figure in by_name else self.failed_fits


class Move(NamedTuple):
    """A figure that changed. Failed fits and the level are of the whole check, and have no `parameter`."""

    parameter: str
    figure: str
    before: float
    after: float


class Shift(NamedTuple):
    """A change of one check, with the places of reports: those on either side of it, and those that surely are."""

    previous: int
    first: int
    surely_before: int
    surely_after: int
    moves: list[Move]


@dataclass
class Track:
    """`seen` has the check in each report that has it, by the report's place."""

    name: str
    seen: dict[int, Check] = field(default_factory=dict)

    @cached_property
    def places(self) -> list[int]:
        """The reports in which it has figures. The first runs of a body that reads its index are no sample."""
        return [
            place
            for place, check in self.seen.items()
            if check.runs and check.target and not check.error and not (check.reads_index and check.runs < check.cap)
        ]

    @cached_property
    def rows(self) -> dict[str, Row]:
        """Each name that it ever had, as it was last reported."""
        return {row.name: row for place in self.places for row in self.seen[place].parameters}

    @cached_property
    def readings(self) -> Readings:
        columns, nothing = {name: column for column, name in enumerate(self.rows)}, (None,) * len(Readings._fields)
        cells: list[tuple[float | None, ...]] = [nothing] * (len(self.places) * len(columns))
        for night, check in enumerate(map(self.seen.__getitem__, self.places)):
            for row in check.parameters:
                measures, ends = row.measures, row.half_width_interval
                cells[night * len(columns) + columns[row.name]] = (
                    check.runs - row.counts.absent,
                    row.counts.failed,
                    row.level or check.target,
                    row.coverage,
                    row.half_width,
                    *(ends if len(ends) == 2 else (None, None)),
                    measures.model_se.value,
                    measures.model_se.mc_error,
                    row.bias,
                    measures.bias.value,
                    measures.empirical_se.value,
                )
        shape = len(self.places), len(columns), len(nothing)
        return Readings(*np.moveaxis(np.array(cells, dtype=float).reshape(shape), 2, 0))

    @cached_property
    def failed_fits(self) -> Array:
        checks = map(self.seen.__getitem__, self.places)
        return np.array([min(sum(check.failed_fits.values()) / check.runs, 1) for check in checks])

    @cached_property
    def nights(self) -> Nights:
        """Its figures as the search takes them: each of `FIGURES` for all names, and then the failed fits."""
        own, checks = self.readings, [self.seen[place] for place in self.places]
        fitted, names = own.runs - own.failed, len(self.rows)
        with np.errstate(all="ignore"):
            width, narrowest, widest = (
                np.log(np.maximum(w, _TINY)) for w in (own.half_width, own.narrowest, own.widest)
            )
            error = np.maximum(widest - width, width - narrowest) / _ERRORS_IN_REACH
            error = np.where(np.isnan(error), _FROM_MEAN_ERROR * own.stderr_error / own.stderr, error)
            runs = np.column_stack([own.runs, fitted, fitted, [check.runs for check in checks]])
            mean = np.column_stack([own.coverage, width, own.mean_error, self.failed_fits])
            variance = np.column_stack([0 * own.runs, fitted * error**2, own.sd**2, 0 * self.failed_fits])
        runs = np.where(np.isfinite(mean + variance) & (runs > 0), runs, 0)
        scale = np.fmax(*(np.ma.median(np.ma.masked_invalid(one), axis=0).filled(0) for one in (own.sd, own.stderr)))
        least = np.concatenate([np.zeros(names), np.full(names, _LEAST_WIDTH_CHANGE), _LEAST_BIAS_CHANGE * scale, [0]])
        is_share = np.repeat([True, False, False, True], [names, names, names, 1])
        # A seed may be too large for an array.
        seeds = {seed: number for number, seed in enumerate({check.seed for check in checks})}
        return Nights(np.array([seeds[check.seed] for check in checks]), runs, mean, variance, is_share, least)

    def cuts(self, all_comparisons: int, stop: int | None = None) -> list[Cut]:
        """Find the changes in its nights before `stop`. Another level is one, whatever the figures do."""
        targets = [self.seen[place].target for place in self.places[:stop]]
        edges = [night for night in range(1, len(targets)) if targets[night] != targets[night - 1]]
        found = [Cut(night, night, night, []) for night in edges]
        for start, end in pairwise([0, *edges, len(targets)] if targets else []):
            part = self.nights.between(start, end)
            for night, earliest, latest, figures in change_points.find_cuts(part, all_comparisons, RISK):
                found += [Cut(start + night, start + earliest, start + latest, figures)] if figures else []
        return sorted(found)

    def pool(self, start: int, stop: int) -> Pool:
        rows = change_points.once_per_seed(self.nights, start, stop)
        own, names = Readings(*(values[rows] for values in self.readings)), len(self.rows)
        fitted = own.runs - own.failed
        return Pool(
            len(rows),
            np.nansum(own.runs, axis=0),
            _mean(own.coverage, own.runs),
            np.exp(_mean(np.log(np.maximum(own.half_width, _TINY)), fitted)),
            _mean(own.bias, fitted),
            float(_mean(self.failed_fits[rows], self.nights.runs[rows, len(FIGURES) * names])),
        )

    def shifts(self, cuts: list[Cut]) -> list[Shift]:
        pools = [self.pool(*ends) for ends in pairwise([0, *(cut.night for cut in cuts), len(self.places)])]
        names, places, found = list(self.rows), self.places, []
        labels = [(name, figure, column) for figure in FIGURES for column, name in enumerate(names)]
        labels.append(("", FAILED_FITS, 0))
        for cut, (before, after) in zip(cuts, pairwise(pools), strict=True):
            moves = [
                Move(name, figure, before.of(figure, column), after.of(figure, column))
                for name, figure, column in map(labels.__getitem__, cut.figures)
            ]
            sides = places[cut.night - 1], places[cut.night]
            old, new = (self.seen[place].target or math.nan for place in sides)
            found.append(
                Shift(*sides, places[cut.earliest - 1], places[cut.latest], moves or [Move("", LEVEL, old, new)])
            )
        return found


def _mean(values: Array, runs: Array) -> Array:
    weights = np.where(np.isfinite(values + runs), runs, 0)
    with np.errstate(all="ignore"):
        return np.asarray((np.nan_to_num(values) * weights).sum(axis=0) / weights.sum(axis=0))


def tracks_of(reports: list[Report]) -> list[Track]:
    tracks: dict[str, Track] = {}
    for place, report in enumerate(reports):
        for check in report.checks:
            if check.mode != "replay":
                # The id of an installed test may hold its environment, which changes with the version of Python.
                name = check.id.rpartition("site-packages/")[2]
                (tracks.get(name) or tracks.setdefault(name, Track(name))).seen[place] = check
    return list(tracks.values())
