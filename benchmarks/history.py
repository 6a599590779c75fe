"""Print the figures on `history` in docs/validation.md and docs/performance.md.

python benchmarks/history.py [steady] [dating] [year] [bisect]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
from nights import FIRST_NIGHT, KINDS, checked, write_night

from pytest_coverage_calib import history
from pytest_coverage_calib.engine.result import RunResult
from pytest_coverage_calib.nights.findings import Findings
from pytest_coverage_calib.nights.reading import Report
from pytest_coverage_calib.reports.data import to_json

CHECKS, NIGHTS, HISTORIES, STOCK = 40, 30, 500, 600


def _stock(kind, runs, count=STOCK, **change):
    """Judge many nights of one kind of check. A history draws from these without putting back."""
    results = [checked(kind.__name__ + repr(change), seed, kind, names=4, runs=runs, **change) for seed in range(count)]
    return msgspec.json.decode(to_json(RunResult(results)), type=Report).checks


def _findings(columns):
    named = [[msgspec.structs.replace(one, id=str(k)) for one in column] for k, column in enumerate(columns)]
    return [Report(1, list(night), path=str(place)) for place, night in enumerate(zip(*named, strict=True))]


def _steady_columns(rng, stocks, checks):
    orders = [iter(rng.permutation(len(stock))) for stock in stocks]
    return [[stocks[k % 4][next(orders[k % 4])] for _ in range(NIGHTS)] for k in range(checks)]


def _steady(runs):
    rng, stocks = np.random.default_rng(0), [_stock(kind, runs) for kind in KINDS]
    for checks in (4, CHECKS):
        at_end = ever = 0
        for number in range(HISTORIES):
            reports = _findings(_steady_columns(rng, stocks, checks))
            at_end += bool(Findings(reports, {}).shifts)
            if number < HISTORIES // 5 and checks == 4:
                ever += any(Findings(reports[:stop], {}).shifts for stop in range(2, NIGHTS + 1))
        nightly = f"; {ever} of {HISTORIES // 5} if read every night" if checks == 4 else ""
        print(f"runs={runs}, {checks} checks: a false change in {at_end} of {HISTORIES} histories{nightly}", flush=True)


def steady():
    with ProcessPoolExecutor() as pool:
        list(pool.map(_steady, (None, 3000)))


def _dating(change):
    rng, stocks = np.random.default_rng(0), [_stock(kind, 3000, 300) for kind in KINDS]
    for place, kind in enumerate(KINDS):
        after, found, right, inside, others = _stock(kind, 3000, 60, **change), 0, 0, 0, 0
        for _ in range(100):
            columns, night = _steady_columns(rng, stocks, CHECKS), int(rng.integers(1, NIGHTS))
            fresh = (msgspec.structs.replace(after[k], seed=-k - 1) for k in rng.permutation(len(after)))
            columns[place][night:] = [next(fresh) for _ in range(night, NIGHTS)]
            shifts = Findings(_findings(columns), {}).shifts
            own = [shift for track, shift in shifts if track.name == str(place)]
            found += bool(own)
            right += [shift.first for shift in own] == [night]
            inside += any(shift.surely_before < night <= shift.surely_after for shift in own)
            others += len(shifts) > len(own)
        print(f"{change} {kind.__name__}: of 100, {found} found, {right} dated, {inside} in range, {others} others")


def dating():
    with ProcessPoolExecutor() as pool:
        list(pool.map(_dating, ({"width": 0.9}, {"spread": 1 / 0.9})))


def year():
    with tempfile.TemporaryDirectory() as folder:
        results = [checked("stock", seed, names=5, runs=3000) for seed in range(365)]
        report = json.loads(write_night(Path(folder), 0, results).read_text())
        stock = [json.dumps(check, indent=1) for check in report["checks"]]
        for night in range(365):
            checks = (stock[(night + k) % 365].replace('"stock"', f'"check {k}"') for k in range(200))
            time_ = (FIRST_NIGHT + timedelta(days=night)).isoformat()
            text = f'{{"format": 1, "time": "{time_}", "checks": [{",".join(checks)}]}}'
            Path(folder, f"night{night}.json").write_text(text)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        began = time.perf_counter()
        for path in Path(folder).iterdir():
            json.loads(path.read_bytes())
        plain, began = time.perf_counter() - began, time.perf_counter()
        changes = len(history(folder).changes)
        read, began = time.perf_counter() - began, time.perf_counter()
        page = Path(folder, "page.html")
        command = [sys.executable, "-m", "pytest_coverage_calib", "history", folder, f"--html={page}"]
        subprocess.run(command, check=True, capture_output=True)
        print(f"{size / 1e6:.0f} MB: json.loads {plain:.1f} s; history {read:.1f} s, with {changes} changes")
        print(f"The command with a page of {page.stat().st_size / 1e6:.1f} MB: {time.perf_counter() - began:.1f} s")


def bisect():
    """Plant a fault among 12 commits to a copy of Pastas, of which the first to be tried does not import."""
    with tempfile.TemporaryDirectory() as folder:
        checkout, gate = Path(folder, "pastas"), Path(folder, "gate")
        shutil.copytree(Path(find_spec("pastas").origin).parent, checkout / "pastas")
        gate.mkdir()

        def run(*words):
            return subprocess.run(words, cwd=checkout, capture_output=True, text=True, env=os.environ).stdout

        def commit(message, file="__init__.py", old="", new=""):
            path = checkout / "pastas" / file
            assert old in path.read_text()
            path.write_text((path.read_text().replace(old, new) if old else path.read_text() + new) + "\n")
            run("git", "add", "*.py")
            run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", message)

        run("git", "init")
        commit("good")
        atlas = [sys.executable, "-m", "pytest", "-n2", "--rootdir=../gate", "--pyargs", "pytest_coverage_calib.atlas"]
        atlas += ["-k", "Gamma"]
        print(run(*atlas, "--calib-save").splitlines()[-1])
        edits = {
            5: ("does not import", "__init__.py", "", "import nothing_of_that_name"),
            7: ("imports again", "__init__.py", "import nothing_of_that_name", ""),
            9: ("the planted fault", "model.py", "np.sqrt(np.diag(", "0.9 * np.sqrt(np.diag("),
        }
        solver = next(
            p for p in (checkout / "pastas").rglob("*.py") if "np.sqrt(np.diag(" in p.read_text() and "solve" in str(p)
        )
        edits[9] = (edits[9][0], solver.relative_to(checkout / "pastas"), *edits[9][2:])
        for number in range(1, 13):
            commit(*edits.get(number, (f"harmless {number}",)))
        run("git", "bisect", "start", "HEAD", "HEAD~12")
        began, said = time.perf_counter(), run("git", "bisect", "run", *atlas, "--calib-quick", "--calib-bisect")
        print(*(line for line in said.splitlines() if line.startswith("--calib-bisect")), sep="\n")
        print("Found:", run("git", "log", "-1", "--format=%s", "bisect/bad"), f"{time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("steady", "dating", "year", "bisect"):
        globals()[part]()
