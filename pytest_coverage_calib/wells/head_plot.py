"""A well's heads, fit and held-out band as plain numbers, few enough for a page with many wells."""

from typing import Any

import numpy as np
import pandas as pd

from ..values import Array


def head_plot(
    heads: pd.Series, fit: pd.Series, band: pd.DataFrame | None, split: pd.Timestamp | None, most: int = 300
) -> dict[str, Any]:
    """Gather the lines to draw. Heads are thinned blind to their values, so that misses keep their share."""
    shown = _thinned(heads.dropna(), most)
    return {
        "heads": _line(shown),
        "fit": _line(_thinned(fit.dropna(), most)),
        "band": None if band is None else _band(band.dropna(), shown.index, most),
        "split": None if split is None else in_years(pd.DatetimeIndex([split]))[0],
    }


def _band(band: pd.DataFrame, shown: pd.DatetimeIndex, most: int) -> dict[str, list[float]]:
    # With a corner at each head that is shown, no head is drawn on the wrong side of it.
    corners = band.index.intersection(shown)
    band = band.loc[corners.union(_thinned(band, max(most - len(corners), most // 3)).index)]
    low, high = band.to_numpy(float).T.tolist()
    return {"years": in_years(band.index), "low": low, "high": high}


def _line(series: pd.Series) -> dict[str, list[float]]:
    return {"years": in_years(series.index), "values": series.to_numpy(float).tolist()}


def _thinned(rows: Any, most: int) -> Any:
    return rows.iloc[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def in_years(times: pd.DatetimeIndex) -> list[float]:
    days: Array = times.day_of_year - 1 + (times - times.normalize()) / pd.Timedelta(days=1)
    return [float(year) for year in times.year + days / (365 + times.is_leap_year)]
