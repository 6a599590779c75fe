"""A check as pandas tables, and back."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..fits.readers import interval
from ..values import Array, CalibError, Estimate
from .batch import FIELDS, Batch, Layout
from .result import CheckResult
from .sample import as_sample, in_time_order, replicate_positions
from .scoring import FAILED, TRUTH, score
from .settings import Column, Settings
from .table import Table

if TYPE_CHECKING:
    import pandas as pd

_FIGURES = ("verdict", "truth", "coverage", "bias", "bias_unclipped", "se_over_sd", "widen")
_KINDS = ("parameter", "band")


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
        "kind": pd.Categorical.from_codes(np.array([int(column.is_band) for column in columns])[position], _KINDS),
        "group": pd.Categorical([column.fit for column in columns])[position],
    }
    extras = zip(table.layout.extras, table["extras"].T, strict=True)
    taken = {*frame, "label", "df"}
    return pd.DataFrame(
        frame | {f"extra_{name}" if name in taken else name: np.repeat(v, len(columns)) for name, v in extras}
    )


def batch_from_frame(frame: "pd.DataFrame", settings: Settings) -> tuple[Batch, int]:
    """With the count of missing replicate numbers. Those, and a parameter that lacks its row, are failed fits."""
    import pandas as pd

    has = set(getattr(frame, "columns", ()))
    if not ({"estimate", "truth"} <= has and ("stderr" in has or {"low", "high"} <= has) and len(frame)):
        raise CalibError(
            "The table needs rows, and the columns estimate, truth, and stderr or low and high. It has "
            f"{', '.join(sorted(map(str, has))) or 'none'}; use rename() and assign() to make them."
        )
    frame = (frame if "replicate" in has else in_time_order(frame)).reset_index(drop=True)
    of_study = {"kind", "group", "covered", "failed"} <= has and bool(frame["kind"].isin(_KINDS).all())
    is_band = np.asarray(frame["kind"] == "band") if of_study else np.zeros(len(frame), dtype=bool)
    if "parameter" in has and (unnamed := frame["parameter"].isna().sum()):
        raise CalibError(f"The column parameter is empty in {unnamed} rows. Give every row its parameter's name.")
    name = frame["parameter"].astype(str) if "parameter" in has else pd.Series("estimate", frame.index)
    label = frame["label"] if "label" in has else pd.Series(np.nan, frame.index)
    prefix = (label.astype(str) + "/").where(label.notna() & (label != ""), "")
    position, names = pd.factorize(prefix + name, use_na_sentinel=False)
    numbered = frame["replicate"] if "replicate" in has else name.groupby(position).cumcount()
    replicate, missing = replicate_positions(numbered)
    if (twice := pd.Series(replicate * len(names) + position).duplicated()).any():
        row = twice.idxmax()
        raise CalibError(
            f"Replicate {numbered[row]} has {names[position[row]]} twice. Tell them apart with a label column."
        )
    columns, nuisance = [], np.nan_to_num(_numbers(frame, "nuisance")) != 0
    for full_name, row in zip(names, np.unique(position, return_index=True)[1], strict=True):
        group = str(frame["group"][row]) if of_study and pd.notna(frame["group"][row]) else ""
        short_name = group.removesuffix(":") if is_band[row] else name[row].removeprefix(group)
        columns.append(Column(str(full_name), short_name, prefix[row] + group, bool(is_band[row]), bool(nuisance[row])))

    cells = np.tile([np.nan] * 5 + [0, 0, 0], (replicate.max() + 1, len(names), 1))
    cells[:, [column.is_band for column in columns], FAILED] = 1
    cells[replicate, position] = _fields(frame, prefix + name, is_band, settings.target)
    fits: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        if not column.is_band:
            fits.setdefault(column.fit, []).append(place)
    score(cells, columns, fits.values(), settings)
    judged = cells[:, [settings.judges(column) for column in columns]]
    if (np.isnan(judged[..., TRUTH]) & (judged[..., FAILED] == 0)).any():
        raise CalibError("The truth column has missing values. Give every estimate its true value.")
    if not of_study:  # A study draws each replicate from its own stream.
        cells = as_sample(cells, columns, settings, numbered="replicate" in has)
    return Batch(0, len(cells), Layout(columns, [], [], []), cells.reshape(len(cells), -1)), missing


def _numbers(frame: "pd.DataFrame", column: str) -> Array:
    try:
        values = frame[column].to_numpy(dtype=float, na_value=np.nan) if column in frame else np.nan
    except (TypeError, ValueError) as error:
        raise CalibError(
            f"The column {column} holds something other than numbers ({error}). Convert it first."
        ) from None
    return np.full(len(frame), values)


def _fields(frame: "pd.DataFrame", names: "pd.Series", is_band: Array, level: float) -> Array:
    value, stderr, df, low, high = (_numbers(frame, key) for key in ("estimate", "stderr", "df", "low", "high"))
    # In tables that were joined, a name has blanks throughout for the kind of interval that it does not have.
    has_ends, has_stderr = (names.isin(names[~np.isnan(given)]).to_numpy() for given in (np.fmin(low, high), stderr))
    stderr, low, high, df = (
        np.where(is_given, numbers, np.array(None))
        for is_given, numbers in ((has_stderr | ~has_ends, stderr), (has_ends, low), (has_ends, high), (df == df, df))
    )
    found = [
        interval(name, Estimate(value, stderr, df=df, low=low, high=high), level)
        for name, value, stderr, df, low, high in zip(
            names.tolist(), value.tolist(), stderr, df, low, high, strict=True
        )
    ]
    estimate, stderr, low, high = np.array(found).T
    failed, at_bound = (np.nan_to_num(_numbers(frame, key)) for key in ("failed", "at_bound"))
    # A band's points are gone, so only its own shares can say how it did.
    covered = _numbers(frame, "covered") if is_band.any() else np.zeros(len(frame))
    return np.column_stack([estimate, _numbers(frame, "truth"), stderr, low, high, covered, failed, at_bound])
