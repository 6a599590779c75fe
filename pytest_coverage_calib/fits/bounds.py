"""Whether an estimate ended on a bound."""

import math

# Solvers stop a little short of a bound: by these shares of a standard error, and of the way between two bounds.
_OF_STDERR, _OF_RANGE = 1e-3, 1e-4
_ROUNDING = 1e-9


def is_on_bound(value: float, stderr: float, lower: float, upper: float) -> bool:
    """Whether the value is too near a bound to tell them apart, wherever its zero is. A missing bound is not finite."""
    rounding = _ROUNDING * abs(value)
    # On a bound, solvers often give no standard error, or a vast one.
    scale = stderr if rounding < stderr < math.inf else abs(value) + 1e-6
    most = max(_OF_RANGE * (upper - lower) if math.isfinite(upper - lower) else 0, _OF_STDERR)
    return any(abs(value - bound) <= min(_OF_STDERR * scale, most) + rounding for bound in (lower, upper))
