"""What a network of wells costs: time and memory against the number of models, and the share that is Pastas' own."""

import shutil
import sys
from pathlib import Path

from commands import header, measure, row, scratch

# Every model gets the same runs, so that the work is proportional to their number.
SCRIPT = """
import sys, time
import loky
from pytest_coverage_calib import check_models


def time_the_solves():
    import os, pastas

    solve, log = pastas.Model.solve, open(f"solves-{os.getpid()}", "a", buffering=1)

    def timed(*args, **keywords):
        began = time.perf_counter()
        solve(*args, **keywords)
        print(time.perf_counter() - began, file=log)

    pastas.Model.solve = timed


with loky.ProcessPoolExecutor(2, initializer=time_the_solves) as executor:
    network = check_models("models/*.pas", runs=eval(sys.argv[1]), executor=executor)
assert "error" not in set(network.models.verdict)
"""


def cost(models, runs):
    """Seconds, MB, and the share of two cores' time that went to `Model.solve`."""
    with scratch() as folder:
        (folder / "models").mkdir()
        for number, model in enumerate(models):
            shutil.copy(model, folder / "models" / f"well{number}.pas")
        (folder / "script.py").write_text(SCRIPT)
        found = measure(folder, "script.py", repr(runs), report_json=False)
        solving = sum(float(line) for log in folder.glob("solves-*") for line in log.read_text().split())
        return found.seconds, found.megabytes, solving / 2 / found.seconds


def run(wells=None):
    """`wells` are .pas files to take the share from; by default the made-up well."""
    from pastas_models import solved

    from pytest_coverage_calib import AR1

    header("Work", "Seconds", "MB", "In Pastas' solves")
    with scratch() as folder:
        solved(noise=AR1(0.05, alpha=10)).to_file(made_up := folder / "well.pas")
        for title, models, runs in [
            *((f"{count} made-up wells, 20 runs each", [made_up] * count, 20) for count in (20, 200)),
            (f"{len(wells or [made_up] * 10)} wells to their verdicts", wells or [made_up] * 10, None),
        ]:
            seconds, megabytes, share = cost(models, runs)
            row(title, f"{seconds:.0f}", f"{megabytes:.0f}", f"{share:.0%}")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
    run(sorted(Path(sys.argv[1], "network").glob("*.pas")))
