"""Tells whether a fault matters, by models that the atlas does not have: those of the tests, and real wells.

python benchmarks/witnesses.py trace FOLDER DATA   stores them in FOLDER, with the lines that they and the atlas run
python benchmarks/witnesses.py fit FOLDER NAME...  fits them again, and prints what moved by more than a baseline allows
"""

import json
import logging
import os
import shutil
import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pastas as ps

from pytest_coverage_calib import run_study
from pytest_coverage_calib.fits.pastas_api import solve_settings
from pytest_coverage_calib.stats.paired import MOVE_STEP, WIDTH_STEP
from pytest_coverage_calib.synthetic.global_random import GlobalRandom

REAL = ("recharge", "river", "step_window", "nonlinear")


def figures(path):
    """Give the middle and the standard error of each parameter and, for a real well, of each point of its bands."""
    from pastas_models import COMPONENTS

    model = ps.io.load(path)
    if (component := path.stem.partition(" ")[0]) in COMPONENTS:  # A file would hide a change to Pastas' defaults.
        model = ps.Model(model.oseries.series_original, constant=bool(model.constant), freq=model.settings["freq"])
        COMPONENTS[component][0](model)
    model.solve(report=False, **solve_settings(model))
    free = model.parameters[model.parameters.vary]
    found = {name: [[row.optimal], [row.stderr]] for name, row in free.iterrows()}
    if path.stem == "recharge":
        solver, (name,) = model.solver, model.stressmodels
        of_stress = [solver.ci_contribution, solver.ci_step_response, solver.ci_block_response]
        with GlobalRandom():
            bands = {one.__name__: one(n=50) for one in (solver.ci_simulation, solver.prediction_interval)}
            bands |= {one.__name__: one(name, n=50) for one in of_stress}
        for kind, band in bands.items():
            low, high = band.to_numpy().T
            found[kind] = [((low + high) / 2).tolist(), ((high - low) / 4).tolist()]
    return found


def moved(path):
    try:
        now = figures(path)
    except Exception as error:
        return f"raises {type(error).__name__}"
    for name, (middle, error) in json.loads(path.with_suffix(".json").read_text()).items():
        if name not in now or len(now[name][0]) != len(middle):
            return f"{name} has another length"
        shift, ratio = np.abs(np.subtract(now[name][0], middle)) / error, np.divide(now[name][1], error)
        if not (np.median(shift) <= MOVE_STEP and 1 / WIDTH_STEP <= np.median(ratio) <= WIDTH_STEP):
            return (
                f"{name} moves by {np.median(shift):.2g} standard errors, and is {np.median(ratio):.3g} times as wide"
            )
    return ""


def lines_run_by(call):
    import coverage

    home = Path(ps.__file__).parent
    with (watcher := coverage.Coverage(data_file=None, include=f"{home}/*", config_file=False)).collect():
        call()
    data = watcher.get_data()
    return [
        (Path(file).relative_to(home).as_posix(), line) for file in data.measured_files() for line in data.lines(file)
    ]


def trace(folder, data):
    from pastas_models import COMPONENTS, solved

    from pytest_coverage_calib.atlas.table import ATLAS

    if not os.environ.get("NUMBA_DISABLE_JIT"):
        for name in COMPONENTS:
            solved(name).to_file(folder / f"{name}.pas")
        for name, freq in product(("Gamma", "Linear"), ("7D", "12h")):
            solved(name, freq=freq).to_file(folder / f"{name} {freq}.pas")
        for name in REAL:
            shutil.copy(Path(data, "models", f"{name}.pas"), folder)
        for path in folder.glob("*.pas"):
            path.with_suffix(".json").write_text(json.dumps(figures(path)))
        # Compiled code cannot be traced.
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | {"NUMBA_DISABLE_JIT": "1"})
    # One step runs the lines of a whole solve, and is far quicker without the compiler.
    solve = ps.Model.solve
    ps.Model.solve = lambda model, **keywords: solve(
        model, **keywords | {"max_nfev": 40 if "Lmfit" in str(model.solver) else 1}
    )
    once = partial(run_study, runs=1, progress=False)
    entries = {
        name: lines_run_by(partial(once, entry.record, target=entry.check.get("target", 0.95)))
        for name, entry in ATLAS.items()
    }
    witnesses = {path.stem: lines_run_by(partial(figures, path)) for path in sorted(folder.glob("*.pas"))}
    (folder / "lines").write_text(json.dumps([entries, witnesses]))


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
    logging.getLogger("pastas").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")
    task, folder, *rest = sys.argv[1:]
    if task == "trace":
        trace(Path(folder), *rest)
    else:
        print(next((f"{name}: {how}" for name in rest if (how := moved(Path(folder, f"{name}.pas")))), ""))
