"""What does the quick atlas cost, and which faults in Pastas does it catch?

python benchmarks/atlas.py FOLDER speed
python benchmarks/atlas.py FOLDER subtle
python benchmarks/atlas.py FOLDER faults DATA [COUNT [SEED [PASTAS_SOURCE]]]

FOLDER keeps the baselines, which are saved if it has none. PASTAS_SOURCE is Pastas' unpacked source distribution,
whose own tests then stand beside the atlas.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import mutations
from commands import FAIR, OURS, header, row

PASTAS = Path(find_spec("pastas").origin).parent
ATLAS = "pytest_coverage_calib.atlas"
WITNESSES = Path(__file__).with_name("witnesses.py").absolute()
# Of the checks that run a faulty line, so many are tried first. If they catch it, the whole atlas does.
FIRST_TRIED, PATIENCE = 3, 240
OWN_TESTS = "001 forecast model noisemodels objective_functions recharge regression rfuncs solvers stressmodels"
OWN_TESTS += " stressmodels_numba timeseries timeseries_utils"
# Six of these move the last digits.
HARMLESS = [
    ("plotting/plots.py", "import logging", "import logging  # A comment."),
    ("model.py", "sim_index_min", "first_step"),
    ("model.py", "obs.subtract(sim)", "(obs - sim)"),
    ("rfunc.py", "np.subtract(s[1:], s[:-1])", "np.diff(s)"),
    ("rfunc.py", "(1.0 - np.exp(-t / p[1]))", "-np.expm1(-t / p[1])"),
    ("rfunc.py", "gammainc(p[1], t / p[2])", "gammainc(p[1], t * (1 / p[2]))"),
    ("stressmodels.py", "import fftconvolve", "import oaconvolve as fftconvolve"),
    ("noisemodels.py", "1 / np.sqrt(1.0 - exp)", "(1.0 - exp) ** -0.5"),
    ("recharge.py", "(pe[t] - r[t] - ea[t])", "(pe[t] - (r[t] + ea[t]))"),
    ("solver/least_squares.py", "VT.T / s**2, VT", "VT.T / s, (VT.T / s).T"),
]
SOLVER, MISFIT = "solver/least_squares.py", "solver/objective/misfit.py"
# Chosen faults, each with an entry that should see it.
SUBTLE = [
    (SOLVER, "pcov = pcov * s_sq", "pcov = pcov * s_sq / 2", "Exponential"),
    (SOLVER, "cost / (nobs - npar)", "cost / nobs", "few-heads"),
    (SOLVER, '"cs"] = "2-point"', '"cs"] = "3-point"', "default-cutoff"),
    (SOLVER, "diff_step=self.diff_step", "diff_step=0.05", "FlexModel"),
    (SOLVER, "[alpha / 2, 1 - alpha / 2]", "[alpha, 1 - alpha]", "ci_simulation"),
    (SOLVER, "[alpha / 2, 1 - alpha / 2]", "[0.025, 0.975]", "ci_step_response-80%"),
    (SOLVER, "cov=pcov,", "cov=np.diag(np.diag(pcov)),", "ci_simulation"),
    (SOLVER, "self.model.residuals().std()", "self.model.noise().std()", "prediction_interval"),
    (SOLVER, "lmfit.Minimizer(", "partial(lmfit.Minimizer, scale_covar=False)(", "Lmfit"),
    (MISFIT, "res = res.multiply(weights)", "pass", "weights"),
    (MISFIT, "fillna(1.0", "fillna(0.0", "weights"),
    (MISFIT, " * model._noise_weights(p=p, res=res)", "", "ArNoiseModel-irregular"),
    ("model.py", "Timedelta(3650.0,", "Timedelta(365.0,", "default-warmup"),
    ("noisemodels.py", "np.append(resv[0],", "np.append(0.0,", "ArNoiseModel-slow"),
    ("rfunc.py", "cutoff: float = 0.999,", "cutoff: float = 0.99,", "use_block=False"),
    ("timeseries.py", "if dt_new < dt_org:", "if dt_new > dt_org:", "untidy-stresses"),
    ("timeseries_utils.py", "[1 - weights, weights]", "[weights, 1 - weights]", "irregular-times"),
]


def python(folder, *args, pastas=None, timeout=None):
    """Run Python, perhaps on a copy of Pastas. Gives the exit code, the output and the seconds."""
    path = os.pathsep.join(filter(None, [pastas and str(pastas.parent), os.environ.get("PYTHONPATH")]))
    options = {"cwd": folder, "env": os.environ | FAIR | {"PYTHONPATH": path}, "timeout": timeout}
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True, **options)
    return done.returncode, done.stdout + done.stderr, time.perf_counter() - began


def atlas(folder, *args, tests=(ATLAS,), **options):
    """Run it without journals, as a new CI job does."""
    return python(folder, *OURS, "-p", "no:cacheprovider", "--pyargs", *tests, *args, **options)


def quick(folder, *args, **options):
    with tempfile.TemporaryDirectory() as journals:
        return atlas(folder, "--calib-quick", f"--calib-journal={journals}", *args, **options)


@contextmanager
def copy_of_pastas():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copytree(PASTAS, Path(folder, "pastas")))


def replace_in(path, old, new):
    text = path.read_text("utf-8")
    assert old in text, (path, old)
    path.write_text(text.replace(old, new), "utf-8")


def checks(names):
    return [f"{ATLAS}.test_atlas::test_intervals[{name}]" for name in names]


def subtle(folder):
    header("Fault", "Entry", "Verdict", "Fits", "Error")
    for file, old, new, entry in SUBTLE:
        with copy_of_pastas() as pastas:
            replace_in(pastas / file, old, new)
            report = pastas.with_name("report.json")
            quick(folder, "-n2", f"--calib-json={report}", tests=checks([entry]), pastas=pastas)
            (check,) = json.loads(report.read_text("utf-8"))["checks"]
        row(f"{file}: {old!r} to {new!r}", entry, check["verdict"], check["runs"], (check["error"] or "")[:60])


def seconds_of_loops():
    """Time Pastas' solves and bands alone, as a plain loop would run them, and scale that to 1000 of each."""
    from pytest_coverage_calib import run_study
    from pytest_coverage_calib.atlas.table import ATLAS

    def timed(entry, seconds, calib, synthetic):
        began = time.perf_counter()
        entry.record(calib, synthetic)
        between = time.perf_counter()
        entry.heads(synthetic, entry.noise)
        seconds.append(2 * between - began - time.perf_counter())

    total = 0
    for entry in ATLAS.values():
        run_study(partial(timed, entry, seconds := []), runs=4, progress=False, target=entry.check.get("target", 0.95))
        total += 1000 * sum(seconds[1:]) / len(seconds[1:])  # The first compiles.
    return total


