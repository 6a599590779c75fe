"""Each feature at its usual size and at ten times that: cost must grow no faster than the job."""

import shutil

import numpy as np
import pandas as pd
from commands import OURS, best_seconds, header, measure, row, scratch
from overheads import drawing
from pastas_models import solved

from pytest_coverage_calib import AR1, ARMA11, Estimate, fit_pastas, run_study, summarize


def show(work, usual, cost):
    small, large = cost(usual), cost(10 * usual)
    row(work.format(f"{usual:,} and {10 * usual:,}"), f"{small:.3g}", f"{large:.3g}", f"{large / small:.1f}")


def noise(process, points):
    times = pd.Timestamp("1990") + pd.to_timedelta(np.cumsum(np.random.default_rng(0).integers(1, 90, points)), "min")
    synthetic = drawing()
    return best_seconds(lambda: synthetic.noise(process, times))


def heads(years, *, first):
    hours = pd.date_range("1980", periods=8766 * (years + 1), freq="h")
    rain, synthetic = pd.Series(np.random.default_rng(0).exponential(0.002, len(hours)), hours), drawing()
    gains = iter(range(1, 100) if first else [1] * 100)
    return best_seconds(lambda: synthetic.heads(rain, A=next(gains), a=50, d=0, noise=AR1(0.1, rho=0.9)))


def twin(count):
    times = pd.date_range("1994-01-03", periods=count, freq="D")
    model, synthetic = solved("Exponential"), drawing()
    model.set_oseries(model.simulate(tmin=times[0], tmax=times[-1]) + synthetic.noise(AR1(0.05, alpha=20), times))
    model.solve(report=False, tmin=times[0], tmax=times[-1], warmup=2000)
    return best_seconds(lambda: fit_pastas(synthetic.like(model)))


def band(points):
    truth = pd.Series(0.0, pd.date_range("1900", periods=points))
    frames = [pd.DataFrame({0.025: truth - 1, 0.975: truth + shift}) for shift in np.linspace(1, 2, 7)]
    return best_seconds(
        lambda: run_study(lambda calib, _: calib.record_band("b", frames[calib.index % 7], truth), runs=200), 2
    )


def mean(calib, synthetic):
    calib.record({"mu": Estimate(calib.rng.normal(), 1)}, {"mu": 0})


def table(runs):
    frame = run_study(mean, runs=runs).replicates
    return best_seconds(lambda: summarize(frame), 2)


def run():
    header("Work", "Usual, s", "Ten times, s", "Ratio")
    show("AR(1) noise on {} irregular steps", 26_298, lambda points: noise(AR1(0.1, rho=0.9), points))
    show("ARMA noise on {} irregular steps", 26_298, lambda points: noise(ARMA11(0.1, rho=0.9, theta=0.5), points))
    show("Hourly heads for {} years, the first time", 3, lambda years: heads(years, first=True))
    show("Hourly heads for {} years, each replicate", 3, lambda years: heads(years, first=False))
    show("A twin of {} heads, with its fit", 280, twin)
    show("200 bands of {} points", 3652, band)
    show("`run_study`, {} runs", 10_000, lambda runs: best_seconds(lambda: run_study(mean, runs=runs), 2))
    show("`summarize`, {} rows", 10_000, table)
    with scratch() as folder:

        def cheap(test, *args, **variables):
            return measure(folder, *OURS, f"test_cheap.py::test_{test}", *args, **{"PARAMETERS": 5} | variables)

        def load(runs):
            cheap("stored", "--calib-save", f"--calib-runs={runs}")
            return cheap("stored").check_seconds

        def resume(runs):
            cheap("trivial", f"--calib-runs={runs}")
            return cheap("trivial", f"--calib-runs={runs}", "--calib-resume").check_seconds

        def models(count):
            for number in range(count):
                shutil.copy(folder / "model.pas", folder / f"well-{number}.pas")
            return measure(
                folder, *OURS, "-n2", "-k", "calib_twin", "--calib-models=well-*.pas", "test_cheap.py"
            ).seconds

        cheap("trivial", "--calib-html=page.html")
        show(
            "10,000 runs of {} parameters",
            5,
            lambda k: cheap("trivial", "--calib-runs=10000", PARAMETERS=k).check_seconds,
        )
        show(
            "Saving a baseline of {} runs",
            1000,
            lambda n: cheap("stored", "--calib-save", f"--calib-runs={n}").check_seconds,
        )
        show("Comparing with a baseline of {} runs", 1000, load)
        show("Resuming {} runs", 10_000, resume)
        for kind in ("json", "markdown", "html", "junit"):
            flag = "--junitxml=out" if kind == "junit" else f"--calib-{kind}=out"
            show(
                f"`pytest` with {{}} checks and the {kind} report",
                10,
                lambda n, flag=flag: cheap("many", flag, CHECKS=n, report_json=False).seconds,
            )
        solved("Exponential", AR1(0.05, alpha=60)).to_file(folder / "model.pas")
        show("`pytest -n 2` on {} stored models that fail", 10, models)

        header("Runs of 5 parameters", "Seconds", "MB", "Seconds, `-n 2` with the page", "MB")
        for runs in (1000, 100_000, 1_000_000):
            costs = (
                cheap("trivial", f"--calib-runs={runs}"),
                cheap("trivial", f"--calib-runs={runs}", "-n2", "--calib-html=out"),
            )
            row(f"{runs:,}", *(text for cost in costs for text in (f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}")))
