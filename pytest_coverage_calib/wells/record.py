"""What a well's sheet shows beside its figures: its heads with the fit and the band, and their units."""

import re
from typing import Any, NamedTuple

import pandas as pd

from ..fits import pastas_api
from ..values import HeldOut
from .band import band_of
from .head_plot import head_plot, in_years
from .original import Original
from .period import OutOfReach, Period, last_with_stresses, years_of
from .quantities import Quantity
from .real_band import check_band

_MOST_POINTS, _LEAST_TO_JUDGE = 900, 12
# Of the calibration's length. Stresses may run on for decades, which would leave the heads no room.
_MOST_FORECAST = 0.25
# The least and the most rain in a year that tells its unit, if the series does not.
_YEARLY_RAIN = {"m": (0.15, 3), "mm": (300, 4000)}


class Record(NamedTuple):
    """A unit is empty where the model does not tell. `extents` has the first and last year of each GHG and GLG."""

    plot: dict[str, Any]
    heads: int
    years: str
    head_unit: str
    rain_units: dict[str, str]
    extents: dict[str, tuple[float, float]]
    why_no_band: str = ""
    unfitted: HeldOut | None = None
    """How the band does on heads that the model has, but that lie outside its calibration."""


def record_of(original: Original, quantities: dict[str, Quantity], level: float) -> Record:
    model, steps, heads = original.solved, original.steps, original.observed[original.clean.index]
    dates = {name: one.extreme.dates[[0, -1]] for name, one in quantities.items() if one.extreme}
    forecast = max(steps[-1] + _MOST_FORECAST * (steps[-1] - steps[0]), original.all_heads.index[-1])
    forecast, unfitted = min(last_with_stresses(model, steps), forecast), None
    ends = [steps[0], forecast, *(end for own in dates.values() for end in own)]
    try:
        band, why_no_band = band_of(original, Period(min(ends), max(ends)), level), ""
        others = original.all_heads[band.index[0] : band.index[-1]]
        others = others[
            (others.index < min(steps[0], heads.index[0])) | (others.index > max(steps[-1], heads.index[-1]))
        ]
        unfitted = check_band(band, others, level=level).without_band() if len(others) >= _LEAST_TO_JUDGE else None
        plot = head_plot(
            pd.concat([heads, others]).sort_index(), band["simulated"], band[["low", "high"]], None, _MOST_POINTS
        )
    except OutOfReach as cause:
        plot, why_no_band = head_plot(heads, original.clean, None, None, _MOST_POINTS), str(cause)
    rain_units = {
        one.about.of: _rain_unit(model, one.about.of) for one in quantities.values() if one.about.kind == "recharge"
    }
    extents = {name: (in_years(own)[0], in_years(own)[1]) for name, own in dates.items()}
    return Record(
        plot,
        len(heads),
        years_of(heads.index[0], heads.index[-1]),
        original.unit,
        rain_units,
        extents,
        why_no_band,
        unfitted,
    )


def _rain_unit(model: pastas_api.Model, name: str) -> str:
    """Find the unit of length of a RechargeModel's rain: from its metadata, or else from how much of it falls."""
    if not (days := name and pastas_api.days_per_rain(model, name)):
        return ""
    rain = model.stressmodels[name].prec
    if unit := rain.metadata.get("unit"):
        return re.split("/| per ", str(unit))[0].strip()
    yearly = 365.25 / days * float(pd.Series(rain.series).mean())
    return next((unit for unit, (least, most) in _YEARLY_RAIN.items() if least < yearly < most), "")
