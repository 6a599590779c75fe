import json
import os
import shutil
import textwrap
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import matplotlib
import pytest
from hypothesis import settings

import pytest_coverage_calib
from pytest_coverage_calib.engine.replicate import Replicate

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
matplotlib.use("agg")

# Pytester forgets the modules that a run in this process imports, and compiled ones cannot be loaded twice.
for module in walk_packages(pytest_coverage_calib.__path__, "pytest_coverage_calib."):
    import_module(module.name)
for name in ("pastas", "filelock", "matplotlib.backends.backend_svg", "estimators"):
    import_module(name)

ROOT = Path(__file__).parents[1]
OTHER_PLUGINS = ("randomly", "rerunfailures", "hypothesispytest", "pytest_cov", "timeout")
PRELUDE = """
import os, signal, time, warnings
import numpy as np
import pytest
from estimators import logged, normal
from roles import helping
from pytest_coverage_calib import AR1, Bias, Estimate, White, coverage_check, fit_pastas, fit_polynomial
"""


class Project:
    """A user's folder."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path

    def write(self, source, name="test_it.py"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        # Bytecode is known by its size and whole seconds, which a quick edit may leave the same.
        shutil.rmtree(self.path / "__pycache__", ignore_errors=True)
        (self.path / name).write_text(PRELUDE + textwrap.dedent(source), encoding="utf-8")
        return self

    def run(self, *args, fresh=False):
        """The run, with its JSON report and with its output on one line."""
        report = self.path / "report.json"
        report.unlink(missing_ok=True)
        args = (f"--calib-json={report}", *args)
        fresh = fresh or any(arg.startswith(("-n", "--tx")) for arg in args)
        result = self.pytester.runpytest_subprocess(*args, timeout=240) if fresh else self.pytester.runpytest(*args)
        result.text = " ".join(" ".join(result.outlines + result.errlines).split())
        result.report = json.loads(report.read_text() or "{}") if report.exists() else {}
        result.checks = result.report.get("checks", [])
        return result

    def calls(self):
        """(process, index) for each call of `logged` since the last time."""
        log = self.path / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [tuple(map(int, line.split())) for line in lines]


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in OTHER_PLUGINS))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "fixtures"))
    monkeypatch.setenv("CALLS", str(pytester.path / "calls"))
    monkeypatch.setenv("COLUMNS", "80")
    # Pytester moves the home folder, where Matplotlib would build its font list anew.
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())
    return Project(pytester)


@pytest.fixture
def draws():
    """`synthetic` inside a replicate."""
    replicate = Replicate()
    replicate.begin(0, 0)
    return pytest_coverage_calib.Synthetic(replicate)


@pytest.fixture(scope="session")
def reference_data():
    if not os.environ.get("CALIB_REFERENCE_DATA"):
        pytest.skip("CALIB_REFERENCE_DATA does not name the folder of other people's data; see docs/development.md")
    return Path(os.environ["CALIB_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def published():
    return json.loads((ROOT / "data" / "published.json").read_text())
