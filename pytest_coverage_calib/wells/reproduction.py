"""Is a copy's fit of the real heads the one that the user stored? Both are tables of the free parameters."""

import numpy as np
import pandas as pd

from ..fits.pastas_api import on_bound

_RESOLUTION = 1e-6
_LARGEST_MOVE = 0.25
_MOST_DIFFER_IF_EXACT = 1.01
_MOST_DIFFER = 1.03
_ONE_DIFFERS = 1.25


def distances(values: pd.Series, optimum: pd.Series, stderr: pd.Series) -> pd.Series:
    """How far values lie from the optimum, in standard errors, which may be 0 for an unidentified parameter."""
    return ((values - optimum).abs() / np.fmax(stderr, _RESOLUTION * optimum.abs())).fillna(0)


def lacks_stderr(row: pd.Series) -> bool:
    """Whether a parameter has none to measure a move by, as happens to one that the heads do not determine."""
    return not row["stderr"] > _RESOLUTION * abs(row["optimal"])


def is_negligible(change: pd.Series, residuals: pd.Series) -> bool:
    """Whether the heads change by less than the largest allowed move of a parameter changes them."""
    return bool(np.linalg.norm(change) <= _LARGEST_MOVE * residuals.std())


def optimum_difference(stored: pd.DataFrame, found: pd.DataFrame) -> str | None:
    # A fit that ends just where a response is cut off gets a standard error of almost 0.
    stderr = np.fmax(stored["stderr"], found["stderr"])
    moved = distances(found["optimal"], stored["optimal"], stderr).mask(found["optimal"].isna(), np.inf)
    if not (moved > _LARGEST_MOVE).any():
        return None
    name = moved.idxmax()
    return (
        f"moves {name} from {stored.at[name, 'optimal']:.6g} to {found.at[name, 'optimal']:.6g}, which is "
        f"{moved[name]:.2g} standard errors"
    )


def stderr_difference(stored: pd.DataFrame, found: pd.DataFrame, *, exact: bool) -> str | None:
    """Say how the standard errors differ, if as under another estimator: most of them, or a firm one by much.

    Those of parameters that are on a bound or barely identified also change with the last digits of the data.
    `exact` says that the same code can compute them again at the same point.
    """
    size = stored["optimal"].abs()
    both = pd.concat([stored["stderr"], found["stderr"]], axis=1)
    small, large = both.min(axis=1, skipna=False), both.max(axis=1, skipna=False)
    factor = (large / small)[(small > _RESOLUTION * size) & np.isfinite(large) & ~on_bound(stored)]
    identified = factor[small < size]
    telling = identified if len(identified) else factor
    differing = telling[telling > (_MOST_DIFFER_IF_EXACT if exact else _MOST_DIFFER)]
    if 2 * len(differing) <= len(telling):
        differing = factor[(factor > _ONE_DIFFERS) & (large < size / 4)]
    if differing.empty:
        return None
    name = differing.idxmax()
    then, now = both.loc[name]
    return f"gives {name} a standard error of {now:.3g}, which is {now / then:.3g} times the stored {then:.3g}"
