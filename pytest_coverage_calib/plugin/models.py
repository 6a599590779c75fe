"""A check for each stored model, with no test code."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .marker import Keywords, coverage_check
from .naming import MODEL, MODEL_TEST
from .options import Options

if TYPE_CHECKING:
    from ..engine.recording.calib import Calib
    from ..engine.recording.synthetic import Synthetic


class ModelFile(pytest.File):
    keywords_of_check: Keywords

    def collect(self) -> Iterator[pytest.Item]:
        @coverage_check(**self.keywords_of_check)
        def calib_twin(calib: "Calib", synthetic: "Synthetic") -> None:
            from ..fits.pastas_fit import fit_pastas

            data = synthetic.like(self.path)
            calib.record(fit_pastas(data), truth=data.truth)

        item = ModelCheck.from_parent(self, name=MODEL_TEST, callobj=calib_twin)
        item.stash[MODEL] = self.nodeid
        yield item


class ModelCheck(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"twin of {self.path.name}"


class Models:
    def __init__(self, options: Options) -> None:
        self._paths = options.models
        # Pastas and SciPy raise these when a solve strays into parameters that cannot be simulated.
        self._keywords: Keywords = {"baseline": options.models_baseline, "tolerate": (ValueError, ArithmeticError)}
        if options.models_tol:
            self._keywords["tol"] = options.models_tol

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        for path in self._paths:
            file = ModelFile.from_parent(
                session, path=Path(os.path.normpath(session.config.rootpath / path)), nodeid=path
            )
            file.keywords_of_check = self._keywords
            items.extend(session.genitems(file))
