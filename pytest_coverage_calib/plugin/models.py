"""A check for each stored model, with no test code."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..limits import patterns_of
from ..values import STRAYED_SOLVE
from ..wells.sources import models_at
from .marker import Keywords, coverage_check
from .naming import MODEL, MODEL_TEST, ModelPlace
from .options import OPTIONS, Options

if TYPE_CHECKING:
    from ..engine.recording.calib import Calib
    from ..engine.recording.synthetic import Synthetic
    from ..studies.well import Well
    from ..wells.sources import StoredModel


class ModelCheck(pytest.Function):
    model: "StoredModel"
    _well: "Well | None" = None

    @property
    def well(self) -> "Well":
        from ..studies.well import Well

        if self._well is None:
            options = self.config.stash[OPTIONS]
            quantities = dict.fromkeys(options.models_quantities)
            self._well = Well(self.model, quantities, options.models_timeout, options.models_correct)
        return self._well

    def teardown(self) -> None:
        self._well = None  # Or every model of the network would stay in memory.

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"twin of {self.model.member or self.path.name}"


class ModelFile(pytest.File):
    """A .pas file, or a store."""

    members: list[str | None]
    keywords_of_check: Keywords

    def collect(self) -> Iterator[pytest.Item]:
        models = {model.member: model for model in models_at(self.path)}
        return (self._check_of(models[member]) for member in self.members)

    def _check_of(self, model: "StoredModel") -> ModelCheck:
        @coverage_check(**self.keywords_of_check)
        def calib_twin(calib: "Calib", synthetic: "Synthetic") -> None:
            item.well(calib, synthetic)

        name = MODEL_TEST if model.member is None else f"{MODEL_TEST}[{model.member}]"
        item: ModelCheck = ModelCheck.from_parent(self, name=name, callobj=calib_twin)
        item.model, item.stash[MODEL] = model, ModelPlace(self.nodeid, model.member)
        item.originalname = MODEL_TEST  # Given at once, it would also be the whole id from pytest 9.2 on.
        return item


class Models:
    def __init__(self, options: Options) -> None:
        self._members = options.models
        self._keywords: Keywords = {"baseline": options.models_baseline, "tolerate": STRAYED_SOLVE}
        if options.models_tol:
            self._keywords["tol"] = options.models_tol
        if options.models_params:
            self._keywords["params"] = [*options.models_params, *patterns_of(options.models_quantities)]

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
