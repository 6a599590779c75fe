"""Users' numbers as plain floats, in which NaN is the one way to be missing."""

import math
from typing import Any

import numpy as np

from ..values import Array, CalibError


def number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def floats(what: str, values: Any) -> Array:
    """Read values as floats. `np.asarray` alone would unmask masked values, and stumble over pandas' NA."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.asarray(np.ma.filled(values.astype(float), np.nan))
        try:
            return np.asarray(values, dtype=float)
        except TypeError:
            import pandas as pd

            cells = np.asarray(values, dtype=object)
            return np.where(pd.isna(cells), np.nan, cells).astype(float)
    except (TypeError, ValueError) as error:
        raise CalibError(f"{what} cannot be read as numbers ({error}). Pass numbers, with NaN for gaps.") from None


def index_of(values: Any) -> Any:
    """The labels of a Series or DataFrame, and else None."""
    return values.index if hasattr(values, "iloc") else None


def series_or_none(residuals: Any) -> Array | None:
    """Read residuals if they are a series: solvers also keep single numbers, or nothing, under that name."""
    return np.asarray(residuals, dtype=float) if np.ndim(residuals) == 1 else None
