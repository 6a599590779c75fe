"""Read a Minuit of iminuit."""

from typing import Any

import numpy as np

from ..values import CalibError, Estimate, Fit
from .bounds import is_on_bound


def is_minuit(fit: Any) -> bool:
    return hasattr(fit, "migrad") and hasattr(fit, "fmin")


def read_minuit(minuit: Any) -> Fit:
    """Read the free parameters with Hesse's errors. Those of Minos do not keep their level."""
    # Until there is a covariance, `errors` holds the sizes of the steps.
    if minuit.fmin is None or (minuit.valid and minuit.covariance is None):
        raise CalibError("The Minuit has no covariance yet. Call its migrad() and hesse() first.")
    free = [parameter for parameter in minuit.params if not parameter.is_fixed]
    positions = [parameter.number for parameter in free]
    whole = np.full((minuit.npar,) * 2, np.nan) if minuit.covariance is None else np.array(minuit.covariance)
    estimates = {}
    for one in free:
        stderr = np.nan if minuit.covariance is None else one.error
        on_bound = is_on_bound(one.value, stderr, *minuit.limits[one.name])
        estimates[one.name] = Estimate(one.value, stderr, at_bound=on_bound)
    return Fit(estimates, whole[np.ix_(positions, positions)], bool(minuit.valid), source="minuit")
