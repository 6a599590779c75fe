"""Put a band, its truth and its stretches on the same points."""

import math
from typing import Any

import numpy as np

from ..values import Array, CalibError
from .arrays import floats, index_of


def one_series(what: str, series: Any) -> Array:
    values = floats(what, series)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise CalibError(f"{what} has shape {values.shape}. Pass one series.")
    return values


def read_band(name: str, band: Any, level: float) -> tuple[Any, Array]:
    """The band's index, if it has one, and its two columns."""
    if _is_pair(band):
        return _join_ends(name, *band)
    if {"low", "high"} < {*getattr(band, "columns", ())}:  # As `corrected_band` gives it.
        band = band[["low", "high"]]
    limits = floats(f"The band {name}", band)
    if limits.ndim == 2 and limits.shape[0] == 2 and limits.shape[1] != 2:  # As quantiles over draws come.
        band, limits = getattr(band, "T", band), limits.T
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
    return index_of(band), limits


def _is_pair(band: Any) -> bool:
    if not isinstance(band, tuple | list) or len(band) != 2:
        return False
    # A list of two rows of two is a table.
    return isinstance(band, tuple) or any(index_of(end) is not None or np.size(end) != 2 for end in band)


def _join_ends(name: str, lower: Any, upper: Any) -> tuple[Any, Array]:
    low = one_series(f"The lower end of the band {name}", lower)
    high = one_series(f"The upper end of the band {name}", upper)
    remedy = "Give both ends the same points, with NaN where one is missing."
    if len(low) != len(high):
        raise CalibError(f"The lower end of the band {name} has {len(low)} points, and the upper {len(high)}. {remedy}")
    index, other = index_of(lower), index_of(upper)
    if index is not None and other is not None and not index.equals(other):
        _require_unique(f"The band {name}", index)
        positions = _positions(f"The band {name}", other, index)
        if (positions < 0).any():
            raise CalibError(
                f"The lower end of the band {name} has {index[positions < 0][0]}, which the upper lacks. {remedy}"
            )
        high = high[positions]
    return other if index is None else index, np.column_stack([low, high])


def band_at(name: str, own_index: Any, limits: Array, index: Any, size: int) -> Array:
    """The band's columns at each of the truth's `size` points; NaN where it has none."""
    if index is None or own_index is None:
        if len(limits) != size:
            raise CalibError(
                f"The band {name} has {len(limits)} points and its truth {size}. Give both the same "
                "length, or both an index."
            )
        return limits
    if own_index.equals(index):
        return limits
    positions = _positions(f"The band {name}", own_index, index)
    if (positions >= 0).mean() < 0.5 and not _stops_early(positions, own_index):
        raise CalibError(
            f"The band {name} does not belong to its truth: it has {(positions >= 0).sum()} of the truth's "
            f"{len(index)} points. The band runs from {own_index.min()} to {own_index.max()}, the truth from "
            f"{index.min()} to {index.max()}. Give both the same window, time steps and time zone."
        )
    return np.asarray(np.vstack([limits, [np.nan, np.nan]])[positions])


def stretch_at(name: str, key: str, mask: Any, index: Any, size: int, order: Array) -> Array:
    """Which of the truth's points in `order` belong to the stretch. A Series goes by its labels."""
    what = f"The stretch {key!r} of the band {name}"
    unusable = CalibError(
        f"{what} must have a name and {size} booleans, one for each point of the truth, some of them true."
    )
    if not key or not _holds_booleans(mask):
        raise unusable
    chosen, own_index = one_series(what, mask), index_of(mask)
    if index is None or own_index is None or own_index.equals(index) or _only_counts(own_index, index):
        if len(chosen) != size:
            raise unusable
    else:
        chosen = np.append(chosen, np.nan)[_positions(what, own_index, index)]
    if len(unknown := order[np.isnan(chosen[order])]):
        raise CalibError(
            f"{what} says nothing of {len(unknown)} of the truth's {len(order)} points, such as "
            f"{unknown[0] if index is None else index[unknown[0]]}. Give it True or False at each of them, in the "
            "truth's time zone."
        )
    if not chosen[order].any():
        raise unusable
    return np.asarray(chosen[order] == 1)


def _holds_booleans(mask: Any) -> bool:
    cells = np.asarray(mask)
    if cells.dtype != object:
        return bool(cells.dtype == bool)
    import pandas as pd

    return all(isinstance(cell, bool | np.bool_) for cell in cells[~pd.isna(cells)])


def _only_counts(own_index: Any, index: Any) -> bool:
    """Whether an index is just the 0, 1, 2, ... of a Series made without one, which are no labels among dates."""
    if own_index.dtype.kind != "i" or index.dtype.kind in "iu":
        return False
    counts = np.array_equal(own_index, np.arange(len(index)))
    return counts and not (index.dtype.kind == "f" and index.isin(own_index).all())


def _require_unique(what: str, index: Any) -> None:
    if not index.is_unique:
        raise CalibError(f"{what} has {index[index.duplicated()][0]} twice. Keep one row for each.")


def _positions(what: str, own_index: Any, index: Any) -> Array:
    """Where `own_index` has each point of `index`, or -1."""
    if own_index.dtype.kind == index.dtype.kind == "f":  # Sums of time steps differ in their last digits.
        own_index, index = own_index.round(9), index.round(9)
    _require_unique(what, own_index)
    return np.asarray(own_index.get_indexer(index))


def _stops_early(positions: Array, own_index: Any) -> bool:
    """Whether the band is a short step response: its fit sets its length, so that is a miss and not a mistake."""
    return bool(own_index.dtype.kind == "f" and positions[0] == 0 and (positions >= 0).sum() == len(own_index))
