"""Which stored models the command line or the ini file asks for."""

import glob
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from ...text import listed
from ...values import CalibError
from ...wells.sources import StoredModel, models_at
from ..options import ini_value, relative


def find_models(config: pytest.Config, selected: list[str], params: list[str]) -> dict[str, list[str | None]]:
    """Each file or store from the root folder, with its members."""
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
    _require_params_match(params, models)
    found: dict[str, dict[str | None, None]] = {}
    for model in models:
        assert model.path
        found.setdefault(relative(model.path, config.rootpath), {})[model.member] = None
    return {path: list(found[path]) for path in sorted(found)}


def _matching(given: str, start: Path) -> Iterator[StoredModel]:
    # To cmd.exe a single quote is a letter.
    pattern, _, member = (given[1:-1] if given[:1] == given[-1:] == "'" else given).partition("::")
    literal = start / Path(pattern).expanduser()
    matches = glob.glob(str(Path(pattern).expanduser()), root_dir=start, recursive=True)  # noqa: PTH207
    try:
        # A link that leads nowhere is kept, so that it fails as a model and is not passed over.
        if os.path.lexists(literal):
            names = [model.member for model in models_at(literal)] if member else []
            if member and member not in names:
                raise CalibError(f"It has no model {member!r}. It has {listed([str(name) for name in names], 20)}.")
            yield from models_at(literal, member or None)
        elif files := [start / match for match in sorted(matches) if not (start / match).is_dir()]:
            yield from (model for file in files for model in models_at(file))
        else:
            raise CalibError(
                f'It matches no file from {start}. Give a store, or a glob such as "models/*.pas" in double quotes.'
            )
    except CalibError as error:
        raise pytest.UsageError(f"--calib-models {given!r}: {error}") from None


def _require_params_match(params: list[str], models: list[StoredModel]) -> None:
    """A pattern may miss some models, but not all."""
    names = sorted({name for model in models for name in model.parameter_names()}) if params else []
    for pattern in params if names else ():
        if not any(name == pattern or fnmatchcase(name, pattern) for name in names):
            raise pytest.UsageError(
                f"--calib-models-params {pattern!r} matches nothing. The names are {', '.join(names[:40])}."
            )
