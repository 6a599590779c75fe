"""Time a whole command, start-up included, in a scratch copy of the workloads."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import psutil

PYTEST = ["-m", "pytest", "-q", "-p", "xdist.plugin"]
OURS = [*PYTEST, "-p", "pytest_coverage_calib.plugin"]
# Only the plugin being timed is loaded, and nobody's linear algebra competes with its own workers.
FAIR = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    fits: float
    green: float
    judged: float
    """The fits that the verdicts rest on; the others ran past the stopping point or checked a helper."""
    check_seconds: float


def average(costs):
    return Cost(*map(mean, zip(*costs, strict=True)))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copytree(Path(__file__).with_name("workloads"), Path(folder, "work")))


def measure(folder, *args, report_json=True, **variables):
    fits, report, output = folder / "fits", folder / "report.json", folder / "output"
    fits.write_bytes(b"")
    report.unlink(missing_ok=True)
    environment = os.environ | FAIR | {"FITS": str(fits)} | {name: str(value) for name, value in variables.items()}
    if OURS[-1] in args and report_json:
        args += (f"--calib-json={report}",)
    with output.open("w") as log, ThreadPoolExecutor(1) as watcher:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *args], cwd=folder, env=environment, stdout=log, stderr=log)
        peak = watcher.submit(_peak_megabytes, process)
        status = process.wait()
        seconds = time.perf_counter() - began
    if status not in (0, 1) or "ERROR" in output.read_text():
        raise RuntimeError(f"{args} went wrong:\n{output.read_text()[-3000:]}")
    found = json.loads(report.read_text()) if report.exists() else {"checks": [], "execution": []}
    judged, inside = sum(check["runs"] for check in found["checks"]), sum(e["seconds"] for e in found["execution"])
    return Cost(seconds, peak.result(), fits.stat().st_size, status == 0, judged, inside)


def _peak_megabytes(process):
    """Resident memory, summed over the process and its workers."""
    peak = 0
    while process.returncode is None:
        with suppress(psutil.Error):
            root = psutil.Process(process.pid)
            peak = max(peak, sum(member.memory_info().rss for member in [root, *root.children(recursive=True)]))
        time.sleep(0.1)
    return peak / 1e6


def best_seconds(call, repeats=5, number=1):
    return min(timeit.repeat(call, repeat=repeats, number=number)) / number


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
