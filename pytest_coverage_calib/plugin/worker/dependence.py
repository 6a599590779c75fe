"""What a test depends on by pytest's own doing: its module, conftest.py files, plugins, options and ini settings."""

import inspect
import os
from functools import cache
from pathlib import Path

import pytest

from ...engine.storage.digests import text_digest
from ...engine.storage.entries import Key
from ...engine.storage.inputs import Inputs
from ...engine.storage.places import is_installed
from ...engine.storage.reach import Origin
from ..models import ModelCheck
from ..watching import WATCHING

# These choose tests or shape the output. What `addopts` brings is in the options.
_UNFELT = (
    *("calib_", "addopts", "markers", "testpaths", "norecursedirs", "cache_dir", "python_", "minversion", "log_"),
    *("junit_", "console_", "verbosity_", "truncation_", "doctest_", "rsync", "looponfail", "faulthandler_"),
)


def inputs_of(item: pytest.Function) -> Inputs:
    watching, is_model = item.config.stash[WATCHING], isinstance(item, ModelCheck)
    applying = (path for path in _plugins(item.config) if path.name != "conftest.py" or _is_under(item, path.parent))
    modules = tuple(os.path.realpath(path) for path in (item.path, *applying))
    origin = Origin(watching.scopes_of(item), modules, None if is_model else item.originalname)
    return Inputs(
        watching.watch, origin, item.config.rootpath, item.well.digest if isinstance(item, ModelCheck) else None
    )


def key_of(item: pytest.Item) -> Key:
    given = getattr(getattr(item, "callspec", None), "params", {})
    case = {f"the value of {name}": _digest(value, item.config) for name, value in given.items() if _is_plain(value)}
    return {"options": _felt(item.config), "case": case}


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | set | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | complex | str | bytes)


def _digest(value: object, config: pytest.Config) -> str:
    """Wherever the checkout is."""
    return text_digest(
        repr(value).replace(repr(str(config.rootpath))[1:-1], "").replace(config.rootpath.as_posix(), "")
    )


def _is_under(item: pytest.Item, folder: Path) -> bool:
    """A stored model, or a test from an installed package, is in no folder of the tests."""
    return item.path.is_relative_to(folder) or isinstance(item, ModelCheck) or is_installed(str(item.path))


def _plugins(config: pytest.Config) -> list[Path]:
    files = (
        getattr(plugin, "__file__", None) for plugin in config.pluginmanager.get_plugins() if inspect.ismodule(plugin)
    )
    return sorted(Path(file) for file in files if file and not is_installed(file))


@cache
def _felt(config: pytest.Config) -> dict[str, str]:
    """The project's own options, filters of warnings, and the ini settings."""
    parser, own = config._parser, b"".join(path.read_bytes() for path in _plugins(config))
    values = {"the option -W": config.getoption("pythonwarnings", None)}
    for group in (parser._anonymous, *parser._groups):
        for option in group.options:
            flag = option.names()[-1]
            is_own = group is parser._anonymous or any(f"{quote}{flag}{quote}".encode() in own for quote in "'\"")
            if is_own and flag.startswith("-") and not flag.startswith("--calib-"):
                values[f"the option {flag}"] = config.getoption(option.dest, None)
    values |= {f"the setting {name}": config.getini(name) for name in parser._inidict if not name.startswith(_UNFELT)}
    return {name: _digest(value, config) for name, value in values.items() if value not in (None, [], "")}
