"""Do corrected intervals hold what they claim, and what do they cost?

python benchmarks/corrected.py DATA [nested] [pooled] [bootstrap] [cost] [NAME=RECORDS ...]
"""

import logging
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import loky
import numpy as np
from commands import header, row
from threadpoolctl import threadpool_limits

from pytest_coverage_calib import AR1, Estimate, corrected_intervals, default_weather, fit_pastas, run_study, summarize
from pytest_coverage_calib.fits.pastas_api import physical_names, quietly
from pytest_coverage_calib.stats import profile
from pytest_coverage_calib.wells.likelihood import Likelihood
from pytest_coverage_calib.wells.preparation import original_of
from pytest_coverage_calib.wells.profiler import Profiler

QUANTITIES = ["t95", "GLG"]
NESTED = ["B49F0232_1", "Sweden_2"]
MODELS = ["recharge", "river", "step_window", "well", "nonlinear"]
RECORDS = {"nested": 300, "pooled": 300, "bootstrap": 100}


def as_users_get_it(path, calib, synthetic):
    data = synthetic.like(path)
    fit = fit_pastas(data)
    calib.record(corrected_intervals(fit, QUANTITIES), data.truth_with(QUANTITIES), label="corrected")
    calib.record(fit, data.truth, label="stated")
    calib.record_derived(fit, QUANTITIES, data.truth, label="stated")


def nested(data, pool):
    header("Well", "Records", "Name", "Stated", "Corrected", "Failed", "Verdict")
    for well in NESTED:
        body, runs = partial(as_users_get_it, data / "network" / f"{well}.pas"), RECORDS["nested"]
        options = {"runs": runs, "bias": None, "ignore": "stated/*", "tolerate": Exception}
        table = run_study(body, executor=pool, **options).summary
        for name in (name.partition("/")[2] for name in table.index if name.startswith("corrected/")):
            own = table.loc[f"corrected/{name}"]
            row(
                well,
                runs,
                name,
                f"{table.coverage[f'stated/{name}']:.1%}",
                f"{own.coverage:.1%}",
                own.failed,
                own.verdict,
            )


def record_and_one_twin(calib, likelihood, truth, start):
    """Coverage needs only the likelihood ratio at the truth. All records' twins give one critical value."""
    names = physical_names(likelihood.original.solved)
    with quietly():
        profiler = Profiler(likelihood, names, start)
        targets = {t: (profile.value_of(likelihood, t, truth), stderr) for t, (_, stderr) in profiler.truths.items()}
        own = profile.ratios(likelihood, profiler.best.x, targets)
        twin = profiler.trial(profiler.twins(int(calib.rng.integers(2**32)), 1)[:, 0])
    signs = calib.rng.choice([-1, 1], len(names))
    roots = {name: Estimate(root, 1) for name, root in zip(names, signs * np.sqrt(own), strict=True)}
    calib.record(
        roots, dict.fromkeys(names, 0), extra={f"twin {name}": ratio for name, ratio in zip(names, twin, strict=True)}
    )


def twin_of(path, calib, synthetic):
    likelihood = Likelihood(original_of(path, None), {})
    data = synthetic.like(likelihood.original)
    heads = likelihood.fitted(likelihood.stored) + (data.head - data.clean).to_numpy()
    record_and_one_twin(calib, likelihood.on(heads), likelihood.stored, likelihood.stored)


def benchmark(rho, noise_model, calib, synthetic):
    """From Pastas' own fit of each record, with or without its noise model."""
    noise = AR1(0.1, rho=rho)
    data = synthetic.heads(default_weather().rain, A=400, n=1.1, a=100, d=20, noise=noise, tmin="1990", tmax="1999")
    likelihood = Likelihood(original_of(fit_pastas(data, noise_model=noise_model), None), {})
    truth = likelihood.point([data.truth[name] for name in likelihood.names], noise.decay_time)
    record_and_one_twin(calib, likelihood, truth, likelihood.stored)


def pooled(data, pool):
    paths = [path for path in sorted((data / "network").glob("*.pas")) if path.stem not in NESTED]
    bodies = {path.stem: partial(twin_of, path) for path in paths + [data / "models" / f"{m}.pas" for m in MODELS]}
    for rho in (0.9, 0.99):
        for noise_model in (True, False):
            title = f"benchmark, rho {rho}, {'with' if noise_model else 'no'} noise model"
            bodies[title] = partial(benchmark, rho, noise_model)
    header("Model", "Records", "Coverage", "Outside 92 to 98%", "Factor on 3.84")
    for title, body in bodies.items():
        if runs := RECORDS.get(title, RECORDS["pooled"]):
            table = run_study(body, runs=runs, executor=pool, bias=None, tolerate=Exception).replicates
            names = table.parameter.unique()
            factors = {name: max(table[f"twin {name}"].replace(np.inf, np.nan).mean(), 1) for name in names}
            stderr = np.sqrt(table.parameter.map(factors).astype(float))
            coverage = summarize(table[["replicate", "parameter", "estimate", "truth"]].assign(stderr=stderr)).coverage
            misses = ", ".join(
                f"{name} {share:.1%}" for name, share in coverage.items() if not 0.92 <= round(share, 9) <= 0.98
            )
            spread = f"{min(factors.values()):.2f} to {max(factors.values()):.2f}"
            row(title, runs, f"{coverage.min():.1%} to {coverage.max():.1%}", misses, spread)


