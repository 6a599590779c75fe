"""Keeps pytest from putting site-packages first on the path when it imports the checks that this package ships.

They would then test the installed Pastas, and not the one on PYTHONPATH.
"""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

OWN_FOLDER = Path(__file__).parents[1]


def _without_changing_the_path(node: pytest.Item | pytest.Collector) -> Generator[None, Any, Any]:
    if not node.path.is_relative_to(OWN_FOLDER):
        return (yield)
    usual, node.config.option.importmode = node.config.option.importmode, "importlib"
    try:
        return (yield)
    finally:
        node.config.option.importmode = usual


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    return (yield from _without_changing_the_path(collector))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Any, Any]:
    """Cover the packages around a check too, which pytest imports at its setup."""
    return (yield from _without_changing_the_path(item))
