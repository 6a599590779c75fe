"""Twins, bands, derived quantities and held-out heads on the seven example models.

python benchmarks/real_models.py FOLDER_WITH_models [PART ...]
"""

import logging
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pastas as ps
from published import FIGURES

from pytest_coverage_calib import check_held_out, fit_pastas, run_study

SEEDS = range(10)
VERDICTS = ["pass", "undecided", "fail"]


def twin(path, calib, synthetic, noise="gaussian", noise_model="auto"):
    data = synthetic.like(path, noise)
    calib.record(fit_pastas(data, noise_model), data.truth)


def twins(folder, pool):
    for name, (runs, low, high) in FIGURES["twins"]["models"].items():
        summary = run_study(partial(twin, folder / f"{name}.pas"), runs=runs, executor=pool).summary
        coverage = 100 * summary.coverage.drop("noise_alpha")
        print(f"{name}: {runs} twins, {coverage.min():.0f} to {coverage.max():.0f}% (reference {low} to {high}%)")
    wild = run_study(partial(twin, folder / "river.pas", noise="wild"), runs=100, executor=pool)
    print(f"river_A with wild noise: {wild.summary.coverage['river_A']:.0%} (reference 76%)")


def seeds(folder, pool):
    for tol, noise_model in ((0.05, "auto"), (0.03, "auto"), (0.05, False), (0.03, False)):
        body = partial(twin, folder / "recharge.pas", noise_model=noise_model)
        studies = [run_study(body, tol=tol, seed=seed, executor=pool) for seed in SEEDS]
        verdicts, runs = Counter(study.verdict for study in studies), np.mean([study.runs for study in studies])
        print(f"recharge, tol={tol}, noise_model={noise_model}: {dict(verdicts)}, {runs:.0f} runs on average")


def band(path, kind, calib, synthetic):
    data = synthetic.like(path, split="2012" if kind == "prediction" else None)
    solver = fit_pastas(data).solver
    if kind == "simulation":
        calib.record_band(kind, solver.ci_simulation(), data.simulation())
    elif kind == "contribution":
        calib.record_band(kind, solver.ci_contribution("rch"), data.contribution("rch"))
    elif kind == "step":
        calib.record_band(kind, solver.ci_step_response("rch"), data.step_response("rch"))
    else:
        later = data.held_out
        calib.record_band(kind, solver.prediction_interval(tmin=later.index[0], tmax=later.index[-1]), later)


def derived(path, calib, synthetic):
    data = synthetic.like(path)
    model = fit_pastas(data)
    stress = model.stressmodels["rch"]
    quantities = {
        "t95": lambda p: model.get_response_tmax("rch", p=p.filter(like="rch_").to_numpy(), cutoff=0.95),
        "recharge": lambda p: 365.25 * stress.get_stress(p=p.filter(like="rch_").to_numpy()).mean(),
    }
    calib.record_derived(model, quantities, data.truth)


def bands(folder, pool):
    path = folder / "recharge.pas"
    kinds = {"simulation": 100, "contribution": 60, "prediction": 200, "step": 60}
    bodies = [(partial(band, path, kind), runs) for kind, runs in kinds.items()] + [(partial(derived, path), 300)]
    for body, runs in bodies:
        summary = run_study(body, runs=runs, executor=pool).summary
        for name, row in summary[~summary.index.str.contains(":")].iterrows():
            print(f"{name}: {row.coverage:.1%} +- {row.fitted_coverage_mc_error:.1%} over {runs} twins")


def held_out_of_twin(path, calib, synthetic):
    data = synthetic.like(path)
    model = fit_pastas(data)
    verdicts = {split: check_held_out(model, split).verdict for split in (None, "2012")}
    extra = {f"split={split} {v}": verdict == v for split, verdict in verdicts.items() for v in VERDICTS}
    calib.record(model, data.truth, extra=extra)


def held_out(folder, pool):
    for name in ("well", "recharge", "river"):
        outcome = check_held_out(folder / f"{name}.pas", "2012")
        print(f"{name} to 2012: {outcome.coverage:.0%} of {outcome.heads} later heads, {outcome.verdict}")
    for name, runs in (("recharge", 300), ("river", 150)):
        study = run_study(partial(held_out_of_twin, folder / f"{name}.pas"), runs=runs, executor=pool)
        print(f"{runs} twins of {name}:", {key: round(runs * f["mean"]) for key, f in study.result.extras.items()})


if __name__ == "__main__":
    logging.getLogger(ps.__name__).setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (twins, seeds, bands, held_out)}
    with ProcessPoolExecutor() as executor:
        for chosen in sys.argv[2:] or parts:
            parts[chosen](Path(sys.argv[1], "models"), executor)
