"""Repeat Pastas' uncertainty benchmark on its own rain and draws, and compare with the published table.

    python benchmarks/published.py FOLDER_WITH_rain_260.csv

Exits with 1 if a coverage is more than 0.5 points off, or an agreement count more than 5.
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from pytest_coverage_calib import AR1, fit_pastas, run_study

FIGURES = json.loads((Path(__file__).parents[1] / "data" / "published.json").read_text())
PUBLISHED = FIGURES["pastas_benchmark"]
LABELS = {False: "plain", True: "ar"}


@cache
def read_rain(folder):
    return pd.read_csv(Path(folder, "rain_260.csv"), index_col=0, parse_dates=True) / 1000


def published_draws(index, process, rng, times):
    """NumPy's legacy generator, seeded with the replicate's number; the first value is drawn last."""
    return process.colour(np.roll(np.random.RandomState(index).standard_normal(len(times)), 1), times)


def replicate(folder, rho, noise_models, calib, synthetic):
    process = AR1(sigma=0.1, rho=rho)
    noise = partial(published_draws, calib.index, process)
    data = synthetic.heads(read_rain(folder), A=400, n=1.1, a=100, d=20, noise=noise, tmin="1990", tmax="1999")
    for noise_model in noise_models:
        calib.record(fit_pastas(data, noise_model), data.truth | process.truth, label=LABELS[noise_model])


def compare(folder, rho, executor=None):
    """For each published row with this rho: its title, our figures, the published ones, and the allowed gap."""
    rows = [row for row in PUBLISHED["rows"] if row["rho"] == rho]
    body = partial(replicate, str(folder), rho, [row["noise_model"] for row in rows])
    study = run_study(body, runs=1000, executor=executor)
    for row in rows:
        names = [f"{LABELS[row['noise_model']]}/{name}" for name in PUBLISHED["names"][: len(row["coverage"])]]
        ours = (100 * study.summary.coverage[names]).round(1).tolist()
        yield f"{rho} | {'yes' if row['noise_model'] else 'no'}", ours, row["coverage"], 0.5
    if counts := [row["inside"] for row in study.result.agreement if row["estimate_of"] == "plain"]:
        yield f"{rho} | agreement", counts, PUBLISHED["agreement"][str(rho)], 5


if __name__ == "__main__":
    agrees = True
    print("| rho | Noise model | A | n | a | d | alpha |\n|---|---|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for rho in (0, 0.9, 0.99):
            for title, ours, theirs, gap in compare(sys.argv[1], rho, pool):
                cells = [f"{our} ({their})" for our, their in zip(ours, theirs, strict=True)]
                print(f"| {title} | {' | '.join(cells + [''] * (5 - len(cells)))} |", flush=True)
                agrees &= np.allclose(ours, theirs, rtol=0, atol=gap + 1e-9)
    sys.exit(not agrees)
