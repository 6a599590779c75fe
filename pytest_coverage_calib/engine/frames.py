"""A check as pandas tables, and back."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..fits.readers import interval
from ..values import CalibError, Estimate
from .batch import FIELDS, Batch, Layout
from .result import CheckResult
from .settings import Column, Settings
from .table import Table

if TYPE_CHECKING:
    import pandas as pd

_FIGURES = ("verdict", "truth", "coverage", "bias", "bias_unclipped", "se_over_sd", "widen")


def summary_frame(result: CheckResult) -> "pd.DataFrame":
    import pandas as pd

    rows = []
    for one in result.parameters:
        row: dict[str, Any] = {"parameter": one.name, "runs": result.runs} | {
            name: getattr(one, name) for name in _FIGURES
        }
        row |= dict(zip(("coverage_low", "coverage_high"), one.coverage_interval, strict=False))
        for name, found in one.measures.items():
            # `bias` is in standard deviations, as in every report, and `coverage` counts failed fits as misses.
            name = {"bias": "mean_error", "coverage": "fitted_coverage"}.get(name, name)
            row |= {name: found["value"], f"{name}_mc_error": found["mc_error"]}
        rows.append(row | one.counts)
    return pd.DataFrame(rows, columns=None if rows else ["parameter", *_FIGURES]).set_index("parameter")


def replicates_frame(table: Table) -> "pd.DataFrame":
    import pandas as pd

    columns = table.layout.columns
    if not columns:
        return pd.DataFrame(columns=["replicate", "parameter", *FIELDS])
    position = np.tile(np.arange(len(columns)), table.size)
    frame = {
        "replicate": np.repeat(np.arange(table.size), len(columns)),
        "parameter": pd.Categorical.from_codes(position, [column.name for column in columns]),
        **{name: table[name].ravel() for name in FIELDS},
        "nuisance": np.array([column.nuisance for column in columns])[position],
    }
    extras = zip(table.layout.extras, table["extras"].T, strict=True)
    return pd.DataFrame(
        frame | {f"extra_{name}" if name in frame else name: np.repeat(v, len(columns)) for name, v in extras}
    )


def batch_from_frame(frame: "pd.DataFrame", settings: Settings) -> Batch:
    """A replicate that lacks a parameter's row is a failed fit of it."""
    import pandas as pd

    has = set(getattr(frame, "columns", ()))
    if not ({"estimate", "truth"} <= has and ("stderr" in has or {"low", "high"} <= has) and len(frame)):
        raise CalibError(
            "The table needs rows, and the columns estimate, truth, and stderr or low and high. It has "
            f"{', '.join(sorted(map(str, has))) or 'none'}; use rename() and assign() to make them."
        )
    frame = frame.reset_index(drop=True)
    name = frame["parameter"].astype(str) if "parameter" in has else pd.Series("estimate", frame.index)
    prefix = frame["label"].astype(str) + "/" if "label" in has else pd.Series("", frame.index)
    position, names = pd.factorize(prefix + name, use_na_sentinel=False)
    numbered = frame["replicate"] if "replicate" in has else name.groupby(position).cumcount()
    replicate, replicates = pd.factorize(numbered, sort=True, use_na_sentinel=False)
    if (twice := pd.Series(replicate * len(names) + position).duplicated()).any():
        row = twice.idxmax()
        raise CalibError(
            f"Replicate {numbered[row]} has {names[position[row]]} twice. Tell them apart with a label column."
        )
    cells = np.tile([np.nan] * 5 + [0, 1, 0], (len(replicates), len(names), 1))
    cells[replicate, position] = _fields(frame, prefix + name, settings.target)
    first = np.unique(position, return_index=True)[1]
    nuisance = frame["nuisance"].astype(bool) if "nuisance" in has else pd.Series(False, frame.index)
    columns = [
        Column(str(n), name[row], prefix[row], False, bool(nuisance[row])) for n, row in zip(names, first, strict=True)
    ]
    for fit in {column.fit for column in columns}:
        own = [p for p, column in enumerate(columns) if column.fit == fit]
        judged = [p for p in own if settings.judges(columns[p])]
        if (np.isnan(cells[:, judged, 1]) & (cells[:, judged, 6] == 0)).any():
            raise CalibError("The truth column has missing values. Give every estimate its true value.")
        cells[np.ix_(np.flatnonzero(cells[:, judged, 6].any(axis=1)), np.array(own), np.array([5, 6]))] = 0, 1
    return Batch(0, len(replicates), Layout(columns, [], [], []), cells.reshape(len(replicates), -1))


def _fields(frame: "pd.DataFrame", names: "pd.Series", level: float) -> Any:
    def numbers(column: str) -> Any:
        try:
            return frame[column].to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise CalibError(
                f"The column {column} holds something other than numbers ({error}). Convert it first."
            ) from None

    given = {
        key: numbers(key).tolist() if key in frame else [None] * len(frame)
        for key in ("estimate", "stderr", "df", "low", "high")
    }
    found = np.array(
        [
            interval(name, Estimate(value, stderr, df=df if df == df else None, low=low, high=high), level)
            for name, value, stderr, df, low, high in zip(names.tolist(), *given.values(), strict=True)
        ]
    )
    (estimate, stderr, low, high), truth = found.T, numbers("truth")
    failed = ~np.isfinite(found).all(axis=1) | (numbers("failed") == 1 if "failed" in frame else False)
    at_bound = numbers("at_bound") if "at_bound" in frame else np.zeros(len(frame))
    return np.column_stack(
        [estimate, truth, stderr, low, high, ~failed & (low <= truth) & (truth <= high), failed, at_bound]
    )
