"""Our own cost beside the work that it surrounds."""

import time
from statistics import median

import numpy as np
from commands import OURS, PYTEST, best_seconds, header, measure, row, scratch
from pastas_models import solved
from scipy import stats

from pytest_coverage_calib import AR1, Synthetic, White, default_weather, fit_pastas, fit_polynomial, run_study
from pytest_coverage_calib.engine.recording.replicate import Replicate


def drawing():
    """`synthetic` inside a replicate."""
    replicate = Replicate()
    replicate.begin(0, 100)
    return Synthetic(replicate)


def share_outside_the_fit(make_data, runs):
    """Generating, recording and judging, in a check that could stop at any fit, as a share of the fits."""
    fitting = []

    def body(calib, synthetic):
        data = make_data(synthetic)
        began = time.perf_counter()
        model = fit_pastas(data)
        fitting.append(time.perf_counter() - began)
        calib.record(model, data.truth)

    run_study(body, runs=runs)
    fitting.clear()
    began = time.perf_counter()
    run_study(body, expect={"*": (0.8, 1)})
    return (time.perf_counter() - began) / sum(fitting) - 1


def twin_against_bare_solve(runs=100):
    """Both on the same heads, since the solver's path depends on them."""
    model, heads = solved(noise=AR1(0.05, alpha=20)), []

    def body(calib, synthetic):
        data = synthetic.like(model)
        heads.append(data.head)
        calib.record(fit_pastas(data), data.truth)

    def bare():
        for head in heads[:runs]:
            copy = model.copy()
            copy.set_oseries(head)
            copy.solve(report=False, warmup=2000)

    return best_seconds(lambda: run_study(body, runs=runs), 3) / best_seconds(bare, 3) - 1


def bootstraps():
    data = drawing().polynomial([0.02, 0.02, 0.1, 2.7], np.arange(0, 10, 0.25), noise=White(4.5), sigma=3)
    rng = np.random.default_rng(0)

    def loop():
        return [np.polyfit(data.x[rows], data.y[rows], 3) for rows in rng.integers(40, size=(1000, 40))]

    def solve_all(x, y, axis):
        design = np.stack([x**3, x**2, x, np.ones_like(x)], axis=-1)
        return np.linalg.solve(design.mT @ design, design.mT @ y[..., None])[..., 0].T

    def with_scipy():
        return stats.bootstrap((data.x, data.y), solve_all, paired=True, n_resamples=1000, method="percentile", rng=rng)

    ours = best_seconds(lambda: fit_polynomial(data, interval="bootstrap", rng=rng), number=100)
    return best_seconds(loop) / ours, best_seconds(with_scipy, number=20) / ours, ours


def run():
    header("Work", "Measured")
    rain = default_weather().rain
    recipe = {"A": 400, "n": 1.1, "a": 100, "d": 20, "noise": AR1(0.1, rho=0.9), "tmin": "1990", "tmax": "1999"}
    share = share_outside_the_fit(lambda synthetic: synthetic.heads(rain, **recipe), 3)
    row("Our own cost for a Pastas replicate", f"{share:.1%} of the fit")
    row("A twin replicate against a bare copy and solve", f"{twin_against_bare_solve():+.1%}")
    over_loop, over_scipy, seconds = bootstraps()
    row(
        "One bootstrap of the cubic",
        f"{1000 * seconds:.2f} ms: {over_loop:.0f} times the loop, {over_scipy:.1f} times SciPy",
    )
    with scratch() as folder:
        trivial = measure(folder, *OURS, "test_cheap.py::test_trivial", "--calib-runs=200000")
        row("A whole trivial replicate, journal included", f"{1e6 * trivial.check_seconds / trivial.judged:.0f} µs")

        (folder / "test_plain.py").write_text("def test_plain(): pass")
        pairs = [
            [measure(folder, *command, "test_plain.py", report_json=False).seconds for command in (PYTEST, OURS)]
            for _ in range(31)
        ]
        row("Start-up of a suite without checks", f"{1000 * median(ours - plain for plain, ours in pairs):+.0f} ms")

        # One worker would take many minutes: it runs 300 sleeps, and the rest count at their bare length.
        for workers, runs in ((4, 3000), (16, 30000)):
            sleeping = [*OURS, "test_cheap.py::test_sleeping"]
            alone = measure(folder, *sleeping, "-n1", "--calib-runs=300", SLEEP=0.05)
            alone_seconds = alone.seconds + (runs - 300) * 0.05
            shared = measure(folder, *sleeping, f"-n{workers}", f"--calib-runs={runs}", SLEEP=0.05)
            row(
                f"{runs} sleeps of 50 ms on {workers} workers", f"{alone_seconds / shared.seconds:.1f} times one worker"
            )