def speed(folder):
    with copy_of_pastas() as edited:
        for file, old, new in HARMLESS:
            replace_in(edited / file, old, new)
        runs = {"Unchanged": quick(folder, "-n2"), "Ten harmless edits at once": quick(folder, "-n2", pastas=edited)}
    loops = seconds_of_loops()
    header("Pastas", "Passes", "Quick passes", "Seconds", f"Times sooner than loops of {loops:.0f} s")
    for name, (status, output, seconds) in runs.items():
        row(name, not status, output.count("QUICK PASS "), f"{seconds:.0f}", f"{loops / seconds:.0f}")


def running(lines, line):
    """Name the models that run a line: first those with the fewest lines, which are mostly the quickest."""
    return sorted((name for name in lines if line in lines[name]), key=lambda name: len(lines[name]))


def try_fault(folder, entries, witnesses, own_tests, fault, line):
    def fails(*args, **options):
        try:
            return quick(folder, "-x", *args, pastas=pastas, timeout=PATIENCE, **options)[0] == 1
        except subprocess.TimeoutExpired:
            return None

    with copy_of_pastas() as pastas:
        fault.plant(pastas)
        names, seen = running(entries, line), ""
        # Spread over the list, so that they differ.
        first = names[:: -(-len(names) // FIRST_TRIED) or 1]
        caught = bool(first) and fails(tests=checks(first))
        if not caught and (others := running(witnesses, line)):
            seen = python(folder, WITNESSES, "fit", folder / "witnesses", *others, pastas=pastas)[1].strip()
        if seen:
            caught = fails()
        outcome = "caught" if caught else "timed out" if caught is None else "missed" if seen else "without effect"
        by_own = outcome != "without effect" and own_tests and own_tests(pastas)
    row(outcome, "caught" if by_own else "", fault, seen)
    return outcome, bool(by_own)


def own_tests_in(source, folder):
    """Make a function that tells whether those of Pastas' tests fail that pass on the healthy one."""
    tests = shutil.copytree(Path(source, "tests"), folder / "own" / "tests", dirs_exist_ok=True)
    run = partial(python, tests.parent, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=no", "-rp")
    output = run("--continue-on-collection-errors", *(f"tests/test_{name}.py" for name in OWN_TESTS.split()))[1]
    passing = re.findall(r"^PASSED (.*)", output, re.MULTILINE)
    print(f"Pastas' own tests, without a fault: {output.strip().splitlines()[-1]}")
    return lambda pastas: run("-x", *passing, pastas=pastas)[0] != 0


def faults(folder, data, count=90, seed=0, source=None):
    if not (lines := folder / "witnesses" / "lines").exists():
        lines.parent.mkdir(exist_ok=True)
        status, output, _ = python(folder, WITNESSES, "trace", lines.parent, Path(data).absolute())
        assert not status, output
    entries, witnesses = (
        {name: set(map(tuple, one)) for name, one in group.items()} for group in json.loads(lines.read_text())
    )
    drawn, among = mutations.sample(PASTAS, set().union(*entries.values(), *witnesses.values()), int(count), int(seed))
    own_tests = source and own_tests_in(source, folder)
    header("Quick atlas", "Pastas' tests", f"Fault, on one of {among} lines", "Seen in")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = list(pool.map(partial(try_fault, folder, entries, witnesses, own_tests), *zip(*drawn, strict=True)))
    print(dict(Counter(outcome for outcome, _ in found)), f"Pastas' own tests caught {sum(own for _, own in found)}.")


if __name__ == "__main__":
    os.environ.update(FAIR)
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(exist_ok=True)
    if not (folder / "calib_baselines").exists():
        status, output, seconds = atlas(folder, "-n2", "--calib-save")
        assert not status, output
        print(f"Saved in {seconds:.0f} seconds.")
    {"speed": speed, "subtle": subtle, "faults": faults}[sys.argv[2]](folder, *sys.argv[3:])