def seconds(call):
    began = time.process_time()
    found = call()
    return time.process_time() - began, found


def bootstrap(model, refits, seed=0):
    """The gains of refits on twins."""

    def refit(calib, synthetic):
        data = synthetic.like(model)
        calib.record(fit_pastas(data), data.truth)

    study = run_study(refit, runs=refits, seed=seed, tolerate=Exception)
    return study.replicates.query("parameter == 'rch_A'").estimate


def bootstrap_of_a_twin(path, calib, synthetic):
    """The least and the largest of 39 refits are a 95% percentile interval."""
    data = synthetic.like(path)
    fit = fit_pastas(data)
    gains = bootstrap(fit, 39, seed=int(calib.rng.integers(2**31)))
    gain = Estimate(fit.parameters.optimal["rch_A"], low=gains.min(), high=gains.max())
    calib.record({"rch_A": gain}, {"rch_A": data.truth["rch_A"]})


def bootstrap_coverage(data, pool):
    body = partial(bootstrap_of_a_twin, data / "network" / f"{NESTED[0]}.pas")
    gain = run_study(body, runs=RECORDS["bootstrap"], executor=pool, bias=None, tolerate=Exception).summary.loc["rch_A"]
    header("Well", "Records", "The bootstrap's coverage of rch_A", "Failed")
    row(NESTED[0], RECORDS["bootstrap"], f"{gain.coverage:.1%}", gain.failed)


def emcee(path, steps=2000):
    """With flat priors between Pastas' bounds, from the stored optimum."""
    import pastas as ps
    from pastas.solver.objective.likelihood import GaussianLikelihoodAr1

    model = ps.io.load(path)
    optimum = model.parameters.optimal.copy()
    model.del_noisemodel()
    solver = ps.solver.Emcee(model, objfunction=GaussianLikelihoodAr1(), nsteps=steps, progress_bar=False)
    for name in model.parameters.index:
        if name in optimum:
            wide = {"pmin": -1e3, "pmax": 1e3} if name == "constant_d" else {}
            model.set_parameter(name, initial=optimum[name], **wide)
        model.set_parameter(name, dist="uniform")
    model.solve(report=False)
    return np.quantile(solver.sampler.get_chain(discard=steps // 4, flat=True)[:, 0], [0.025, 0.975])


def cost(data, pool):
    header("Well", "Way", "Seconds", "In Pastas' fits", "Interval of rch_A")
    for well in ("B49F0232_1", "Sweden_2", "nb1", "B49F0240_3_pumped"):
        original = original_of(path := data / "network" / f"{well}.pas", None)
        copies = [original.with_heads(original.observed) for _ in range(8)]
        one_fit = seconds(lambda c=copies, o=original: [m.solve(report=False, **o.settings) for m in c])[0] / 8
        spent, table = seconds(partial(corrected_intervals, path))
        ways = {"Stated": (one_fit, table.loc["rch_A", ["stated_low", "stated_high"]])}
        ways["Corrected"] = spent, table.loc["rch_A", ["low", "high"]]
        if well == NESTED[0]:
            ways["Bootstrap of 1000 refits"] = seconds(lambda p=path: bootstrap(p, 1000).quantile([0.025, 0.975]))
            ways["Emcee, 2000 steps"] = seconds(partial(emcee, path))
        for way, (spent, (low, high)) in ways.items():
            row(well, way, f"{spent:.2f}", f"{spent / one_fit:.0f}", f"{low:.0f} to {high:.0f}")


if __name__ == "__main__":
    logging.getLogger("pastas").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    RECORDS |= {word.partition("=")[0]: int(word.partition("=")[2]) for word in sys.argv if "=" in word}
    with loky.ProcessPoolExecutor() as pool, threadpool_limits(1):
        parts = {"nested": nested, "pooled": pooled, "bootstrap": bootstrap_coverage, "cost": cost}
        for part in [word for word in sys.argv[2:] if "=" not in word] or parts:
            parts[part](Path(sys.argv[1]).absolute(), pool)
