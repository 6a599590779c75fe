"""What a commit costs under --calib-resume and --calib-quick. It ends with the two goals for a fresh check.

python benchmarks/reuse.py [five] [fresh] [models]

The plain loops are timed on a part of their 1000 fits, with the rest added at the same pace.
"""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from commands import OURS, average, header, measure, row, scratch
from rivals import FIVE

PART = 100
MODELS = 100
SUITE = Path(__file__).parents[1] / "pytest_coverage_calib" / "suite" / "test_pastas.py"


def loop(folder, *experiments):
    start, part = (
        measure(folder, "by_hand.py", "loop", "0", *experiments, RUNS=runs).seconds for runs in (1, PART + 1)
    )
    return start + (part - start) * 999 / PART


def show(work, cost, against):
    row(work, f"{cost.seconds:.1f}", f"{against:.0f}", f"{against / cost.seconds:.1f}")


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def five(folder):
    shutil.copy(SUITE, folder / "test_five.py")
    # In the working folder, this copy is the one that is imported.
    own = shutil.copytree(Path(find_spec("pastas").origin).parent, folder / "pastas")
    command = [*OURS, "-n2", "--calib-resume", "test_five.py", "-k", "noise_model"]
    plain = loop(folder, *FIVE)
    show("Five experiments, fresh", measure(folder, *command), plain)
    edit(own / "model.py", "import numpy as np", "import numpy as np  # A new comment")
    show("Resumed after an edit to Pastas that changes no figure", measure(folder, *command), plain)
    show("The same, quick", measure(folder, *command, "--calib-quick"), plain)


def models(folder):
    from pastas_models import solved

    from pytest_coverage_calib import White

    for workload in folder.glob("test_*.py"):
        workload.unlink()
    for number in range(MODELS + 1):
        component = ("Exponential", "Gamma", "Linear", "Hantush")[number % 4]
        solved(component, White(0.02 + number / 5000), seed=number).to_file(folder / f"well{number}.pas")
    (folder / f"well{MODELS}.pas").rename(folder / "spare")
    command = [*OURS, "-n2", "--calib-resume", "--calib-models=*.pas", "--calib-models-tol=0.1"]
    fresh = measure(folder, *command).seconds
    show(f"{MODELS} made-up wells, none changed, against a fresh run", measure(folder, *command), fresh)
    (folder / "spare").replace(folder / "well50.pas")
    show("The same, one changed", measure(folder, *command), fresh)


def fresh(folder):
    plain = loop(folder, "0.9+ar")
    healthy = [measure(folder, *OURS, "-n2", "test_checks.py::test_healthy", f"--calib-seed={s}") for s in range(5)]
    show(f"One healthy check, fresh, {average(healthy).fits:.0f} fits", average(healthy), plain)
    stored = [*OURS, "-n2", "test_checks.py::test_stored"]
    measure(folder, *stored, "--calib-save", "--calib-runs=110")
    show("Against its baseline, fresh", average([measure(folder, *stored) for _ in range(2)]), plain)


def run(*parts):
    header("Work", "Seconds", "Against, s", "Times")
    for part in parts or ("five", "fresh", "models"):
        with scratch() as folder:
            globals()[part](folder)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
    run(*sys.argv[1:])
