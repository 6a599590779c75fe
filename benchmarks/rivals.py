"""Our checks beside what users would do instead, on real Pastas fits.

A fixed count of fits costs the same for any seed, so those commands run once; the others run for every seed.
"""

from commands import OURS, PYTEST, average, header, measure, row, scratch

SEEDS = range(5)
MORE_SEEDS = range(20)  # One healthy check takes from 200 to 900 fits, depending on the seed.
FIVE = ["white", "0.9", "0.9+ar", "0.99", "0.99+ar"]


def show(work, way, cost, against=None):
    ratio = f"{against.seconds / cost.seconds:.1f}" if against else "1"
    row(work, way, f"{cost.fits:.0f}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", ratio, f"{cost.green:.0%}")
    return cost


def run():
    header("Work", "Way", "Fits", "Seconds", "MB", "Times the loop", "Green")
    with scratch() as folder:

        def ours(*args, seeds=SEEDS):
            return average([measure(folder, *OURS, "-n2", *args, f"--calib-seed={seed}") for seed in seeds])

        measure(folder, *OURS, "test_checks.py::test_bad")  # Fills the caches of compiled code.
        loop = show("Five experiments", "loop", measure(folder, "by_hand.py", "loop", "0", *FIVE))
        show("", "pool", measure(folder, "by_hand.py", "pool", "0", *FIVE), loop)
        five = ours("--pyargs", "pytest_coverage_calib.suite.test_pastas", "-k", "noise_model")
        show("", "checks, `-n 2` (fits judged)", five._replace(fits=five.judged), loop)

        loop = show("One healthy check", "loop", measure(folder, "by_hand.py", "loop", "0", "0.9+ar"))
        show("", "pool", measure(folder, "by_hand.py", "pool", "0", "0.9+ar"), loop)
        stochastic = [*PYTEST, "-p", "pytest_stochastic.plugin", "test_stochastic.py"]
        show("", "pytest-stochastic", measure(folder, *stochastic, SEED=0), loop)
        probability = [*PYTEST, "-p", "pytest_probability.plugin", "bench_probability.py", "--prob-stop=sequential"]
        show("", "pytest-probability", average([measure(folder, *probability, SEED=seed) for seed in SEEDS]), loop)
        healthy = show("", "check, `-n 2`", ours("test_checks.py::test_healthy", seeds=MORE_SEEDS), loop)
        measure(folder, *OURS, "-n2", "test_checks.py::test_stored", "--calib-save")
        stored = show("", "against its baseline, `-n 2`", ours("test_checks.py::test_stored"), loop)

        loop = show("One badly calibrated check", "loop", measure(folder, "by_hand.py", "loop", "0", "0.9"))
        bad = show("", "check, `-n 2`", ours("test_checks.py::test_bad"), loop)

        fixed = [*OURS, "test_checks.py::test_healthy", "--calib-runs=1000"]
        serial, shared = measure(folder, *fixed, "-n0"), measure(folder, *fixed, "-n2")

    header("Work", "Measured")
    row("A fixed 1000 fits, `-n 2` against `-n 0`", f"{serial.seconds / shared.seconds:.2f} times")
    for name, cost in (("healthy", healthy), ("against a baseline", stored), ("badly calibrated", bad)):
        row(f"Fits beyond those judged, {name}, `-n 2`", f"{cost.fits - cost.judged:.1f} on {cost.judged:.0f}")
