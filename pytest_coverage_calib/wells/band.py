"""The corrected prediction band of a model, over any period that its stresses reach."""

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..stats.forecast import Forecaster
from ..values import Array
from .likelihood import Likelihood
from .original import Original
from .period import OutOfReach, Period
from .span import Span

_LEAST_HEADS, _HEADS_FOR_A_PARAMETER = 20, 3


def band_of(original: Original, period: Period, level: float) -> pd.DataFrame:
    with pastas_api.quietly():
        likelihood, span = Likelihood(original, {}), Span(original.solved, period)
        x, used = likelihood.stored, likelihood.weights > 0
        if used.sum() < (least := max(_LEAST_HEADS, _HEADS_FOR_A_PARAMETER * len(likelihood.names))):
            raise OutOfReach(
                f"A band is made from the heads that are left out of a fit, and {original.source} has only "
                f"{used.sum()}. It needs {least}."
            )

        def whiten(series: Array) -> Array:
            whole = np.zeros((len(used), *series.shape[1:]))
            whole[used] = series
            return np.asarray(likelihood.whitened(whole, x[-1])[used])

        residuals = likelihood.heads - likelihood.fitted(x)
        forecaster = Forecaster(likelihood.days[used], residuals[used], likelihood.slopes(x)[used], whiten)
        slopes = likelihood.slopes(x, lambda at: span.heads(likelihood.values(at))[span.inside])
        simulated, times = span.heads(original.optimum.to_numpy())[span.inside], span.grid[span.inside]
    days = likelihood.days[0] + np.asarray((times - likelihood.times[0]) / pd.Timedelta(days=1))
    below, above = forecaster.arms(days, slopes, level)
    return pd.DataFrame({"simulated": simulated, "low": simulated - below, "high": simulated + above}, times)
