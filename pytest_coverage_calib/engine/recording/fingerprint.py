"""Summaries by which a baseline or a journal knows its data again, whatever happens to their last digits."""

import math
from typing import Any, NotRequired, TypedDict

import numpy as np

from ...values import Array

# So many give the size of a move to about an eighth.
_PROJECTIONS = 32
# In standard deviations of the noise. Pastas versions simulate a twin slightly differently.
_TOLERANCE = {"points": 0, "level": 0.02, "swing": 0.02, "noise": 0.002, "draws": 0.01}
_CAUSES = {
    "points": "the number of points went from {old:g} to {new:g}",
    "level": "the mean of the noise-free series went from {old:.6g} to {new:.6g} (other weather, times or parameters)",
    "swing": (
        "the spread of the noise-free series went from {old:.6g} to {new:.6g} (other weather, times or parameters)"
    ),
    "noise": "the size of the noise went from {old:.4g} to {new:.4g} (another noise level or process, or another "
    "NumPy random stream)",
    "draws": "the noise has other values (another noise process, or another NumPy random stream)",
}


class Fingerprint(TypedDict):
    """One drawn series. It has a `shape` if Pastas simulated it, since a fault in that would cancel in the fit."""

    points: float
    level: float
    swing: float
    noise: float
    draws: float
    shape: NotRequired[list[float]]


def fingerprint_of(clean: Array, noise: Array, *, with_shape: bool) -> Fingerprint:
    phases, root = np.arange(len(noise)) ** 2.0, math.sqrt(len(noise))
    size, draws = float(np.sqrt(np.mean(noise**2))), float(noise @ np.cos(phases)) / root
    found = Fingerprint(points=len(noise), level=float(clean.mean()), swing=float(clean.std()), noise=size, draws=draws)
    if with_shape:  # Scaled so that the shape moves by as much as the series does.
        found["shape"] = [
            math.sqrt(2) / root * float(clean @ np.cos(k * (phases + 1))) for k in range(1, _PROJECTIONS + 1)
        ]
    return found


def rounded(value: Any) -> Any:
    """Keep the digits that are worth storing, of a number or a list."""
    return [*map(rounded, value)] if isinstance(value, list) else float(f"{value:.11g}")


def how_heads_moved(then: list[Fingerprint], now: list[Fingerprint], *, of_twins: bool) -> str | None:
    """Say how far the heads that Pastas simulated have moved, if that is more than a baseline allows."""
    for old, new in zip(then, now, strict=False):
        if old["points"] != new["points"] or "shape" not in old:
            continue
        shapes = np.subtract(old["shape"], new["shape"]) if "shape" in new else np.zeros(1)
        move = max(float(np.sqrt(np.mean(shapes**2))), abs(old["level"] - new["level"]))
        # Under the second limit, no estimate from independent noise can move by a tenth of its standard error.
        allowed = _TOLERANCE["level"] if of_twins else 0.1 / math.sqrt(old["points"])
        if move > allowed * (old["noise"] or old["swing"]) + 1e-9 * abs(old["level"]):
            beside = f", which is {move / old['noise']:.2g} times the noise" if old["noise"] else ""
            return f"noise-free heads moved by about {move:.2g} (root mean square){beside}"
    return None


def difference(then: list[Fingerprint], now: list[Fingerprint]) -> str | None:
    if len(then) != len(now):
        return f"a replicate drew {len(then)} series then, and draws {len(now)} now"
    pairs: list[tuple[Any, Any]] = [*zip(then, now, strict=True)]
    for old, new in pairs:
        unit = old["noise"] or old["swing"]
        for name, tolerance in _TOLERANCE.items():
            if not math.isclose(old[name], new[name], rel_tol=1e-9, abs_tol=tolerance * unit):
                return _CAUSES[name].format(old=old[name], new=new[name])
    return None
