"""Reduce a pointwise band to a few numbers for the whole and for each stretch of it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..values import Array, CalibError

PROFILE_BINS = 24
_QUARTERS = 4
_SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")


class Stretch(NamedTuple):
    """Means over the points; `covered` and `lacking` are shares of the truth's points."""

    truth: float
    low: float
    high: float
    covered: float
    lacking: float


class Reduced(NamedTuple):
    stretches: dict[str, Stretch]
    profile: list[float]
    ends: tuple[str, str]


def reduce_band(name: str, band: Any, truth: Any, level: float, stretches: Mapping[str, Any] | None) -> Reduced:
    """The whole is under the key "". Stretches never depend on the values, which would bias their coverage."""
    index, true_values = _truth_points(name, truth)
    low, high = _band_at(name, band, truth, index, level)
    known = np.isfinite(true_values)
    if not known.any():
        raise CalibError(f"The truth of the band {name} has no values. Check its time window.")
    if index is not None and not index.is_monotonic_increasing:
        order = index.argsort()
        order = order[known[order]]
    else:
        order = np.flatnonzero(known)
    if stretches is None:
        masks = _default_stretches(None if index is None else index[order], len(order))
    else:
        masks = {str(key): _own_stretch(name, key, mask, len(known), order) for key, mask in stretches.items()}
    true_values, low, high = true_values[order], low[order], high[order]
    present = np.isfinite(low) & np.isfinite(high)
    if (present & (low > high)).any():
        raise CalibError(f"The first column of the band {name} lies above the second. Put the lower limit first.")
    covered = present & (low <= true_values) & (true_values <= high)
    points = np.array([true_values * present, np.where(present, low, 0), np.where(present, high, 0), covered, present])
    weights = np.array([np.ones(len(order), dtype=bool), *masks.values()])
    sums = (weights @ points.T).tolist()
    reduced = {}
    for key, size, (*totals, hits, count) in zip(["", *masks], weights.sum(axis=1).tolist(), sums, strict=True):
        true_mean, low_mean, high_mean = (total / count if count else math.nan for total in totals)
        reduced[key] = Stretch(true_mean, low_mean, high_mean, hits / size, 1 - count / size)
    starts = np.arange(PROFILE_BINS) * len(order) // PROFILE_BINS
    profile = np.add.reduceat(covered.astype(float), starts) / np.maximum(np.diff(starts, append=len(order)), 1)
    first, last = (order[[0, -1]] if index is None else index[order[[0, -1]]]).tolist()
    return Reduced(reduced, profile.tolist(), (_label(first), _label(last)))


def _label(point: Any) -> str:
    return str(point).removesuffix(" 00:00:00").removesuffix(".0")


def _truth_points(name: str, truth: Any) -> tuple[Any, Array]:
    values = np.asarray(truth, dtype=float)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise CalibError(f"The truth of the band {name} has shape {values.shape}. Pass one series.")
    return _index_of(truth), values


def _index_of(value: Any) -> Any:
    return value.index if hasattr(value, "iloc") else None


def _band_at(name: str, band: Any, truth: Any, index: Any, level: float) -> tuple[Array, Array]:
    if isinstance(band, tuple) and len(band) == 2:
        low, high = band
        band = np.column_stack(band) if _index_of(low) is None else low.to_frame("low").assign(high=high)
    limits = np.asarray(band, dtype=float)
    if limits.ndim != 2 or limits.shape[1] != 2:
        raise CalibError(f"The band {name} has shape {limits.shape}. Pass two columns, or a (low, high) pair.")
    quantiles = list(getattr(band, "columns", ()))
    if quantiles and all(isinstance(quantile, float) and 0 < quantile < 1 for quantile in quantiles):
        claimed = abs(quantiles[1] - quantiles[0])
        if not math.isclose(claimed, level, abs_tol=1e-4):
            raise CalibError(
                f"The band {name} is a {100 * claimed:g}% band, but the target is {100 * level:g}%. "
                "Make it with alpha=1 - calib.level."
            )
    own_index = _index_of(band)
    if index is None or own_index is None:
        if len(limits) != len(truth):
            raise CalibError(
                f"The band {name} has {len(limits)} points and its truth {len(truth)}. Give both the same "
                "length, or both an index."
            )
    elif not own_index.equals(index):
        limits = np.vstack([limits, [np.nan, np.nan]])[_positions(name, own_index, index)]
    return limits[:, 0], limits[:, 1]


def _positions(name: str, own_index: Any, index: Any) -> Array:
    """Where the band has each point of the truth, or -1."""
    if not own_index.is_unique:
        raise CalibError(f"The band {name} has {own_index[own_index.duplicated()][0]} twice. Keep one row for each.")
    if own_index.dtype.kind == index.dtype.kind == "f":  # Sums of time steps differ in their last digits.
        own_index, index = own_index.round(9), index.round(9)
    positions = np.asarray(own_index.get_indexer(index))
    if (positions >= 0).mean() < 0.5 and not _stops_early(positions, own_index):
        raise CalibError(
            f"The band {name} does not belong to its truth: it has {(positions >= 0).sum()} of the truth's "
            f"{len(index)} points. The band runs from {own_index.min()} to {own_index.max()}, the truth from "
            f"{index.min()} to {index.max()}. Give both the same window, time steps and time zone."
        )
    return positions


def _stops_early(positions: Array, own_index: Any) -> bool:
    """A step response is as long as its fit makes it, so a short one is a miss and not a mistake."""
    return bool(own_index.dtype.kind == "f" and positions[0] == 0 and (positions >= 0).sum() == len(own_index))


def _default_stretches(index: Any, size: int) -> dict[str, Array]:
    if size < _QUARTERS:
        return {}
    quarter = np.arange(size) * _QUARTERS // size
    masks = {f"{part + 1}/{_QUARTERS}": quarter == part for part in range(_QUARTERS)}
    # Droughts come back every summer, so every quarter of a long record holds some.
    if hasattr(index, "month") and (index[-1] - index[0]).days > 365:
        season = index.month.to_numpy() % 12 // 3
        masks |= {label: mask for part, label in enumerate(_SEASONS) if (mask := season == part).any()}
    return masks


def _own_stretch(name: str, key: str, mask: Any, size: int, order: Array) -> Array:
    chosen = np.asarray(mask)
    if not key or chosen.dtype != bool or chosen.shape != (size,) or not chosen[order].any():
        raise CalibError(
            f"The stretch {key!r} of the band {name} must have a name and {size} booleans, one for each point "
            "of the truth, some of them true."
        )
    return np.asarray(chosen[order])
