"""What tails=, levels= and joint= find, and in how many fits. It prints the tables of docs/validation.md.

python benchmarks/whole.py DATA [posteriors] [benchmark] [models]
"""

import logging
import sys
import warnings
from functools import partial
from pathlib import Path

import loky
import numpy as np
from commands import header, row
from scipy import stats

from pytest_coverage_calib import AR1, Synthetic, default_weather, fit_pastas, run_study
from pytest_coverage_calib.engine.recording.replicate import Replicate
from pytest_coverage_calib.engine.recording.runner import one_thread

ALL = {"tails": True, "levels": (0.5, 0.8), "joint": True}
ALPHA, BETA = 0.001, 0.01
TRUTH = {"rain_A": 400, "rain_n": 1.1, "rain_a": 100, "constant_d": 20}
MODELS = {"recharge": 120, "river": 120, "step_window": 100, "well": 50, "nonlinear": 50}


def fits_for_chi_square(ranks):
    """The fewest with which one of these columns' tests fails in all but BETA, with the best of 5, 10 and 20 bins."""
    rng = np.random.default_rng(0)

    def misses(size, bins):
        drawn = ranks[rng.integers(len(ranks), size=(1000, size))] * bins // 400
        counts = np.stack([(drawn == cell).sum(axis=1) for cell in range(bins)])
        return (stats.chisquare(counts).pvalue.min(axis=1) > ALPHA / ranks.shape[1]).mean()

    sizes = (round(10 * 1.1**step) for step in range(58))
    return next((size for size in sizes if min(misses(size, bins) for bins in (5, 10, 20)) <= BETA), np.inf)


def posteriors(data, pool):
    from posteriors import FAULTS, SD, conjugate, sample

    header("Posterior", "Pass, of 10", "Mean fits", "Chi-square of ranks", "With sums and differences too")
    rng, weights = np.random.default_rng(0), np.array([[1, 0], [0, 1], [1, 1], [1, -1]]) / SD
    for fault in FAULTS:
        studies = [run_study(conjugate(fault), seed=seed, **ALL) for seed in range(10)]
        drawn = (sample(rng, fault, 399) for _ in range(20_000))
        ranks = np.array([(weights @ draws < (weights @ truth)[:, None]).sum(axis=1) for truth, draws in drawn], "i2")
        unseen = {"exact": (2, 4), "no correlation": (2,)}.get(fault, ())
        theirs = ["" if columns in unseen else fits_for_chi_square(ranks[:, :columns]) for columns in (2, 4)]
        row(
            fault,
            sum(one.verdict == "pass" for one in studies),
            f"{np.mean([one.runs for one in studies]):.0f}",
            *theirs,
        )


def one_fit(index):
    (replicate := Replicate()).begin(0, index)
    options = {"A": 400, "n": 1.1, "a": 100, "d": 20, "noise": AR1(0.1, rho=0.9), "tmin": "1990", "tmax": "1999"}
    with one_thread():
        model = fit_pastas(Synthetic(replicate).heads(default_weather().rain, **options))
    names = list(TRUTH)
    return model.parameters.optimal[names].to_numpy(), model.solver.pcov.loc[names, names].to_numpy()


def spread(study, pattern):
    coverage = study.summary.coverage.filter(regex=pattern)
    return f"{coverage.min():.0%} to {coverage.max():.0%}"


def show(name, study):
    failing = ", ".join(study.summary.query("verdict == 'fail'").index[:3])
    row(
        name,
        study.runs,
        spread(study, " at 50"),
        spread(study, " at 80"),
        spread(study, " [-+] "),
        study.verdict,
        failing,
    )


def benchmark(data, pool):
    fits = list(pool.map(one_fit, range(700), chunksize=10))

    def judged(pairs, **keywords):
        remaining = iter(pairs)
        return run_study(lambda calib, _: calib.record(next(remaining), TRUTH), **keywords)

    dropped = [(values, np.diag(covariance.diagonal())) for values, covariance in fits]
    header("Without correlations, from fit", "Verdict", "Fits", "Finding")
    for start in range(0, 500, 100):
        study = judged(dropped[start:], joint=True)
        row(start, study.verdict, study.runs, study.result.findings[0])
    header("Model", "Runs", "At 50%", "At 80%", "Pairs, at 80%", "Verdict", "Failing")
    show("The benchmark", judged(fits, runs=len(fits), **ALL))


def twin(path, calib, synthetic):
    data = synthetic.like(path)
    calib.record(fit_pastas(data), data.truth)


def models(data, pool):
    header("Model", "Runs", "At 50%", "At 80%", "Pairs, at 80%", "Verdict", "Failing")
    for name, runs in MODELS.items():
        body = partial(twin, data / "models" / f"{name}.pas")
        show(name, run_study(body, runs=runs, executor=pool, tolerate=ValueError, **ALL))


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
    logging.getLogger("pastas").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    with loky.ProcessPoolExecutor() as pool:
        parts = {"posteriors": posteriors, "benchmark": benchmark, "models": models}
        for part in sys.argv[2:] or parts:
            parts[part](Path(sys.argv[1]).absolute(), pool)
