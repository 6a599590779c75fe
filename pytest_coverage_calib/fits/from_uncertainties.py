"""Read the numbers of the package uncertainties, in which lmfit keeps its results too."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..values import Array


def is_ufloat(value: Any) -> bool:
    return hasattr(value, "nominal_value") and hasattr(value, "derivatives")


def covariance_of(values: Collection[Any]) -> Array:
    """Compute the covariance from the independent parts of which each number is a sum."""
    parts = list(dict.fromkeys(part for value in values for part in value.derivatives))
    loadings = np.array([[value.derivatives.get(part, 0) * part.std_dev for part in parts] for value in values])
    return np.asarray(loadings @ loadings.T)
