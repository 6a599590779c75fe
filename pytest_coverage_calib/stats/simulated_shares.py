"""The share of heads that a band holds by chance, in records with the same times and memory."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..values import Array

_RECORDS = 8000
_MOST_POINTS = 2000
_POINTS_IN_A_DECAY_TIME = 20


class Noise(NamedTuple):
    """AR(1) errors. The band takes its mean and size from the first `earlier` of them, if there are any.

    `alpha_stderr` is the standard error of log `alpha`, and `shared` the size of an error that all later heads share.
    """

    alpha: float
    alpha_stderr: float = 0.0
    earlier: int = 0
    shared: float = 0.0


def simulated_shares(days: Array, stretches: Array, noise: Noise, half_widths: tuple[float, ...]) -> Array:
    """Simulate shares as (half-width in sds, stretch, record). `stretches` has a column of booleans for each."""
    hits = _hits(days.astype(float).tobytes(), stretches.astype(bool).tobytes(), noise, half_widths)
    return np.asarray(hits / stretches.sum(axis=0)[:, None])


# Bands for the same heads often have the same memory.
@lru_cache(maxsize=32)
def _hits(day_bytes: bytes, stretch_bytes: bytes, noise: Noise, half_widths: tuple[float, ...]) -> Array:
    days = np.frombuffer(day_bytes)
    stretches = np.frombuffer(stretch_bytes, bool).reshape(len(days) - noise.earlier, -1)
    stretches = np.pad(stretches, ((noise.earlier, 0), (0, 0)))
    starts = _distinct(days, stretches, noise.alpha)
    rng = np.random.default_rng(0)
    # Single precision is twice as fast, and far finer than the chance in a share.
    rate = np.exp(noise.alpha_stderr * rng.standard_normal(_RECORDS, np.float32)) / noise.alpha
    shared = noise.shared * rng.standard_normal(_RECORDS, np.float32)
    error: np.ndarray
    error, total, squares, centre = np.zeros((4, _RECORDS), np.float32)
    limits = np.array(half_widths, np.float32)[:, None]
    hits = np.zeros((stretches.shape[1], len(half_widths), _RECORDS), np.min_scalar_type(len(days)))
    counts = np.diff(starts, append=len(days)).tolist()
    steps = np.diff(days[starts], prepend=days[0]).tolist()
    for start, count, step in zip(starts.tolist(), counts, steps, strict=True):
        left = np.exp(-step * rate) if start else np.zeros_like(rate)
        error = left * error + np.sqrt(1 - left**2) * rng.standard_normal(_RECORDS, np.float32)
        if start < noise.earlier:
            total += count * error
            squares += count * error**2
            continue
        if start == noise.earlier > 0:
            mean = total / start
            size = np.sqrt(np.maximum(squares / start - mean**2, 0))
            centre, limits = mean + shared * size, limits * size * math.hypot(1, noise.shared)
        inside = (np.abs(error - centre) <= limits) * hits.dtype.type(count)
        for stretch in np.flatnonzero(stretches[start]):
            hits[stretch] += inside
    return hits.swapaxes(0, 1)


def _distinct(days: Array, stretches: Array, alpha: float) -> Array:
    """Where each run of heads starts that is drawn as one. That only widens the shares' spread, which is safe."""
    moved = np.diff(np.floor(days * _POINTS_IN_A_DECAY_TIME / alpha)) > 0
    thinned = np.cumsum(moved) % max(1, -(-int(moved.sum()) // _MOST_POINTS)) == 0
    return np.flatnonzero(np.append(True, moved & thinned | np.diff(stretches, axis=0).any(axis=1)))
