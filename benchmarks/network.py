"""What a network of wells costs: time and memory against the number of models, and the share that is Pastas' own.

python benchmarks/network.py [SOURCE [OUTPUT]]   takes the share from these models, and writes OUTPUT.csv and .html
"""

import shutil
import sys
from pathlib import Path

from commands import header, measure, row, scratch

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
    network = check_models(sys.argv[1], runs=eval(sys.argv[2]), executor=executor)
assert "error" not in set(network.models.verdict)
if sys.argv[3:]:
    network.to_csv(sys.argv[3] + ".csv")
    network.to_html(sys.argv[3] + ".html")
"""


def show(title, source, runs, *output):
    with scratch() as folder:
        (folder / "script.py").write_text(SCRIPT)
        cost = measure(folder, "script.py", str(source), repr(runs), *map(str, output), report_json=False)
        solving = sum(float(line) for log in folder.glob("solves-*") for line in log.read_text().split())
    row(title, f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}", f"{solving / 2 / cost.seconds:.0%}")


def run(*source_and_output):
    from pastas_models import solved

    from pytest_coverage_calib import AR1

    header("Work", "Seconds", "MB", "In Pastas' solves")
    with scratch() as folder:
        solved(noise=AR1(0.05, alpha=10)).to_file(folder / "well.pas")
        for count in (20, 200):
            (models := folder / str(count)).mkdir()
            for number in range(count):
                shutil.copy(folder / "well.pas", models / f"well{number}.pas")
            # The same runs for each, so that the work is proportional to their number.
            show(f"{count} made-up wells, 20 runs each", models, 20)
        source, *output = source_and_output or [folder / "20"]
        show(f"The wells in {source.name}, to their verdicts", source, None, *output)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
    run(*(Path(argument).absolute() for argument in sys.argv[1:]))
