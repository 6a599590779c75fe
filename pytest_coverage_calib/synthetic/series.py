"""Users' time series, made tidy where that is unambiguous and refused where it is not."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..fits.dates import unambiguous
from ..values import CalibError


def tidy_times(what: str, times: Any) -> pd.DatetimeIndex:
    """Read dates as clock times without a zone, in nanoseconds: in other units Pastas 1.x silently fits wrongly."""
    try:
        index = pd.Index(times)
    except TypeError, ValueError:
        raise CalibError(f"{what}={times!r:.60} is not a row of dates. Pass a list or a DatetimeIndex.") from None
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.inferred_type not in ("datetime64", "datetime", "date"):
        try:
            if index.inferred_type != "string":
                raise ValueError
            index = pd.to_datetime(index, format="ISO8601")
        except ValueError:
            raise CalibError(
                f"{what} has {index[:3].tolist()} where dates belong. Convert them with pandas.to_datetime(), with "
                "dayfirst=True if the day comes first."
            ) from None
    try:
        index = pd.DatetimeIndex(index).tz_localize(None).as_unit("ns")
    except (TypeError, ValueError) as error:
        raise CalibError(
            f"{what} has dates that cannot be used ({error}). Give all one time zone, and years from 1678 to 2261."
        ) from None
    if index.hasnans:
        raise CalibError(f"{what} has a missing date (NaT). Drop that row.")
    return index


def tidy_stress(what: str, stress: Any) -> pd.Series:
    """Read a stress as a sorted series with each time once, in regular steps and with no value missing."""
    if isinstance(stress, pd.DataFrame):
        if stress.shape[1] != 1:
            raise CalibError(f"{what} has the columns {stress.columns.tolist()}. Pass one of them.")
        stress = stress.iloc[:, 0]
    if not isinstance(stress, pd.Series):
        raise CalibError(f"{what} is a {type(stress).__name__}. Pass a pandas Series with dates as its index.")
    try:
        values = stress.to_numpy(dtype=float, na_value=np.nan, copy=True)
    except (TypeError, ValueError) as error:
        raise CalibError(f"{what} holds something other than numbers ({error}). Convert it first.") from None
    series = pd.Series(values, tidy_times(what, stress.index), name=what).sort_index(kind="stable")
    if not series.index.is_unique:
        different = series.groupby(level=0).nunique() > 1
        if different.any():
            raise CalibError(
                f"{what} has duplicate dates with different values, first at {different.idxmax()}. Keep one "
                "value for each date; if summer time is the cause, use tz_convert('UTC')."
            )
        series = series.groupby(level=0).first()
    if series.count() < 2:
        raise CalibError(f"{what} has {series.count()} values that are not NaN. Pass a longer series.")
    series = series.loc[series.first_valid_index() : series.last_valid_index()]
    missing = ~np.isfinite(series.to_numpy())
    if missing.any():
        raise CalibError(
            f"{what} has {missing.sum()} missing (NaN) or infinite values, first at {series.index[missing][0]}. "
            "Fill them, for example with fillna(0)."
        )
    steps = np.diff(series.index.values)
    usual = np.sort(steps)[len(steps) // 2]
    if (odd := np.flatnonzero(steps != usual)).size:
        raise CalibError(
            f"{what} has a gap or an irregular step from {series.index[odd[0]]} to {series.index[odd[0] + 1]}; "
            f"its usual step is {pd.Timedelta(usual)}. Resample it to regular steps and fill the gaps; if "
            "summer time is the cause, use tz_convert('UTC')."
        )
    series.index = pd.DatetimeIndex(series.index.values, freq=frequency(series.index))
    return series


def frequency(index: pd.DatetimeIndex) -> str:
    step = index[1] - index[0]
    days, rest = divmod(step, pd.Timedelta(days=1))
    return str(pd.tseries.frequencies.to_offset(step if rest else f"{days}D").freqstr)


def between(series: Any, tmin: Any, tmax: Any) -> Any:
    """Cut a series to a window as pandas slices: tmax="1999" takes in all of 1999."""
    return _cut(_cut(series, tmin, is_end=False), tmax, is_end=True)


def moment(time: Any, *, is_end: bool) -> pd.Timestamp:
    """Find where a window begins or ends, as `between` reads it: "1999" ends with the last moment of that year."""
    unambiguous(time)
    try:
        if isinstance(bound := _bound(time), str):
            return pd.Period(bound).end_time.floor("s") if is_end else pd.Period(bound).start_time
    except TypeError, ValueError, OverflowError:
        raise CalibError(f"{time!r} is no year or date. Write such as '1991' or '1991-04-01'.") from None
    return bound


def _cut(series: Any, time: Any, *, is_end: bool) -> Any:
    if unambiguous(time) is None:
        return series
    try:
        bound = _bound(time)
        return series.loc[:bound] if is_end else series.loc[bound:]
    except TypeError, ValueError, KeyError, OverflowError:
        raise CalibError(
            f"{time!r} cannot be used: tmin, tmax and split must be dates, such as '1990' or '1990-06-01'."
        ) from None


def _bound(time: Any) -> Any:
    if isinstance(time, Integral):
        time = str(time)
    if isinstance(time, Real) or pd.isna(pd.Timestamp(time)):  # Pandas takes a number for nanoseconds since 1970.
        raise ValueError
    return time if isinstance(time, str) else pd.Timestamp(time).tz_localize(None)
