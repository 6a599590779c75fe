"""Time each call that users make, on a small and a large input, beside one of Pastas' own fits of the same model.

python benchmarks/interfaces.py DATA

The last columns are a whole command in a new process, start-up included, and that command again with its results kept.
"""

import logging
import sys
import time
import warnings
from pathlib import Path

from commands import OURS, header, measure, row, scratch
from threadpoolctl import threadpool_limits

from pytest_coverage_calib import check_held_out, corrected_band, corrected_intervals
from pytest_coverage_calib.wells.preparation import original_of

MODELS = {
    "Rain, 12 years": "network/B49F0325_1.pas",
    "Non-linear recharge": "models/nonlinear.pas",
    "A river": "models/river.pas",
    "A pump": "models/well.pas",
    "A pump, poorly determined": "network/B49F0240_3_pumped.pas",
    "Two well fields, 55 years": "models/wellfield.pas",
}
REPORT = "import sys; from pytest_coverage_calib import report_models as r; r(sys.argv[1], sys.argv[2:], resume=True)"


def seconds(call, *arguments, **keywords):
    began = time.perf_counter()
    call(*arguments, **keywords)
    return time.perf_counter() - began


def main(data):
    header(
        "Model",
        "A fit",
        "corrected_intervals",
        "In fits",
        "corrected_band",
        "check_held_out",
        "report_models",
        "Resumed",
    )
    for title, name in MODELS.items():
        original = original_of(path := data / name, None)
        fit = min(
            seconds(original.with_heads(original.observed).solve, report=False, **original.settings) for _ in "12"
        )
        intervals, band, held_out = (
            seconds(call, path) for call in (corrected_intervals, corrected_band, check_held_out)
        )
        with scratch() as folder:
            command = "-c", REPORT, str(path), "GHG", "GLG", "recharge", "drawdown"
            reports = [f"{measure(folder, *command).seconds:.1f}" for _ in range(2)]
        row(
            title,
            f"{fit:.2f}",
            f"{intervals:.1f}",
            f"{intervals / fit:.0f}",
            f"{band:.1f}",
            f"{held_out:.1f}",
            *reports,
        )
    header("Command", "Seconds")
    with scratch() as folder:
        stored = [*OURS, "-n2", "test_checks.py::test_stored"]
        commands = {
            "Saving 150 fits": [*stored, "--calib-save", "--calib-runs=150"],
            "Saving again, which keeps the file": [*stored, "--calib-save"],
            "A quick step of a bisection": [*stored, "--calib-quick", "--calib-bisect"],
            "compare": ["-m", "pytest_coverage_calib", "compare", ".", "."],
        }
        for title, command in commands.items():
            row(title, f"{measure(folder, *command).seconds:.1f}")


if __name__ == "__main__":
    logging.getLogger("pastas").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(Path(sys.argv[1]).absolute())
