"""Tells the watch whose reads it is seeing: those of collection, of a fixture or of a test."""

import sys
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from ..engine.storage.watch import Watch

_began_before = False


class Watching:
    """Made before any conftest.py is imported, unless `late`. In a run without checks it ends with collection."""

    def __init__(self, config: pytest.Config, *, late: bool = False) -> None:
        global _began_before
        is_late = late or _began_before or "ipykernel" in sys.modules
        blind_to = "modules were imported before the plugin began to watch" if is_late else None
        _began_before = True
        self._config, self._exit = config, ExitStack()
        self.watch = self._exit.enter_context(Watch(blind_to))
        self._test = object()
        self._fixtures: dict[pytest.FixtureDef[Any], object] = {}
        config.add_cleanup(self._exit.close)
        config.stash[WATCHING] = self

    def go_on(self, *, has_checks: bool) -> None:
        if has_checks:
            self._config.pluginmanager.register(self, "coverage_calib_watching")
        else:
            self._exit.close()

    def scopes_of(self, item: pytest.Function) -> list[object]:
        """Of the test that is running. A fixture may have been set up for an earlier one."""
        return [self._test, *(scope for made, scope in self._fixtures.items() if made.argname in item.fixturenames)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with self.watch.reading(object()):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        self._test = object()
        with self.watch.reading(self._test):
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with self.watch.reading(self._test):
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        scope = self._fixtures[fixturedef] = self._test if fixturedef.scope == "function" else object()
        with self.watch.reading(scope):
            return (yield)


WATCHING = pytest.StashKey[Watching]()
