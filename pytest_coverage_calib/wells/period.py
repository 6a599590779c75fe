"""The years that a user asks about, and whether a model's stresses reach them."""

from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd

from ..fits import pastas_api
from ..synthetic.series import moment
from ..values import CalibError

_MOST_YEARS = 200


class OutOfReach(CalibError):
    """A model cannot give what was asked for, though others of its network may."""


class Period(NamedTuple):
    """From `first` to `last`, where None is that end of the calibration; or the calibration's last `years`."""

    first: pd.Timestamp | None = None
    last: pd.Timestamp | None = None
    years: int | None = None

    def ends(self, calibration: pd.DatetimeIndex) -> tuple[pd.Timestamp, pd.Timestamp]:
        if self.years:  # From April to March, as GHG and GLG count them, whose last date is the 28th.
            end = calibration[-1]
            year = end.year - ((end.month, end.day) < (3, 28))
            return pd.Timestamp(year - self.years, 4, 1), min(moment(f"{year}-03", is_end=True), end)
        first, last = self.first or calibration[0], self.last or calibration[-1]
        if first > last:
            raise OutOfReach(
                f"The period would run from {first:%Y-%m-%d} back to {last:%Y-%m-%d}, since an end that is left out is "
                "that of the calibration. Give both ends."
            )
        return first, last


CALIBRATION = Period()


def check_period(given: Any, keywords: str = "period=") -> Period:
    """Read a pair of years or dates, or a number of years."""
    if given is None or isinstance(given, Period):
        return given or CALIBRATION
    if isinstance(given, Integral) and not isinstance(given, bool) and 0 < int(given) <= _MOST_YEARS:
        return Period(years=int(given))
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise CalibError(
            f"period={given!r} cannot be used. Write the first and the last year, as in ('1991', '2020'), or 8 for the "
            "last eight years of the calibration."
        )
    first, last = (None if end is None else moment(end, is_end=bool(side)) for side, end in enumerate(given))
    if first and last and first > last:
        raise CalibError(f"{keywords} must run forward, but {given[0]!r} comes after {given[1]!r}. Swap them.")
    return Period(first, last)


def years_of(first: pd.Timestamp, last: pd.Timestamp) -> str:
    """Name a period by its years, or by its months if it has only part of a year at either end."""
    if (first.month, last.month) == (1, 12):
        return str(first.year) if first.year == last.year else f"{first.year} to {last.year}"
    return f"{first.month_name()} {first.year} to {last.month_name()} {last.year}"


def last_with_stresses(model: pastas_api.Model, calibration: pd.DatetimeIndex) -> pd.Timestamp:
    """Find how far a model can forecast."""
    ends = (_ends_of(stress)[1] for stress in pastas_api.stresses_of(model))
    return calibration[-1] if _has_transition(model) else max(min(ends, default=calibration[-1]), calibration[-1])


def require_stresses(
    model: pastas_api.Model, calibration: pd.DatetimeIndex, first: pd.Timestamp, last: pd.Timestamp
) -> None:
    """Refuse times beyond both the calibration and a stress, which Pastas would silently fill with a mean or with 0."""
    if _has_transition(model):
        raise OutOfReach(
            f"Pastas scales a ChangeModel's transition to the window, so it has no heads outside its calibration, "
            f"{calibration[0]:%Y-%m-%d} to {calibration[-1]:%Y-%m-%d}. Keep within that."
        )
    for stress in pastas_api.stresses_of(model):
        (start, end), name = _ends_of(stress), f"{stress.series.name!r} of {stress.stress_model}"
        step = max(pd.Series(stress.series.series_original.index).diff().median(), pd.Timedelta(days=1))
        if last > max(end + step, calibration[-1]):
            raise OutOfReach(
                f"The stress {name} ends on {end:%Y-%m-%d}, before {last:%Y-%m-%d}. End by then, or extend that stress."
            )
        # Before its record a pump is taken to be off, as in the calibration.
        if first < min(start - step, calibration[0]) and stress.series.settings.get("fill_before") != 0:
            raise OutOfReach(
                f"The stress {name} begins on {start:%Y-%m-%d}, after {first:%Y-%m-%d}. Begin later, or extend that "
                "stress."
            )


def _has_transition(model: pastas_api.Model) -> bool:
    return any(pastas_api.is_a(one, "ChangeModel") for one in model.stressmodels.values())


def _ends_of(stress: pastas_api.Stress) -> tuple[pd.Timestamp, pd.Timestamp]:
    values = stress.series.series_original
    return values.first_valid_index(), values.last_valid_index()
