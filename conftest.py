"""Loads the tests' harness only if tests/ is collected.

Pytest would import a tests/conftest.py on every run from this folder, also for the reference experiments, whose
environment has none of the test packages.
"""

from pathlib import Path

TESTS = Path(__file__).parent / "tests"


def pytest_collectstart(collector):
    if collector.path.is_relative_to(TESTS):
        collector.config.pluginmanager.import_plugin("harness")
