"""The Pastas experiments as people write them today: a loop of 1000 fits, alone or on a process pool.

python by_hand.py loop|pool SEED EXPERIMENT ...
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pastas as ps
from counting import count_fit
from scipy import signal

from pytest_coverage_calib import Synthetic, default_weather
from pytest_coverage_calib.engine.recording.replicate import Replicate

EXPERIMENTS = {
    "white": (0, False),
    "0.9": (0.9, False),
    "0.9+ar": (0.9, True),
    "0.99": (0.99, False),
    "0.99+ar": (0.99, True),
}
RUNS = int(os.environ.get("RUNS", 1000))
RAIN = default_weather().rain
CLEAN = Synthetic(Replicate()).heads(RAIN, A=400, n=1.1, a=100, d=20, noise=None, tmin="1990", tmax="1999")


@cache
def hits(experiment, seed, index):
    """Whether each of the four intervals holds its truth."""
    count_fit()
    rho, noise_model = EXPERIMENTS[experiment]
    shocks = np.random.default_rng([seed, index]).normal(0, 0.1, len(CLEAN.head))
    shocks[1:] *= np.sqrt(1 - rho**2)
    model = ps.Model(CLEAN.head + signal.lfilter([1], [1, -rho], shocks))
    ps.StressModel(model, RAIN, ps.Gamma(), name="rain", settings="prec")
    if noise_model:
        ps.ArNoiseModel(model)
    model.solve(report=False)
    table = model.parameters.loc[list(CLEAN.truth)]
    return (abs(table.optimal - list(CLEAN.truth.values())) <= 1.96 * table.stderr).to_numpy()


if __name__ == "__main__":
    how, seed, *chosen = sys.argv[1:]
    with ProcessPoolExecutor(2) as pool:
        each = partial(pool.map, chunksize=5) if how == "pool" else map
        for name in chosen:
            print(name, np.mean(list(each(partial(hits, name, int(seed)), range(RUNS))), axis=0))
