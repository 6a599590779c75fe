"""What a user may give to alter a twin, made tidy or refused."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..synthetic.series import tidy_stress, tidy_times
from ..text import listed
from ..values import Array, CalibError
from .original import Original

MOST_TIMES = 1_000_000


def span(times: pd.DatetimeIndex | tuple[pd.Timestamp, pd.Timestamp]) -> str:
    return f"{times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}"


def head_times(given: Any) -> pd.DatetimeIndex:
    """Read `times=` as sorted dates; of a series of heads, those with a value."""
    if isinstance(getattr(given, "index", None), pd.DatetimeIndex):
        given = given.dropna().index
    if np.ndim(given) != 1 or not 2 < len(given) <= MOST_TIMES:
        raise CalibError(
            f"times={given!r:.60} cannot be used: it must hold 3 to {MOST_TIMES:,} dates, such as "
            "pandas.date_range('2010', '2015', freq='14D')."
        )
    return tidy_times("times", given).unique().sort_values()


def require_within_stresses(model: pastas_api.Model, times: pd.DatetimeIndex, original: Original) -> None:
    """Refuse heads past a stress's end, where Pastas silently fills it in, unless it did so for the original's."""

    def ends_of(stress: pastas_api.Stress) -> list[pd.Timestamp]:
        return list(stress.series.series_original.dropna().index[[0, -1]])

    known = list(map(ends_of, pastas_api.stresses_of(original.solved)))
    for stress in pastas_api.stresses_of(model):
        ends = ends_of(stress) + (list(original.clean.index[[0, -1]]) if ends_of(stress) in known else [])
        if times[0] < min(ends) or times[-1] > max(ends) + pd.Timedelta(days=1):
            raise CalibError(
                f"The heads ({span(times)}) do not lie within the stress {stress.series.name!r} of the model "
                f"{model.name!r} ({span((ends[0], ends[1]))}). Choose other times=, or give that model longer stresses."
            )


def other_stresses(original: Original, given: Any, times: pd.DatetimeIndex) -> dict[int, pd.Series]:
    """Read `stresses=` as series, by their position among the model's stresses."""
    if not isinstance(given, Mapping):
        raise CalibError(f"stresses= is a {type(given).__name__}. Write {{name: series}}.")
    stresses, found = pastas_api.stresses_of(original.solved), {}
    for name, value in given.items():
        for position in _positions(stresses, name, getattr(value, "name", None)):
            own = stresses[position].series.series_original
            series = value(own.copy()) if callable(value) else value
            found[position] = _in_place_of(own, series, f"stresses[{name!r}]", times)
    return found


def _positions(stresses: list[pastas_api.Stress], name: str, own_name: object) -> list[int]:
    """Find the stresses that `name` means. A series goes by its name, by its role or by its stress model."""
    if found := [position for position, one in enumerate(stresses) if one.series.name == name]:
        return found
    found = [position for position, one in enumerate(stresses) if name in (one.stress_model, one.role)]
    found = [position for position in found if stresses[position].series.name == own_name] or found
    if len(found) != 1:
        names = [repr(stresses[position].series.name) for position in found or range(len(stresses))]
        raise CalibError(
            f"stresses= names {name!r}, which is {'more than one' if found else 'no'} stress of the model. Choose "
            f"from {listed(names, 30)}."
        )
    return found


def _in_place_of(own: pd.Series, series: Any, what: str, times: pd.DatetimeIndex) -> pd.Series:
    # One made from the model's own has the gaps and steps that Pastas has been told how to treat.
    if isinstance(series, pd.Series) and series.isna().equals(own.isna()) and series.dtype.kind == "f":
        return series.rename(own.name)
    if not _is_monthly(series):
        series = tidy_stress(what, series)
    first, daily = series.index[0], series.index[1] - series.index[0] >= pd.Timedelta(days=1)
    if daily and first.time() != own.index[0].time():
        raise CalibError(
            f"{what} is of {first:%H:%M}, but the model's own is of {own.index[0]:%H:%M}, and Pastas takes one time of "
            "day for all. Give it the model's, for example with series.set_axis(series.index.normalize())."
        )
    if series.index[0] > times[0] or series.index[-1] + (series.index[1] - series.index[0]) < times[-1]:
        raise CalibError(f"{what} ({span(series.index)}) does not cover the heads ({span(times)}). Give a longer one.")
    earlier = own.loc[: series.index[0]].iloc[:-1]
    if len(earlier) and series.index[0] - earlier.index[-1] == series.index[1] - series.index[0]:
        series = pd.concat([earlier.set_axis(earlier.index.as_unit("ns")), series])  # For the warm-up.
    return series.rename(own.name)


def _is_monthly(series: Any) -> bool:
    if not (isinstance(series, pd.Series) and isinstance(days := series.index, pd.DatetimeIndex) and len(days) > 2):
        return False
    is_aligned = days.is_month_start.all() or days.is_month_end.all()
    return bool(is_aligned and (np.diff(12 * days.year + days.month) == 1).all() and series.notna().all())


def addition(given: Any) -> Callable[[np.random.Generator, pd.DatetimeIndex], Any]:
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, pd.Series):
        return lambda _, times: _at(given, times)
    if isinstance(given, Real):
        return lambda _, times: np.full(len(times), float(given))
    if not callable(given):
        raise CalibError(f"add= is a {type(given).__name__}. Pass a Series with dates, or a function (rng, times).")
    function: Callable[[np.random.Generator, pd.DatetimeIndex], Any] = given
    return function


def _at(given: pd.Series, times: pd.DatetimeIndex) -> Array:
    series = pd.Series(
        pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan), tidy_times("add", given.index)
    ).sort_index()
    if not np.isfinite(series).all() or series.empty or not series.index.is_unique:
        raise CalibError(
            f"add= has {len(series)} rows, {np.sum(~np.isfinite(series))} of them without a number and "
            f"{series.index.duplicated().sum()} with a repeated date. Give each date one number; fillna(0) fills gaps."
        )
    if series.index[0] <= times[0] and times[-1] <= series.index[-1]:
        return np.asarray(np.interp(times.as_unit("ns").asi8, series.index.asi8, series.to_numpy()))
    if series.index.isin(times).all():
        return np.asarray(series.reindex(times, fill_value=0.0))
    raise CalibError(
        f"add= ({span(series.index)}) does not cover the heads ({span(times)}), and has other dates than theirs. "
        "Extend it, with 0 where nothing is added."
    )
