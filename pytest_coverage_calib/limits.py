"""What a check's numbers may be, whether they come from a marker, a flag or a call. Nothing here imports NumPy."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

MOST_RUNS = 10_000_000
DEFAULT_ALPHA, DEFAULT_BETA = 0.001, 0.01
QUICK_REPLAYS = 8
# Somewhat under a doubling and 3 sd, so that those count whatever the rounding and the error in the stored sd.
WIDTH_JUMP, MOVE_JUMP = 1.9, 2.5
BASELINES, MODEL_BASELINES = "calib_baselines", "stored-models"
READY_MADE = ("GHG", "GLG", "t95", "recharge", "drawdown")
DECIDE = ("first", "all")


class Limit[Number: (int, float)]:
    def __init__(self, kind: Callable[[Any], Number], accept: Callable[[Any], bool], wanted: str) -> None:
        self.kind: Callable[[Any], Number] = kind
        self.accept, self.wanted = accept, wanted

    def require(self, name: str, value: Any) -> Number:
        is_number = isinstance(value, Integral if self.kind is int else Real) and not isinstance(value, bool)
        if is_number and self.accept(value):
            return self.kind(value)
        from .values import CalibError  # Not at the start of every pytest run.

        raise CalibError(f"{name}={value!r} cannot be used: it must be {self.wanted}.")

    def optional(self, name: str, value: Any) -> Number | None:
        return None if value is None else self.require(name, value)


SEED = Limit(int, lambda seed: seed >= 0, "a whole number from 0")
RUNS = Limit(int, lambda runs: 0 < runs <= MOST_RUNS, f"a whole number from 1 to {MOST_RUNS:,}")
REPLICATE = Limit(int, lambda index: 0 <= index < 2**32, "the number of a replicate, from 0")
RISK = Limit(float, lambda risk: 1e-9 <= risk <= 0.2, "a probability from 1e-9 to 0.2")
TARGET = Limit(float, lambda level: 0.001 <= level <= 0.999999, "a fraction such as 0.95, from 0.001 to 0.999999")
TOL = Limit(float, lambda tol: 1e-7 <= tol < 0.5, "a fraction from 1e-07 to under 0.5, such as 0.03")
# Longer than this, some systems' timers overflow.
SECONDS = Limit(float, lambda seconds: 0 < seconds <= 1e7, "a number of seconds above 0 and up to 10,000,000")
PAUSE = Limit(float, lambda seconds: 0 <= seconds < math.inf, "a number of seconds")


def patterns_of(quantities: Iterable[str]) -> list[str]:
    """A ready-made quantity has a row for each stress, if a model has several."""
    return [pattern for name in quantities for pattern in ([name, f"{name}_*"] if name in READY_MADE else [name])]
