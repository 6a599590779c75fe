"""Old and new fits of the same data: what is compared, and what a change looks like.

Each aspect is judged in both directions. A step is outward if it leads away from the stored median: steps up and down
cancel in one value, and add up in the value for outward and inward.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..limits import MOVE_JUMP, WIDTH_JUMP
from ..values import Array, Change
from .bias import measure_errors
from .measures import normal_widening
from .scale import mean_and_sd, root_mean_square
from .sides import Side
from .spread import typical_spread

# A jump is a large step. It is counted twice, as up or down and as outward or inward, so that jumps cannot cancel.
_JUMPS = ("width jumps", "width jumps", "estimate jumps", "estimate jumps")
_STEPS = ("width", "width scatter", "estimate", "distance")
ASPECTS = ("coverage", "failures", *_STEPS, *_JUMPS)
STAKES = (0.05, 0.2, 0.5, 0.95)
SIGN_MARGIN = 0.15
WIDTH_STEP = 1.05
MOVE_STEP = 0.1
# It settles within the runs that failed fits need anyway.
_JUMP_MARGIN_WITHOUT_TOL = 0.033


class Fits(NamedTuple):
    """The fits to compare, a row for each replicate. `error` and `width` are NaN where the fit failed."""

    error: Array
    width: Array
    covered: Array

    def take(self, index: Any) -> Fits:
        return Fits(*(values[index] for values in self))


class Usual(NamedTuple):
    """The stored fits' spread, median error and median width: a number for each parameter."""

    sd: Array
    error: Array
    width: Array

    @classmethod
    def of(cls, stored: Fits) -> Usual:
        """Summarise the stored fits of one parameter, or of one in each column."""
        if stored.error.ndim == 2:
            return cls(*np.array([cls.of(stored.take((slice(None), k))) for k in range(stored.error.shape[1])]).T)
        fitted = stored.take(~np.isnan(stored.error))
        medians = [np.median(values) if len(values) else math.nan for values in (fitted.error, fitted.width)]
        return cls(*map(np.array, (spread(stored), *medians)))


def margins(tol: float | None, of_coverage: float | None) -> list[float | None]:
    """The allowed mean of each aspect. Without `tol` coverage is not judged, and failed fits only by their share."""
    return [of_coverage, tol, *[SIGN_MARGIN] * len(_STEPS), *[jump_margin(tol)] * len(_JUMPS)]


def jump_margin(tol: float | None) -> float:
    return min(tol or _JUMP_MARGIN_WITHOUT_TOL, SIGN_MARGIN)


def side(margin: float) -> Side:
    """The side that judges a difference y in [-1, 1] as the event (1 + y) / 2, of rate a half if nothing changed."""
    return Side(0.5, 0.5 + margin / 2, min(0.5 + margin, 0.75 + margin / 4), aim=0.5)


def spread(fits: Fits) -> float:
    """The unit in which one parameter's moves are measured."""
    fitted = fits.take(~np.isnan(fits.error))
    if not len(fitted.error):
        return math.nan
    # Estimates that sit on a bound differ only in their last digits, which is no unit to measure in.
    floor = max(1e-3 * float(np.median(fitted.width)), 1e-9 * float(np.median(np.abs(fitted.error))))
    return max(typical_spread(fitted.error, fitted.width / 4) or mean_and_sd(fitted.error)[1], floor)


def differences(old: Fits, new: Fits, usual: Usual) -> Array:
    """The differences y, as (replicate, aspect, parameter). A comparison with a failed fit's NaN gives 0.

    Each changes its sign if old and new change places, so its mean is 0 while the two are alike.
    """
    moved = new.error - old.error
    width_step, width_jump = (_rescaled(old, new, factor) for factor in (WIDTH_STEP, WIDTH_JUMP))
    move_jump = _beyond(moved, MOVE_JUMP * usual.sd)
    # A step up is outward if it lies mostly above the median, and inward if below.
    wide_side = np.where(np.sqrt(old.width) * np.sqrt(new.width) >= usual.width, 1, -1)
    high_side = np.where(old.error + moved / 2 >= usual.error, 1, -1)
    return np.stack(
        [
            new.covered.astype(float) - old.covered,
            np.isnan(new.error).astype(float) - np.isnan(old.error),
            width_step,
            width_step * wide_side,
            _beyond(moved, MOVE_STEP * usual.sd),
            _beyond(np.abs(new.error) - np.abs(old.error), MOVE_STEP * usual.sd),
            width_jump,
            width_jump * wide_side,
            move_jump,
            move_jump * high_side,
        ],
        axis=1,
    )


