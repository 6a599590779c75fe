"""What a commit costs under --calib-resume, and what watching costs. It ends with the two goals for a fresh check.

The plain loops are timed on a part of their 1000 fits, with the rest added at the same pace.
"""

import shutil
import sys
from pathlib import Path

from commands import OURS, average, best_seconds, header, measure, row, scratch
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
    path.write_text(path.read_text().replace(old, new))


def five(folder):
    shutil.copy(SUITE, folder / "test_five.py")
    command = [*OURS, "-n2", "--calib-resume", "test_five.py", "-k", "noise_model"]
    plain = loop(folder, *FIVE)
    show("Five experiments, fresh", measure(folder, *command), plain)
    edit(folder / "test_five.py", "R2", "rsq")
    (folder / "script.py").write_text("print()")
    show("The same after edits to another test and a script", measure(folder, *command), plain)
    edit(folder / "test_five.py", "tol=0.03", "tol=0.04")
    show("The same with `tol` widened", measure(folder, *command), plain)


def models(folder):
    from pastas_models import solved

    from pytest_coverage_calib import White

    for workload in folder.glob("test_*.py"):
        workload.unlink()
    for number in range(MODELS + 1):
        solved("Exponential", White(0.05), seed=number).to_file(folder / f"well{number}.pas")
    (folder / f"well{MODELS}.pas").rename(folder / "spare")
    command = [*OURS, "-n2", "--calib-resume", "--calib-models=*.pas", "--calib-models-tol=0.1"]
    fresh = measure(folder, *command).seconds
    show(f"{MODELS} made-up wells, none changed, against a fresh run", measure(folder, *command), fresh)
    (folder / "spare").replace(folder / "well50.pas")
    show("The same, one changed", measure(folder, *command), fresh)


def fresh(folder):
    plain = loop(folder, "0.9+ar")
    healthy = [measure(folder, *OURS, "-n2", "test_checks.py::test_healthy", f"--calib-seed={s}") for s in range(3)]
    show(f"One healthy check, fresh, {average(healthy).fits:.0f} fits", average(healthy), plain)
    stored = [*OURS, "-n2", "test_checks.py::test_stored"]
    measure(folder, *stored, "--calib-save", "--calib-runs=110")
    show("Against its baseline, fresh", average([measure(folder, *stored) for _ in range(2)]), plain)


def watching():
    from pastas_models import solved

    from pytest_coverage_calib.engine.storage import watch

    solved()
    events, listening = [], []

    sys.addaudithook(lambda *event: events.append(event) if listening else None)
    with watch.Watch():
        listening.append(True)
        solved()
        listening.clear()
        spent = best_seconds(lambda: [watch._audit(*event) for event in events])
    row(
        f"Watching the {len(events)} events of building and fitting a model",
        f"{spent:.6f}",
        "",
        f"{spent / best_seconds(solved):.2%} of it",
    )


def run():
    header("Work", "Seconds", "Against, s", "Times")
    watching()
    for part in (five, fresh, models):
        with scratch() as folder:
            part(folder)
