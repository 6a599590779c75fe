"""Set up an environment in this checkout, and run something in it. Needs only Python.

python dev.py suite [PYTEST ARGS]   the reference experiments
python dev.py test [PYTEST ARGS]    the project's own tests
python dev.py lint                  ruff, mypy and the import directions
python dev.py bench [PARTS]         the benchmarks
python dev.py oldest [PYTEST ARGS]  the tests on Pastas 1.13
python dev.py previous [ARGS]       Python with Pastas 1.14
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Pastas 1.x needs this pandas, which has no build for a later Python.
OLD_PANDAS, OLD_PYTHON = "pandas<3", "python3.14"
OLD = [OLD_PANDAS, "numpy<2.5"]  # That pandas trips a deprecation in a later NumPy.
TEST_TOOLS = ["emcee", "hypothesis", "psutil", "pytest-timeout"]
PYTEST = ["python", "-m", "pytest", "-n", "auto"]

# Each task: its environment, what to install there, and its commands. Arguments go to the last command.
# No two share an environment, or one could work only because another ran first.
TASKS = {
    "suite": (".venv-suite", ["-e", "."], [[*PYTEST, "--pyargs", "pytest_coverage_calib.suite"]]),
    "test": (".venv", ["-e", ".[test]"], [[*PYTEST, "--dist=loadgroup"]]),
    "lint": (
        ".venv-lint",
        ["-e", ".[lint]"],
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
    "bench": (".venv-bench", ["-e", ".[bench]"], [["python", "benchmarks/run.py"]]),
    "oldest": (
        ".venv-oldest",
        ["-e", ".", "pastas==1.13.*", *OLD, *TEST_TOOLS],
        [[*PYTEST, "--dist=loadgroup"]],
    ),
    "previous": (".venv-previous", ["-e", ".", "pastas==1.14.*", *OLD], [["python"]]),
}


def main(task: str, arguments: list[str]) -> int:
    name, requirements, commands = TASKS[task]
    programs = ROOT / name / ("Scripts" if os.name == "nt" else "bin")
    if not programs.exists():
        if not (python := shutil.which(OLD_PYTHON) if OLD_PANDAS in requirements else sys.executable):
            sys.exit(f"{task} runs Pastas 1.x, which needs {OLD_PYTHON}. Install that, and put it on PATH.")
        subprocess.check_call([python, "-m", "venv", ROOT / name])
    install = ["python", "-m", "pip", "install", "--quiet", "--no-compile", *requirements]
    # Only what is imported gets compiled, and that must be kept for the next process.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for program, *words in [install, *commands[:-1], commands[-1] + arguments]:
        if status := subprocess.call([programs / program, *words], cwd=ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]) if sys.argv[1:] and sys.argv[1] in TASKS else __doc__)