def is_plain(changes: Array, excess: Array, risk: float) -> Array:
    """Tell for each column whether its differences reach its side's `excess`, and go up more often than by chance."""
    up, down = (changes > 0).sum(axis=0), (changes < 0).sum(axis=0)
    by_chance = special.bdtrc(up - 1, np.maximum(up + down, 1), 0.5)
    return np.asarray(((1 + changes.mean(axis=0)) / 2 >= excess) & (by_chance <= risk))


def _rescaled(old: Fits, new: Fits, factor: float) -> Array:
    return np.asarray((new.width > factor * old.width).astype(float) - (old.width > factor * new.width))


def _beyond(moved: Array, step: Array | float) -> Array:
    return np.asarray((moved > step).astype(float) - (moved < -step))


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
            change.much_wider = float(np.mean(ratios > WIDTH_JUMP))
            change.much_narrower = float(np.mean(ratios < 1 / WIDTH_JUMP))
            sd, moved = spread(stored), after.error - before.error
            change.shift = float(np.median(moved) / np.float64(sd))
            change.jumped = float(np.mean(np.abs(moved) > MOVE_JUMP * sd))
            if has_truth:
                # The projection below clips, and so does not see the few errors that blow up.
                farther = _beyond(np.abs(after.error) - np.abs(before.error), MOVE_JUMP * sd)
                signs.append((farther.sum(), 2 * math.sqrt(np.count_nonzero(farther))))
                was, will, change.error_ratio = _project(stored, before, after, ratios)
                # A change that strikes a few fits cannot be spread over them all.
                if band or measure_errors(after.error).far.sum() > measure_errors(before.error).far.sum():
                    was, will = float(before.covered.mean()), float(after.covered.mean())
                else:
                    change.stored_coverage, change.projected_coverage = was, will
                    # A stored coverage that is high by chance must not make narrower intervals look better.
                    by_chance = 3 * math.sqrt(target * (1 - target) / len(stored.error))
                    was, will = (target if abs(share - target) < by_chance else share for share in (was, will))
                signs += [(_worsening(was, will, change.width_ratio, target), 0.04), (change.error_ratio - 1, 0.005)]
    # The first noticeable one of failed fits, errors that jump, calibration and the size of the errors.
    if noticed := next((sign for sign, noticeable in signs if abs(sign) > noticeable), 0):
        change.direction = "worse" if noticed > 0 else "better"
    return change


def _project(stored: Fits, before: Fits, after: Fits, ratios: Array) -> tuple[float, float, float]:
    """The coverage of all stored runs, what it would be after the change, and the growth of their errors.

    A few dozen pairs show a change but say little about coverage. So their changes in width, centre and
    scatter are applied to every stored replicate.
    """
    error, width, _ = stored.take(~np.isnan(stored.error))
    then, now = measure_errors(before.error), measure_errors(after.error)
    projected = now.mean + (now.sd / then.sd if then.sd else 1.0) * (error - then.mean)
    return (
        float(np.mean(2 * np.abs(error) <= width)),
        float(np.mean(2 * np.abs(projected) <= np.resize(ratios, len(width)) * width)),
        float(np.float64(root_mean_square(projected)) / root_mean_square(error)),
    )


def _worsening(was: float, will: float, width_ratio: float, target: float) -> float:
    if was == will and was in (0, 1):  # Such coverage hides further change, which the width still shows.
        return float(np.log(width_ratio)) * (2 * was - 1)
    return _miscalibration(will, target) - _miscalibration(was, target)


def _miscalibration(coverage: float, target: float) -> float:
    return abs(math.log(normal_widening(min(max(coverage, 1e-4), 1 - 1e-4), target)))
