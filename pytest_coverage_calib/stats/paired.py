"""Old and new fits of the same data: what is compared, and what a change looks like."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..values import Array
from .bias import clip_errors, robust_sd
from .measures import normal_widening
from .sides import Side

ASPECTS = ("coverage", "failures", "width", "estimate", "distance")
STAKES = (0.05, 0.2, 0.5, 0.95)
SIGN_MARGIN = 0.15
WIDTH_STEP = 1.05
MOVE_STEP = 0.1

Direction = Literal["better", "worse", "neither"]


class Fits(NamedTuple):
    """Rows are replicates. `error` and `width` are NaN where the fit failed."""

    error: Array
    width: Array
    covered: Array

    def take(self, index: object) -> "Fits":
        return Fits(*(values[index] for values in self))  # type: ignore[call-overload]


def side(margin: float) -> Side:
    """A difference y in [-1, 1] is judged as the event (1 + y) / 2, whose rate is a half if nothing changed."""
    return Side(0.5, 0.5 + margin / 2, min(0.5 + margin, 0.75 + margin / 4))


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


class Description(NamedTuple):
    width_ratio: float
    wider: float
    narrower: float
    shift: float
    error_ratio: float
    projected_coverage: float
    direction: Direction


def describe(stored: Fits, new: Fits, target: float, *, band: bool) -> Description:
    """How one parameter changed.

    A few dozen pairs show a change but say little about coverage. So their changes in width, centre and
    scatter are applied to every stored replicate, and better or worse is read from that.
    """
    old = stored.take(slice(len(new.error)))
    both = ~np.isnan(old.error + new.error)
    if both.sum() < 2:
        return Description(*[math.nan] * 6, "worse")  # type: ignore[call-arg,arg-type]
    before, after, everything = old.take(both), new.take(both), stored.take(~np.isnan(stored.error))
    with np.errstate(all="ignore"):
        ratios = np.where(after.width == before.width, 1.0, after.width / before.width)
        then, now = clip_errors(before.error), clip_errors(after.error)
        scale = now.sd / then.sd if then.sd else 1.0
        shift = now.mean - scale * then.mean
        projected = shift + scale * everything.error
        widths = np.resize(ratios, len(projected)) * everything.width
        error_ratio = float(np.sqrt(np.mean(projected**2) / np.mean(everything.error**2)))
        if band:
            was, will = float(before.covered.mean()), float(after.covered.mean())
        else:
            was = float(np.mean(2 * np.abs(everything.error) <= everything.width))
            will = float(np.mean(2 * np.abs(projected) <= widths))
        width_ratio = float(np.median(ratios))
        moved = float(np.median(after.error - before.error) / np.float64(spread(stored)))
    # Coverage of 0 or 1 hides further change, which the width still shows.
    saturated = was == will and was in (0, 1)
    worsening = (
        math.log(max(width_ratio, 1e-300)) * (2 * was - 1)
        if saturated
        else _miscalibration(will, target) - _miscalibration(was, target)
    )
    failures = float(np.isnan(new.error).mean() - np.isnan(old.error).mean())
    direction: Direction = "neither"
    for change, noticeable in ((failures, 0.02), (worsening, 0.04), (error_ratio - 1, 0.005)):
        if abs(change) > noticeable:
            direction = "worse" if change > 0 else "better"
            break
    wider, narrower = float(np.mean(ratios > WIDTH_STEP)), float(np.mean(ratios < 1 / WIDTH_STEP))
    return Description(width_ratio, wider, narrower, moved, error_ratio, math.nan if band else will, direction)


def _miscalibration(coverage: float, target: float) -> float:
    return abs(math.log(normal_widening(min(max(coverage, 1e-4), 1 - 1e-4), target)))
