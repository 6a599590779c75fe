"""More columns from one fit: each parameter at other levels, and the sum and difference of each pair."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...fits.arrays import floats
from ...fits.readers import interval
from ...values import Array, CalibError, Estimate, Fit
from ..column import Column
from .record import Record

# Intervals that always cover show three times sooner here than at 95%.
PAIR_LEVEL = 0.8


def at_levels(
    read: Fit, judged: dict[str, Column], truths: Mapping[str, float], levels: tuple[float, ...]
) -> Iterator[tuple[Column, Record[float]]]:
    for name, column in judged.items():
        estimate = replace(read[name], low=None, high=None)
        if estimate.stderr is None and estimate.draws is None:
            raise CalibError(
                f"levels= needs a standard error or draws, but {column.name} has only low and high. Give stderr= or "
                "draws=, or check each level by itself with target=."
            )
        for level in levels:
            view = Column.view([column], level)
            yield view, _record(view, estimate, truths[name], read)


def of_pairs(
    read: Fit, judged: dict[str, Column], truths: Mapping[str, float]
) -> Iterator[tuple[Column, Record[float]]]:
    """Record the sum and difference of each pair's errors.

    Each error is in its own standard deviations, so the truth is 0 and the units do not matter.
    """
    if not judged:
        return
    draws, covariance = _draws_or_covariance(read, judged)
    with np.errstate(all="ignore"):
        sd = np.sqrt(covariance.diagonal())
        correlation, true = covariance / np.outer(sd, sd), np.array([truths[name] for name in judged], dtype=float)
        errors = (np.array([read[name].value for name in judged], dtype=float) - true) / sd
        spread = None if draws is None else (draws - true[:, None]) / sd[:, None]
        for (i, first), (j, second) in combinations(enumerate(judged), 2):
            for sign, symbol in ((1, "+"), (-1, "-")):
                estimate = Estimate(
                    errors[i] + sign * errors[j],
                    np.sqrt(2 + 2 * sign * correlation[i, j]),
                    df=read[first].df,
                    draws=None if spread is None else spread[i] + sign * spread[j],
                )
                view = Column.view([judged[first], judged[second]], PAIR_LEVEL, symbol)
                yield view, _record(view, estimate, 0.0, read)


def _draws_or_covariance(read: Fit, judged: dict[str, Column]) -> tuple[Array | None, Array]:
    drawn = [name for name in judged if read[name].draws is not None]
    given = [floats(f"The draws of {name}", read[name].draws).ravel() for name in drawn]
    if len(given) == len(judged) and len({len(one) for one in given}) == 1:
        return np.array(given), np.atleast_2d(np.cov(given))
    if read.covariance is None and (read.source or not read.converged):  # A solver that found none has failed.
        return None, np.full((len(judged),) * 2, math.nan)
    if np.shape(read.covariance) != (len(read),) * 2:  # type: ignore[arg-type]  # None has a shape too.
        raise CalibError(
            f"joint=True needs the covariance of {', '.join(map(str, read))}, or as many draws of each, but the "
            "fit has neither. Record the model itself, a (popt, pcov) pair, or Fit(estimates, covariance)."
        )
    positions = [list(read).index(name) for name in judged]
    return None, np.asarray(read.covariance, dtype=float)[np.ix_(positions, positions)]


def _record(view: Column, estimate: Estimate, truth: float, read: Fit) -> Record[float]:
    value, stderr, low, high = interval(view.name, estimate, view.level)
    return Record(value, float(truth), stderr, low, high, math.nan, not read.converged, estimate.at_bound)
