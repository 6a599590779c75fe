"""Names for a check that do not move with the root folder, and commands that select it."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pytest

from ..engine.storage.files import relative
from ..limits import BASELINES
from .options import OPTIONS
from .shell import shell_join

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
    """Give the baseline's path from the root folder and, for a model, those where `check_models` may have put one."""
    from ..studies.well_choice import baseline_by_name, baseline_by_place

    root, name = item.config.rootpath, _name_in_file(item)
    if MODEL in item.stash:
        model = item.model  # type: ignore[attr-defined]  # Its class imports this module.
        own = baseline_by_place(root, model, str(item.stash[MODEL]))
        paths = [own, *(baseline_by_name(folder, model.name) for folder in own.parents[:2])]
    else:
        paths = [baseline_by_name(item.path.parent / BASELINES / item.path.stem, name)]
    return [relative(path, root) for path in paths]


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
        kept["quantities"] = options.models_quantities
        flags = [f"--calib-models-{name}={','.join(values)}" for name, values in kept.items() if values]
        return shell_join([*words, f"--calib-models={item.stash[MODEL]._replace(path=path)}", *flags, "-k", MODEL_TEST])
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
