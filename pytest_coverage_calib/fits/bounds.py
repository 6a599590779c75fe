"""Whether an estimate ended on a bound."""

import math

_ON_BOUND = 1e-3


def is_on_bound(value: float, stderr: float, *bounds: float) -> bool:
    tolerance = 1e-6 * abs(value) + (min(_ON_BOUND * stderr, _ON_BOUND) if math.isfinite(stderr) else 0)
    return any(abs(value - bound) <= tolerance for bound in bounds)
