"""Any prediction interval, from Pastas or elsewhere, against one real record."""

from typing import Any

import numpy as np
import pandas as pd

from .. import text
from ..fits.arrays import index_of
from ..fits.band_points import band_at, one_series, read_band
from ..synthetic.noise import as_days
from ..synthetic.series import tidy_times
from ..values import Array, CalibError, HeldOutWithBand
from .outcome import Wording, floor_for, outcome_of, require_pass

_NAME = "that you passed"
_LONGEST_STEP = 1.5  # In usual steps: months differ in length, and a row that was left out makes 2.


def check_band(band: Any, heads: Any, *, level: float = 0.95, floor: float | None = None) -> HeldOutWithBand:
    """Judge how many of the real `heads` a prediction interval holds, in all and in each season.

    `band` is two columns or a (low, high) pair, and `heads` a Series with dates. A pass rules out that such
    intervals hold `floor` or less of the heads, by default 0.7 of the level.

    Heads that are NaN are left out, and repeated rows count once. Time zones are matched if both have one, and else
    read as the clock shows. A band at other times is interpolated, but not beyond its ends or across a gap of over 1.5
    usual steps. One that lacks over half of the heads is refused. It fails whatever the autocorrelation if most heads
    lie over 3.7 of its standard deviations from its middle.
    """
    floor = floor_for(level, floor)
    values, index = one_series("heads", heads), index_of(heads)
    own_index, limits = read_band(_NAME, band, level)
    if index is None or own_index is None:
        limits = band_at(_NAME, own_index, limits, index, len(values))
        index = own_index = own_index if index is None else index
    if index is None:
        raise CalibError("heads has no dates, which seasons and autocorrelation need. Pass a Series with dates.")
    if np.isinf(values).any():
        raise CalibError(f"heads is infinite at {index[np.isinf(values)][0]}. Put NaN where a head is missing.")
    if np.isnan(values).all():
        raise CalibError("heads has no values that are not NaN. Check its time window.")
    index, own_index, zone = _on_one_clock(index, own_index)
    known = ~np.isnan(values)
    series = _each_time_once("heads", index[known], values[known])[0]
    limits = _limits_at(_each_time_once(f"The band {_NAME}", own_index, limits), series.index)
    days = as_days(series.index)
    if zone is not None:  # The seasons go by the heads' own calendar.
        series = series.tz_localize("UTC").tz_convert(zone)
    wording = Wording(
        band=f"The {text.level(level)} band",
        heads="heads",
        errors="errors",
        maker="band",
        failure="It is too narrow, or in the wrong place.",
        remedy="Bring a longer record.",
    )
    return outcome_of(days, series, limits, level, floor, wording)


def assert_band(band: Any, heads: Any, *, level: float = 0.95, floor: float | None = None) -> HeldOutWithBand:
    """`check_band` as an assertion: undecided fails too."""
    __tracebackhide__ = True
    return require_pass(check_band(band, heads, level=level, floor=floor))


def _limits_at(band: pd.DataFrame, times: pd.DatetimeIndex) -> Array:
    """A sorted band at these times: straight between its rows, and NaN beyond its ends and in its gaps."""
    limits = band.to_numpy(float, copy=True)
    limits[~np.isfinite(limits).all(axis=1)] = np.nan
    if np.isnan(limits).all():
        raise CalibError(
            f"The band {_NAME} is empty: none of its {len(limits)} rows has two finite limits, so there is nothing "
            "to judge. Check that these are the right columns, and that they were filled."
        )
    if (crossed := limits[:, 0] > limits[:, 1]).any():
        raise CalibError(
            f"The first column of the band {_NAME} lies above the second at {band.index[crossed][0]}. Put the lower "
            "limit first."
        )
    grid, at = band.index.as_unit("ns").asi8, times.as_unit("ns").asi8
    before = np.maximum(np.searchsorted(grid, at, side="right") - 1, 0)
    after = np.minimum(np.searchsorted(grid, at), len(grid) - 1)
    step = grid[after] - grid[before]
    part = (at - grid[before]) / np.maximum(step, 1)
    found = limits[before] + part[:, None] * (limits[after] - limits[before])
    usual = np.median(np.diff(grid)) if len(grid) > 1 else 0
    found[(at < grid[0]) | (at > grid[-1]) | (step > _LONGEST_STEP * usual)] = np.nan
    if (count := int(np.isfinite(found[:, 0]).sum())) < len(at) / 2:
        filled = band.index[np.isfinite(limits[:, 0])]
        raise CalibError(
            f"The band {_NAME} has a value at only {count} of the {len(at)} heads. It runs from {filled[0]} to "
            f"{filled[-1]}, the heads from {times[0]} to {times[-1]}. Pass the heads of the band's own period, and "
            "fill its gaps."
        )
    return np.asarray(found)


def _on_one_clock(index: Any, own_index: Any) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex, Any]:
    """Put heads and band on one clock: UTC if both have a zone, and the heads' is returned too; else as they read."""
    zone = getattr(index, "tz", None) if getattr(own_index, "tz", None) else None
    if zone is not None:
        index, own_index = index.tz_convert("UTC"), own_index.tz_convert("UTC")
    return tidy_times("heads", index), tidy_times(f"The band {_NAME}", own_index), zone


def _each_time_once(what: str, times: pd.DatetimeIndex, values: Array) -> pd.DataFrame:
    rows = pd.DataFrame(values, times.rename("time")).reset_index().drop_duplicates().set_index("time").sort_index()
    if not rows.index.is_unique:
        raise CalibError(
            f"{what} has different values at {rows.index[rows.index.duplicated()][0]}. Keep one row for each time; "
            "if summer time is the cause, use tz_convert('UTC')."
        )
    return rows
