"""Each of Pastas' bands, with the truth that it should hold."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pastas as ps

from ..fits.pastas_api import Model
from ..stats.intervals import half_width
from ..synthetic.model_heads import ModelHeads
from .series import RAIN

# Pastas draws 1000 by default. With these few, a right 95% band holds 93%.
DRAWS = 100
_AHEAD = {"tmin": "1994-01-01", "tmax": "1994-02-28"}

WithNoise = Callable[[pd.Series], pd.Series]
Judged = tuple[pd.DataFrame, pd.Series]


def ci_simulation(fit: Model, data: ModelHeads, with_noise: WithNoise) -> Judged:
    return fit.solver.ci_simulation(n=DRAWS), data.simulation()


def ci_contribution(fit: Model, data: ModelHeads, with_noise: WithNoise) -> Judged:
    return fit.solver.ci_contribution("rain", n=DRAWS), data.contribution("rain")


def ci_step_response(fit: Model, data: ModelHeads, with_noise: WithNoise, **level: float) -> Judged:
    return fit.solver.ci_step_response("rain", n=DRAWS, **level), data.step_response("rain")


def ci_block_response(fit: Model, data: ModelHeads, with_noise: WithNoise) -> Judged:
    return fit.solver.ci_block_response("rain", n=DRAWS), data.block_response("rain")


def prediction_interval(fit: Model, data: ModelHeads, with_noise: WithNoise, **level: float) -> Judged:
    year = {"tmin": "1994-01-01", "tmax": "1994-12-31"}
    return fit.solver.prediction_interval(n=DRAWS, **year, **level), with_noise(data.simulation(**year))


def forecast(fit: Model, data: ModelHeads, with_noise: WithNoise) -> Judged:
    """Make a band from the mean and variance of a forecast with the true rain."""
    return _forecast(fit, post_process=False), with_noise(data.simulation(**_AHEAD))


def forecast_post_process(fit: Model, data: ModelHeads, with_noise: WithNoise) -> Judged:
    """The same for a forecast that starts from the last residual. So its true heads go on from the last noise."""
    last = data.head.index[-1]
    heads = with_noise(data.simulation(tmin=last, tmax=_AHEAD["tmax"]))
    fading = np.exp(-(heads.index - last).days / data.truth.get("noise_alpha", 1))
    heads += (data.head[last] - heads[last]) * fading
    return _forecast(fit, post_process=True), heads.loc[_AHEAD["tmin"] :]


def _forecast(fit: Model, *, post_process: bool) -> pd.DataFrame:
    rain = RAIN[_AHEAD["tmin"] : _AHEAD["tmax"]].to_frame()
    draws = fit.solver.get_parameter_sample(n=5)
    members = ps.forecast.forecast(fit, {"rain": {"stress": rain}}, draws, post_process)
    mean, variance = ps.forecast.get_overall_mean_and_variance(members)
    half = half_width(0.95) * np.sqrt(variance)
    return pd.DataFrame({"low": mean - half, "high": mean + half})
