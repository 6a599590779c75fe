"""Which stored models the command line or the ini file asks for."""

import os
from pathlib import Path

import pytest

from ...engine.storage.files import relative
from ...studies.well_choice import require_patterns_match
from ...values import CalibError
from ...wells.sources import StoredModel, models_in
from ..options import ini_value


def find_models(config: pytest.Config, selected: list[str], params: list[str]) -> dict[str, list[str | None]]:
    """Find each file or store, from the root folder, with its members."""
    here = config.invocation_params.dir
    patterns = [(pattern, here) for pattern in (*selected, *(config.option.calib_models or ()))]
    # Someone who names only files or tests wants only those; a folder or nothing takes in the project's models.
    is_whole = config.args_source != pytest.Config.ArgsSource.ARGS
    if not config.option.calib_models and (is_whole or any(os.path.isdir(here / word) for word in config.args)):  # noqa: PTH112  A test id may be too long.
        given = ini_value(config, "calib_models")
        patterns += [(pattern, config.rootpath) for pattern in ([given] if isinstance(given, str) else given)]
    if not patterns:
        return {}
    models = [model for pattern, start in patterns for model in _matching(pattern, start)]
    try:
        if params:
            require_patterns_match({"params": params}, models, ())
    except CalibError as error:
        raise pytest.UsageError(f"--calib-models-params: {error}") from None
    found: dict[str, dict[str | None, None]] = {}
    for model in models:
        assert model.path
        found.setdefault(relative(model.path, config.rootpath), {})[model.member] = None
    return {path: list(found[path]) for path in sorted(found)}


def _matching(given: str, start: Path) -> list[StoredModel]:
    pattern = given[1:-1] if given[:1] == given[-1:] == "'" else given  # To cmd.exe a single quote is a letter.
    try:
        models = models_in(os.path.join(start, os.path.expanduser(pattern)))  # noqa: PTH111, PTH118  NAME stays as it is.
        # A link that leads nowhere is kept, so that it fails as a model and is not passed over.
        if not all(model.path and os.path.lexists(model.path) for model in models):
            raise CalibError(f"It matches no file from {start}.")
    except CalibError as error:
        raise pytest.UsageError(
            f'--calib-models {given!r}: {error} It takes a store, or a glob such as "models/*.pas" in double quotes.'
        ) from None
    return models
