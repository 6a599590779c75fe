"""Points on a known polynomial."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..fits.polynomial import check_sigma
from ..values import Array, CalibError
from .noise import Noise, Process

_LARGEST_COVARIANCE = 5000


@dataclass(frozen=True, eq=False)
class Polynomial:
    x: Array
    y: Array
    sigma: float | Array
    clean: Array
    truth: dict[str, float]


def numbers(what: str, values: Any) -> Array:
    try:
        array = np.array(values, dtype=float)
        if array.ndim == 1 and len(array) and np.isfinite(array).all():
            return array
    except TypeError, ValueError:
        pass
    raise CalibError(f"{what}={values!r:.80} cannot be used: it must be a sequence of finite numbers.")


def declared_sigma(noise: Noise, x: Array, sigma: Any) -> float | Array:
    """The error that the fit is told: `sigma` if given, else the true one."""
    if sigma is not None:
        declared = check_sigma(sigma, len(x))
        return declared if declared.ndim else float(declared)
    if noise is None:
        return 1.0
    if not isinstance(noise, Process):
        raise CalibError(f"The size of the noise {noise!r} is not known. Pass sigma=, the error to tell the fit.")
    if noise.noise_model and len(x) > _LARGEST_COVARIANCE:
        raise CalibError(
            f"A covariance matrix for {len(x):,} points is past the limit of {_LARGEST_COVARIANCE:,}. "
            "Use fewer points, or pass sigma=."
        )
    return noise.declared_sigma(x)
