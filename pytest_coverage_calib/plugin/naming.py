"""Names for a check that do not move with the root folder, and commands that select it."""

import re
import site
import sys
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pytest

from ..engine.storage.files import relative
from ..limits import BASELINES
from .options import OPTIONS
from .shell import shell_join
from .shipped import OWN_FOLDER

MODEL_TEST = "calib_twin"


class ModelPlace(NamedTuple):
    """A file or a store, from the root folder, and the model's name in that store."""

    path: str
    member: str | None

    def __str__(self) -> str:
        return self.path if self.member is None else f"{self.path}::{self.member}"


MODEL = pytest.StashKey[ModelPlace]()


def first_line(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else crash.message if crash else report.longrepr
    return str(text).strip().partition("\n")[0]


def _name_in_file(item: pytest.Item) -> str:
    chain = item.listchain()
    files = [position for position, node in enumerate(chain) if isinstance(node, pytest.File)]
    return "::".join(node.name for node in chain[files[-1] + 1 if files else -1 :])


def identity(item: pytest.Item) -> str:
    """Name a check. Unlike a node id, this is distinct for files outside the root folder, as under --pyargs."""
    return f"{relative(item.path, item.config.rootpath)}::{_name_in_file(item)}"


def stored_name(item: pytest.Item) -> str:
    return str(item.stash[MODEL]) if MODEL in item.stash else f"{item.path.name}::{_name_in_file(item)}"


def baseline_paths(item: pytest.Item) -> list[str]:
    """Give the baseline's path from the root folder, and then the other paths at which one is read."""
    from ..studies.well_choice import baseline_by_name, baseline_by_place

    root, name = item.config.rootpath, _name_in_file(item)
    if MODEL in item.stash:
        model = item.model  # type: ignore[attr-defined]  # Its class imports this module.
        own = baseline_by_place(root, model, str(item.stash[MODEL]))
        paths = [own, *(baseline_by_name(folder, model.name) for folder in own.parents[:2])]
    else:
        folders = [root / BASELINES / module for module in _installed_name(item.path)]
        paths = [baseline_by_name(one, name) for one in (*folders, item.path.parent / BASELINES / item.path.stem)]
    return [relative(path, root) for path in paths]


def _installed_name(file: Path) -> list[str]:
    """Give the dotted name of a test file that is installed, or that this package ships, and else nothing."""
    homes = [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages()) if folder != sys.prefix]
    homes = [OWN_FOLDER.parent] if file.is_relative_to(OWN_FOLDER) else homes
    return [".".join(file.relative_to(home).with_suffix("").parts) for home in homes if file.is_relative_to(home)][:1]


def as_seen_by_user(config: pytest.Config, from_root: str) -> str:
    here = config.invocation_params.dir
    if hasattr(config, "workerinput") and relative(config.rootpath, here) != config.stash[OPTIONS].root:
        return str(PurePosixPath(config.stash[OPTIONS].root, from_root))  # A remote worker has another folder.
    return relative(Path(config.rootpath, from_root), here)


def command_for(item: pytest.Item) -> str:
    """Write the pytest command that runs this check alone, from where the user started."""
    config, options = item.config, item.config.stash[OPTIONS]
    path = as_seen_by_user(config, relative(item.path, config.rootpath))
    words = ["pytest", *(["-c", config.option.inifilename] if config.option.inifilename else [])]
    if MODEL in item.stash:
        kept = {"against": ["baseline"] * options.models_baseline, "params": options.models_params}
        kept |= {"quantities": options.models_quantities, "period": options.models_period}
        flags = [f"--calib-models-{name}={','.join(values)}" for name, values in kept.items() if values]
        return shell_join([*words, f"--calib-models={item.stash[MODEL]._replace(path=path)}", *flags, "-k", MODEL_TEST])
    words += [f"--calib-against={options.against}"] if options.against else []
    module = getattr(getattr(item, "module", None), "__name__", "")
    if config.option.pyargs and any(f"{module}.".startswith(f"{name.partition('::')[0]}.") for name in config.args):
        words, path = [*words, "--pyargs"], module
    return shell_join([*words, f"{path}::{_name_in_file(item)}"])


def take_selected_models(config: pytest.Config) -> list[str]:
    """Take out the ids and files by which editors select a stored model, since pytest cannot collect those."""
    pattern = re.compile(rf"(.*?)(?:(?<=\.pas)|::{MODEL_TEST}(?:\[(.*)\])?)")
    found = {word: pattern.fullmatch(word) for word in map(str, config.args)}
    models = {word: match for word, match in found.items() if match and not match[1].endswith(".py")}
    config.args[:] = [word for word in config.args if word not in models]
    return [str(ModelPlace(*match.groups())) for match in models.values()]
