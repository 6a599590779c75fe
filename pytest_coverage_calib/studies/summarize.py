"""Estimates that were made elsewhere, read from a table and judged as a check's."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine.column import Column
from ..engine.judging.check import Check
from ..engine.recording.batch import Batch
from ..engine.recording.record import LOST, Record
from ..engine.recording.scoring import score
from ..engine.result import CheckResult
from ..engine.results.figures import result_of
from ..engine.results.frames import KINDS, summary_frame
from ..engine.settings import Settings
from ..fits.readers import interval
from ..values import Array, CalibError, Estimate
from .sample import as_sample, in_time_order, replicate_positions

if TYPE_CHECKING:
    import pandas as pd


def summarize(table: "pd.DataFrame", **keywords: Any) -> "pd.DataFrame":
    """Judge estimates made elsewhere with the marker's `keywords`, and give a table like `Study.summary`.

    The table has a row for each replicate and parameter, with the columns `estimate`, `truth`, and `stderr` or
    `low` and `high`; and optionally `parameter`, `label`, `replicate`, `df` and `nuisance`. Rows that depend on
    each other are refused. A few gaps in the replicate numbers count as failed fits, and add the column `missing`.

    Neighbours are found by `replicate`, or else by a column of dates, or else by the index. Give a failed fit a row
    with a NaN estimate.
    """
    if (settings := Settings.parse(keywords)).levels or settings.joint:
        raise CalibError(
            "A table has one level and no covariance, so levels= and joint= cannot judge it. Use run_study."
        )
    batch, missing = _read(table, settings)
    check = Check(Settings.parse(keywords | {"runs": batch.count}), lenient=True)
    check.read(batch)
    summary = summary_frame(result_of(check, CheckResult("table")))
    return summary.assign(missing=missing) if missing else summary


def _read(frame: pd.DataFrame, settings: Settings) -> tuple[Batch, int]:
    """Read the table as a batch, and count the missing replicate numbers.

    Those, and a parameter that lacks its row, are failed fits.
    """
    import pandas as pd

    has = set(getattr(frame, "columns", ()))
    if not ({"estimate", "truth"} <= has and ("stderr" in has or {"low", "high"} <= has) and len(frame)):
        raise CalibError(
            "The table needs rows, and the columns estimate, truth, and stderr or low and high. It has "
            f"{', '.join(sorted(map(str, has))) or 'none'}; use rename() and assign() to make them."
        )
    frame = (frame if "replicate" in has else in_time_order(frame)).reset_index(drop=True)
    of_study = {"kind", "group", "covered", "failed"} <= has and bool(frame["kind"].isin(KINDS).all())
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

    shape, rows = (replicate.max() + 1, len(names)), _records(frame, prefix + name, is_band, settings.target)
    # A parameter that lacks its row is left to be scored, since it fails the rest of its fit too.
    blank = LOST._replace(failed=0.0)
    records: Record[Array] = Record._make(np.full(shape, value) for value in blank)
    records.failed[:] = [column.kind == "band" for column in columns]
    for room, values in zip(records, rows, strict=True):
        room[replicate, position] = values
    fits: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        if column.kind == "parameter":
            fits.setdefault(column.group, []).append(place)
    judged = np.array(list(map(settings.judges, columns)))
    score(records, fits.values(), judged)
    if (np.isnan(records.truth) & (records.failed == 0) & judged).any():
        raise CalibError("The truth column has missing values. Give every estimate its true value.")
    if not of_study:  # A study draws each replicate from its own stream.
        records = as_sample(records, columns, settings, numbered="replicate" in has)
    return Batch.of(0, columns, records), missing


def _numbers(frame: pd.DataFrame, column: str) -> Array:
    try:
        values = frame[column].to_numpy(dtype=float, na_value=np.nan) if column in frame else np.nan
    except (TypeError, ValueError) as error:
        raise CalibError(
            f"The column {column} holds something other than numbers ({error}). Convert it first."
        ) from None
    return np.full(len(frame), values)


def _records(frame: pd.DataFrame, names: pd.Series, is_band: Array, level: float) -> Record[Array]:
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
    return Record(estimate, _numbers(frame, "truth"), stderr, low, high, covered, failed, at_bound)
