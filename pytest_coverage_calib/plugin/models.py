"""A check for each stored model, with no test code."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..studies.well_choice import keywords_for_wells
from ..wells.sources import models_at
from .marker import coverage_check
from .naming import MODEL, MODEL_TEST, ModelPlace
from .options import OPTIONS, Options

if TYPE_CHECKING:
    from ..engine.recording.calib import Calib
    from ..engine.recording.synthetic import Synthetic
    from ..studies.well import Well
    from ..wells.sources import StoredModel


_SOLVES = pytest.StashKey[list[Any]]()


def _solves(config: pytest.Config) -> list[Any]:
    """Ask the hooks once, since they may read weights from files."""
    if _SOLVES not in config.stash:
        config.stash[_SOLVES] = config.hook.pytest_calib_solve()
    return config.stash[_SOLVES]


class ModelCheck(pytest.Function):
    model: StoredModel
    _well: Well | None = None

    @property
    def well(self) -> Well:
        self._well = self._well or self.new_well()
        return self._well

    def new_well(self) -> Well:
        from ..studies.well import Well
        from ..wells.period import check_period

        options = self.config.stash[OPTIONS]
        solve = next((one[self.model.name] for one in _solves(self.config) if self.model.name in one), None)
        quantities, period = dict.fromkeys(options.models_quantities), check_period(options.period)
        return Well(self.model, quantities, options.models_timeout, options.models_correct, solve, period=period)

    def teardown(self) -> None:
        self._well = None  # Or every model of the network would stay in memory.

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"twin of {self.model.member or self.path.name}"


class ModelFile(pytest.File):
    """A .pas file, or a store."""

    members: list[str | None]
    keywords_of_check: dict[str, Any]

    def collect(self) -> Iterator[pytest.Item]:
        models = {model.member: model for model in models_at(self.path)}
        return (self._check_of(models[member]) for member in self.members)

    def _check_of(self, model: StoredModel) -> ModelCheck:
        @coverage_check(**self.keywords_of_check)
        def calib_twin(calib: Calib, synthetic: Synthetic) -> None:
            item.well(calib, synthetic)

        name = MODEL_TEST if model.member is None else f"{MODEL_TEST}[{model.member}]"
        item: ModelCheck = ModelCheck.from_parent(self, name=name, callobj=calib_twin)
        item.model, item.stash[MODEL] = model, ModelPlace(self.nodeid, model.member)
        item.originalname = MODEL_TEST  # Given at once, it would also be the whole id from pytest 9.2 on.
        return item


class Models:
    def __init__(self, options: Options) -> None:
        self._members = options.models
        given = {"baseline": options.models_baseline, "tol": options.models_tol, "params": options.models_params}
        self._keywords = keywords_for_wells(
            {name: one for name, one in given.items() if one}, options.models_quantities
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        checks = []
        for path, members in self._members.items():
            absolute = Path(os.path.normpath(session.config.rootpath / path))
            file = ModelFile.from_parent(session, path=absolute, nodeid=path)
            file.members, file.keywords_of_check = members, self._keywords
            checks += [item for item in session.genitems(file) if isinstance(item, ModelCheck)]
        # Those that cannot be read come first, so that they are named at once.
        items += sorted(checks, key=lambda check: bool(check.model.parameter_names()))
