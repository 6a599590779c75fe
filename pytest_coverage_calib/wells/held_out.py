"""A check on real heads, since a twin cannot see that a model is wrong."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from .. import text
from ..fits import pastas_api
from ..stats.held_out import Calibration
from ..synthetic.global_random import GlobalRandom
from ..synthetic.noise import as_days
from ..values import STRAYED_SOLVE, CalibError, HeldOut, HeldOutWithBand
from .head_plot import head_plot
from .original import Original
from .outcome import Wording, floor_for, outcome_of, require_pass
from .preparation import original_of
from .structure import with_structure

_EARLIER_SHARE = 0.75
_UNSEEN = 1e-6


class _NoBand(CalibError):
    """The earlier heads gave no prediction interval, which is no mistake of the caller's."""


class _Forecast(NamedTuple):
    """A refit's residuals up to `split`, and its prediction interval at each step and at each `later` head."""

    split: pd.Timestamp
    residuals: pd.Series
    later: pd.Series
    band: pd.DataFrame


def check_held_out(
    model_or_path: Any,
    split: Any = None,
    *,
    level: float = 0.95,
    floor: float | None = None,
    solve: Mapping[str, Any] | None = None,
) -> HeldOutWithBand:
    """Refit on the heads up to `split`, and judge how many later ones the prediction interval holds.

    `split` defaults to three quarters of the way through the record. A pass rules out that such intervals
    hold `floor` or less of the heads, by default 0.7 of the level. A refit that gives no interval is undecided.

    A model fails whatever its band holds if it explains under 30% of the heads' variance, or its residuals have seasons
    or a trend. Heads with a weight of 0 do not count. `solve` has the keywords that Pastas did not store.
    """
    floor = floor_for(level, floor)
    original = original_of(model_or_path, solve)
    try:
        outcome = _judged(_forecast(original, split, level), original.source, level, floor)
    except _NoBand as error:
        outcome = _untested(str(error), floor)
    return with_structure(outcome, original)


def assert_predicts(model_or_path: Any, split: Any = None, **options: Any) -> HeldOutWithBand:
    """Assert that `check_held_out` passes: undecided fails too."""
    __tracebackhide__ = True
    return require_pass(check_held_out(model_or_path, split, **options))


def examine(original: Original, level: float) -> tuple[HeldOut, dict[str, Any]]:
    """Judge the held-out heads, and gather the well's plot. What goes wrong is undecided, with its cause."""
    band, split, floor = None, None, math.nan
    try:
        floor = floor_for(level, None)
        forecast = _forecast(original, None, level)
        outcome = _judged(forecast, original.source, level, floor)
        band, split = forecast.band, forecast.split
    except Exception as error:  # Pastas raises plain ones.
        cause = f"The later heads of {original.source} could not be predicted ({error!r})."
        outcome = _untested(str(error) if isinstance(error, CalibError) else cause, floor)
    fit = original.clean
    with suppress(Exception), pastas_api.quietly():  # The fit at the heads' own times will do.
        fit = original.solved.simulate(original.optimum.to_numpy())
    return with_structure(outcome, original).without_band(), head_plot(original.observed, fit, band, split)


def _untested(cause: str, floor: float) -> HeldOutWithBand:
    return HeldOutWithBand("undecided", math.nan, 0, "", cause, floor)


def _forecast(original: Original, split: Any, level: float) -> _Forecast:
    heads = original.observed[original.clean.index]
    if split is None:
        split = heads.index[0] + _EARLIER_SHARE * (heads.index[-1] - heads.index[0])
    count = original.earlier_count(split)
    earlier, later = heads.iloc[:count], _weighed(original, heads.iloc[count:])
    if later.empty:
        raise CalibError(f"All heads after split={split!r} have a weight of 0. Choose an earlier split.")
    last = earlier.index[-1]
    _require_seen_before(original, last)
    end = original.earlier_end(count)
    model = original.with_heads(earlier, end)
    refit = f"The refit of {original.source} up to {last:%Y-%m-%d}"
    undetermined = "the earlier heads do not determine its parameters. Try a later split, or fix a parameter."
    with pastas_api.quietly(), GlobalRandom() as generators:
        generators.seed(0, 0)
        try:
            model.solve(**original.settings | {"tmax": end, "report": False})
        except STRAYED_SOLVE as error:
            raise _NoBand(f"{refit} broke off ({error!r}). Try a later split.") from error
        if not hasattr(model.solver, "prediction_interval"):
            raise CalibError(
                f"The solver of {original.source}, {type(model.solver).__name__}, has no prediction_interval to "
                "judge. Solve the model with least squares."
            )
        if not getattr(getattr(model.solver, "result", None), "success", True):
            raise _NoBand(f"{refit} did not converge. Try a later split.")
        try:
            band = model.solver.prediction_interval(alpha=1 - level, tmin=last, tmax=later.index[-1])
        except Exception as error:  # Pastas 1 raises a plain one.
            if "No parameter samples" in str(error):
                cause = f"Pastas drew no parameters within their bounds, since {undetermined}"
            else:
                cause = f"Pastas could not draw it ({error}). Most likely {undetermined}"
            raise _NoBand(f"{refit} has no prediction interval: {cause}") from error
        residuals = _weighed(original, model.residuals())
    if band.empty or not (band.abs() < math.inf).all(axis=None):
        raise _NoBand(f"{refit} has a prediction interval with missing values: {undetermined}")
    band = band.set_axis(band.index.as_unit("ns"))
    # As Pastas reads its simulation at the heads, the last of which may come just after its last step.
    band = band.reindex(band.index.union(later.index)).interpolate("time", limit_direction="both")
    return _Forecast(last, residuals, later, band)


def _require_seen_before(original: Original, split: pd.Timestamp) -> None:
    """Refuse a step or a pump that starts after the split: it cannot be fitted, however right the model is."""
    model, optimum = original.solved, original.optimum
    with pastas_api.quietly():
        heads = model.simulate(optimum.to_numpy())
        for name in optimum.index.intersection(original.free):
            moved = optimum.mask(optimum.index == name, 0.999 * optimum)
            effect = (model.simulate(moved.to_numpy()) - heads).abs()
            if effect[:split].max() < _UNSEEN * effect.max() and effect.max() > _UNSEEN * heads.std():
                raise CalibError(
                    f"{name} of {original.source} has no effect on the heads up to {split:%Y-%m-%d}, so a refit on "
                    "them cannot estimate it. Give check_held_out a later split."
                )


def _judged(forecast: _Forecast, source: str, level: float, floor: float) -> HeldOutWithBand:
    split, residuals, later, band = forecast
    days, earlier = as_days(residuals.index.append(later.index)), len(residuals)
    wording = Wording(
        band=f"Calibrated to {split:%Y-%m-%d}, the {text.level(level)} prediction interval of {source}",
        heads="later heads",
        errors="residuals",
        maker="model",
        failure="The model or its uncertainty does not carry over to the later heads.",
        remedy="Choose an earlier split, or bring more heads.",
        split=f"{split:%Y-%m-%d}",
    )
    calibration = Calibration(days[:earlier], residuals.to_numpy())
    return outcome_of(days[earlier:], later, band.loc[later.index].to_numpy(), level, floor, wording, calibration)


def _weighed(original: Original, series: pd.Series) -> pd.Series:
    """Drop the heads that the user set aside with a weight of 0."""
    return series[original.weights_at(series.index) > 0]
