"""The guards that make sure a table made elsewhere is a whole sample of independent replicates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..engine.column import Column
from ..engine.recording.record import Record, take
from ..engine.settings import Settings
from ..stats.dependence import is_sorted, serial_correlation
from ..stats.measures import stretch_to_cover
from ..values import MOST_FAILED_FITS, Array, CalibError

if TYPE_CHECKING:
    import pandas as pd

_FALSE_REFUSAL = 1e-6


def in_time_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Sort rows without replicate numbers by their dates, or else by the index, which outlasts a shuffle."""
    for times in (frame.index, *(values for _, values in frame.items())):
        if times.dtype.kind == "M":
            return frame.iloc[np.argsort(times.to_numpy(), kind="stable")]
    return frame.sort_index() if frame.index.dtype.kind in "iu" and frame.index.is_unique else frame


def replicate_positions(numbers: pd.Series) -> tuple[Array, int]:
    """Number each row's replicate from 0, and count the numbers in between that have no row."""
    import pandas as pd

    if numbers.isna().any():
        raise CalibError(f"The replicate number is missing in {numbers.isna().sum()} rows. Give every row its number.")
    positions, present = pd.factorize(numbers, sort=True)
    values = np.asarray(present)
    if values.dtype.kind not in "iuf" or (values % 1).any():
        return positions, 0
    first, last = int(values.min()), int(values.max())
    missing = last - first + 1 - len(values)
    if missing > MOST_FAILED_FITS * (last - first + 1):
        values = np.sort(values)
        raise CalibError(
            f"{missing:,} of the replicate numbers from {first} to {last} are missing, first "
            f"{int(values[np.argmax(np.diff(values) > 1)]) + 1}. If those fits failed, give each a row with a NaN "
            "estimate: leaving them out flatters the rest. If they were never run, number the replicates without gaps."
        )
    return (np.asarray(numbers) - first).astype(int), missing


def as_sample(
    records: Record[Array], columns: Sequence[Column], settings: Settings, *, numbered: bool
) -> Record[Array]:
    """Refuse rows that depend on each other, and shuffle those sorted by their outcome: the rules read in order."""
    judged = [position for position, column in enumerate(columns) if settings.judges(column)]
    shuffle = False
    for position in judged:
        own = take(records, (records.failed[:, position] < 1, position))
        truth = own.truth
        error, size = own.estimate - truth, stretch_to_cover(own.low - truth, own.high - truth)
        # A truth that rises takes the estimates along, in a table that nobody sorted.
        outcomes = [error, np.abs(error), size] + ([] if is_sorted(truth) else [own.estimate, own.low, own.high])
        if not numbered and any(map(is_sorted, outcomes)):
            shuffle = True
            continue
        series = [("errors", error, 0.02)]
        if not numbered and is_sorted(own.covered):
            shuffle = True
        else:
            series.append(("sizes of the errors", size, 0.1))
        for what, values, least_share in series:
            if found := serial_correlation(values, truth, _FALSE_REFUSAL / 2 / len(judged), least_share):
                lag, correlation = found
                raise CalibError(
                    f"The rows of {columns[position].name} are not independent: the {what} have a correlation of "
                    f"{correlation:.2f} with those {'one row' if lag == 1 else f'{lag} rows'} before. Such rows, like "
                    "the days of one series, say far less than their number suggests, so a verdict would often be "
                    "wrong. Give a row for each independent data set, or judge a series with calib.record_band()."
                )
    return take(records, np.random.default_rng(settings.seed).permutation(len(records.truth))) if shuffle else records
