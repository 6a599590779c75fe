"""Old and new fits of the same data: what is compared, and what a change looks like."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..values import Array, Change
from .bias import clip_errors, robust_sd
from .measures import normal_widening
from .sides import Side

ASPECTS = ("coverage", "failures", "width", "estimate", "distance")
STAKES = (0.05, 0.2, 0.5, 0.95)
SIGN_MARGIN = 0.15
WIDTH_STEP = 1.05
MOVE_STEP = 0.1


class Fits(NamedTuple):
    """Rows are replicates. `error` and `width` are NaN where the fit failed."""

    error: Array
    width: Array
    covered: Array

    def take(self, index: Any) -> "Fits":
        return Fits(*(values[index] for values in self))


def side(margin: float) -> Side:
    """A difference y in [-1, 1] is judged as the event (1 + y) / 2, whose rate is a half if nothing changed."""
    return Side(0.5, 0.5 + margin / 2, min(0.5 + margin, 0.75 + margin / 4), aim=0.5)


def spread(fits: Fits) -> float:
    """The unit in which one parameter's moves are measured."""
    fitted = fits.take(~np.isnan(fits.error))
    if not len(fitted.error):
        return math.nan
    # Estimates that sit on a bound differ only in their last digits, which is no unit to measure in.
    floor = max(1e-3 * float(np.median(fitted.width)), 1e-9 * float(np.median(np.abs(fitted.error))))
    return max(robust_sd(fitted.error) or float(fitted.error.std()), floor)


def differences(old: Fits, new: Fits, sd: Array) -> Array:
    """The values y, as (replicate, aspect, parameter). A comparison with a failed fit's NaN gives 0."""

    def sign(up: Array, down: Array) -> Array:
        return np.asarray(up.astype(float) - down)

    step = MOVE_STEP * sd
    moved, farther = new.error - old.error, np.abs(new.error) - np.abs(old.error)
    return np.stack(
        [
            new.covered.astype(float) - old.covered,
            sign(np.isnan(new.error), np.isnan(old.error)),
            sign(new.width > WIDTH_STEP * old.width, old.width > WIDTH_STEP * new.width),
            sign(moved > step, moved < -step),
            sign(farther > step, farther < -step),
        ],
        axis=1,
    )


def describe(stored: Fits, new: Fits, target: float, *, band: bool, has_truth: bool) -> Change:
    """How one parameter changed. Without a truth there is no better or worse."""
    old = stored.take(slice(len(new.error)))
    change = Change(float(old.covered.mean()) if has_truth else math.nan, int(np.isnan(old.error).sum()))
    both = ~np.isnan(old.error + new.error)
    signs = [((np.isnan(new.error).sum() - change.failed_before) / len(both), 0.02)]
    if both.sum() > 1:
        before, after = old.take(both), new.take(both)
        with np.errstate(all="ignore"):
            ratios = np.where(after.width == before.width, 1.0, after.width / before.width)
            change.width_ratio = float(np.median(ratios))
            change.wider, change.narrower = float(np.mean(ratios > WIDTH_STEP)), float(np.mean(ratios < 1 / WIDTH_STEP))
            change.shift = float(np.median(after.error - before.error) / np.float64(spread(stored)))
            if has_truth:
                was, will, change.error_ratio = _project(stored, before, after, ratios)
                if band:
                    was, will = float(before.covered.mean()), float(after.covered.mean())
                else:
                    change.projected_coverage = will
                signs += [(_worsening(was, will, change.width_ratio, target), 0.04), (change.error_ratio - 1, 0.005)]
    # The first noticeable one of failed fits, calibration and the size of the errors.
    if noticed := next((sign for sign, noticeable in signs if abs(sign) > noticeable), 0):
        change.direction = "worse" if noticed > 0 else "better"
    return change


def _project(stored: Fits, before: Fits, after: Fits, ratios: Array) -> tuple[float, float, float]:
    """The coverage of all stored runs, what it would be after the change, and the growth of their errors.

    A few dozen pairs show a change but say little about coverage. So their changes in width, centre and
    scatter are applied to every stored replicate.
    """
    error, width, _ = stored.take(~np.isnan(stored.error))
    then, now = clip_errors(before.error), clip_errors(after.error)
    projected = now.mean + (now.sd / then.sd if then.sd else 1.0) * (error - then.mean)
    return (
        float(np.mean(2 * np.abs(error) <= width)),
        float(np.mean(2 * np.abs(projected) <= np.resize(ratios, len(width)) * width)),
        float(np.sqrt(np.mean(projected**2) / np.mean(error**2))),
    )


def _worsening(was: float, will: float, width_ratio: float, target: float) -> float:
    if was == will and was in (0, 1):  # Such coverage hides further change, which the width still shows.
        return float(np.log(width_ratio)) * (2 * was - 1)
    return _miscalibration(will, target) - _miscalibration(was, target)


def _miscalibration(coverage: float, target: float) -> float:
    return abs(math.log(normal_widening(min(max(coverage, 1e-4), 1 - 1e-4), target)))
