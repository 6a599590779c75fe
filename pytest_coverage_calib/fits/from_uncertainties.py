"""Read the numbers of the package uncertainties, in which lmfit keeps its results too."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..values import Array


def is_ufloat(value: Any) -> bool:
    return hasattr(value, "nominal_value") and hasattr(value, "error_components")


def covariance_of(values: Collection[Any]) -> Array:
    from uncertainties import covariance_matrix

    return np.array(covariance_matrix(list(values)))
