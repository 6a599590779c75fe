"""Watches collection: are there checks, and are there baselines that none of them uses?"""

from pathlib import Path
from typing import Any

import pytest

from ..engine.storage.files import relative
from ..limits import BASELINES, MODEL_BASELINES
from .controller.session import Controller
from .marker import keywords_of, marker_of
from .naming import MODEL, MODEL_TEST, as_seen_by_user, baseline_paths, identity
from .options import OPTIONS


class Survey:
    def __init__(self, config: pytest.Config, controller: Controller | None) -> None:
        self._config, self._controller = config, controller
        self._baselines: set[Path] = set()
        self._collected: set[str] = set()
        self._partial = False

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Keep pytest from taking a baseline for a doctest. It comes here only if it collects the folder above."""
        if collection_path.parent.parent.name == BASELINES and collection_path.suffix == ".txt":
            self._baselines.add(collection_path)
            return True
        return None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._partial |= report.failed
        if report.passed:
            self._collected.add(report.nodeid)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._partial |= bool(items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        checks = {identity(item): item for item in session.items if marker_of(item)}
        unused = self._unused(list(checks.values()))
        if not checks and not unused:
            return
        from ..engine.sharing.messages import Announce, Link, Software
        from ..engine.versions import main_versions, other_folders
        from .link import ChannelLink
        from .worker.hooks import Worker

        config: Any = self._config
        link: Link = (
            self._controller.dispatcher if self._controller else ChannelLink(config.workerinput["calib_channel"])
        )
        models = tuple(name for name, item in checks.items() if MODEL in item.stash)
        titles = {name: item.nodeid for name, item in checks.items()}
        link.ask(Announce(titles, unused, models, Software(main_versions(), other_folders())))
        if checks:
            from .termination import interrupt_on_termination

            interrupt_on_termination(config)
            config.pluginmanager.register(Worker(config, link, checks), "coverage_calib_worker")

    def _unused(self, checks: list[pytest.Item]) -> list[str]:
        config = self._config
        if (
            self._partial
            or not self._baselines
            or config.getoption("lf", False)
            or config.stash[OPTIONS].against == "target"
        ):
            return []
        with_baselines = (item for item in checks if keywords_of(item).get("baseline"))
        used = {path for item in with_baselines for path in baseline_paths(item)}
        found = (relative(path, config.rootpath) for path in self._baselines if self._was_looked_for(path))
        return sorted(as_seen_by_user(config, path) for path in found if path not in used)

    def _was_looked_for(self, baseline: Path) -> bool:
        """Tell whether its test could have run: not if that was ignored, or the command line chose other models."""
        config = self._config
        if baseline.parent.name == MODEL_BASELINES:
            is_chosen = config.option.calib_models or any(
                MODEL_TEST in str(word) for word in config.invocation_params.args
            )
            return config.stash[OPTIONS].models_baseline and (not is_chosen or self._has_lost_its_model(baseline))
        if "." in baseline.parent.name:  # It is an installed module's, which runs only when it is named.
            return False
        module = baseline.parents[2] / f"{baseline.parent.name}.py"
        return not module.exists() or relative(module, config.rootpath) in self._collected

    def _has_lost_its_model(self, baseline: Path) -> bool:
        from ..engine.storage.baseline_file import check_of

        return not (self._config.rootpath / check_of(baseline).partition("::")[0]).exists()
