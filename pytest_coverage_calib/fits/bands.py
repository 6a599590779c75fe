"""Reduce a pointwise band to a few numbers for the whole and for each stretch of it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..values import Array, CalibError
from .arrays import index_of
from .band_points import band_at, one_series, read_band, stretch_at

PROFILE_BINS = 24
_QUARTERS = 4
SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")


class StretchMeans(NamedTuple):
    """A band's means over one stretch; `covered` and `lacking` are shares of the truth's points."""

    truth: float
    low: float
    high: float
    covered: float
    lacking: float
    distance: float
    """From the band's middle to the truth."""


class ReducedBand(NamedTuple):
    stretches: dict[str, StretchMeans]
    profile: list[float]
    ends: tuple[str, str]


def reduce_band(name: str, band: Any, truth: Any, level: float, stretches: Mapping[str, Any] | None) -> ReducedBand:
    """Average over each stretch, and the whole under "". Stretches ignore the values, which would bias coverage."""
    index, true_values = index_of(truth), one_series(f"The truth of the band {name}", truth)
    known = np.isfinite(true_values)
    if not known.any():
        raise CalibError(f"The truth of the band {name} has no values. Check its time window.")
    own_index, limits = read_band(name, band, level)
    low, high = band_at(name, own_index, limits, index, len(known)).T
    if index is not None and not index.is_monotonic_increasing:
        order = index.argsort()
        order = order[known[order]]
    else:
        order = np.flatnonzero(known)
    if stretches is None:
        masks = _default_stretches(None if index is None else index[order], len(order))
    else:
        if not hasattr(stretches, "items"):
            raise CalibError(f"stretches={stretches!r:.60} has no names. Write {{'drought': booleans}}.")
        labels = own_index if index is None else index
        masks = {
            str(key): stretch_at(name, str(key), mask, labels, len(known), order) for key, mask in stretches.items()
        }
    true_values, low, high = true_values[order], low[order], high[order]
    present = np.isfinite(low) & np.isfinite(high)
    if (present & (low > high)).any():
        raise CalibError(f"In the band {name!r}, the first column lies above the second. Put the lower limit first.")
    covered = present & (low <= true_values) & (true_values <= high)
    true_values, low, high = (np.where(present, values, 0) for values in (true_values, low, high))
    points = np.array([true_values, low, high, np.abs(true_values - low / 2 - high / 2), covered, present])
    weights = np.array([np.ones(len(order), dtype=bool), *masks.values()])
    sums = (weights @ points.T).tolist()
    reduced = {}
    for key, size, (*totals, hits, count) in zip(["", *masks], weights.sum(axis=1).tolist(), sums, strict=True):
        true_mean, low_mean, high_mean, distance = (total / count if count else math.nan for total in totals)
        reduced[key] = StretchMeans(true_mean, low_mean, high_mean, hits / size, 1 - count / size, distance)
    starts = np.arange(PROFILE_BINS) * len(order) // PROFILE_BINS
    profile = np.add.reduceat(covered.astype(float), starts) / np.maximum(np.diff(starts, append=len(order)), 1)
    first, last = (order[[0, -1]] if index is None else index[order[[0, -1]]]).tolist()
    return ReducedBand(reduced, profile.tolist(), (_label(first), _label(last)))


def _label(point: Any) -> str:
    return str(point).removesuffix(" 00:00:00").removesuffix(".0")


def _default_stretches(index: Any, size: int) -> dict[str, Array]:
    if size < _QUARTERS:
        return {}
    quarter = np.arange(size) * _QUARTERS // size
    masks = {f"{part + 1}/{_QUARTERS}": quarter == part for part in range(_QUARTERS)}
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    # Droughts come back every summer, so every quarter of a long record holds some.
    if hasattr(index, "month") and (index[-1] - index[0]).days > 365:
        season = index.month.to_numpy() % 12 // 3
        masks |= {label: mask for part, label in enumerate(SEASONS) if (mask := season == part).any()}
    return masks
