"""Names for a check that do not move with the root folder, and commands that select it."""

import hashlib
import os
import re
import shlex
import subprocess
from pathlib import Path, PurePosixPath

import pytest

from .options import OPTIONS, relative

BASELINES = "calib_baselines"
MODEL_BASELINES = "stored-models"
MODEL_TEST = "calib_twin"
MODEL = pytest.StashKey[str]()


def shell_join(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def first_line(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else crash.message if crash else report.longrepr
    return str(text).strip().partition("\n")[0]


def _name_in_file(item: pytest.Item) -> str:
    chain = item.listchain()
    files = [position for position, node in enumerate(chain) if isinstance(node, pytest.File)]
    return "::".join(node.name for node in chain[files[-1] + 1 if files else -1 :])


def identity(item: pytest.Item) -> str:
    """Unlike a node id, this is distinct for files outside the root folder, as under --pyargs."""
    return f"{relative(item.path, item.config.rootpath)}::{_name_in_file(item)}"


def stored_name(item: pytest.Item) -> str:
    return item.stash.get(MODEL, None) or f"{item.path.name}::{_name_in_file(item)}"


def baseline_path(item: pytest.Item) -> str:
    """From the root folder. The digest keeps names distinct that differ only in case or in unsafe letters."""
    if MODEL in item.stash:
        folder, name = item.config.rootpath / BASELINES / MODEL_BASELINES, item.stash[MODEL]
    else:
        folder, name = item.path.parent / BASELINES / item.path.stem, _name_in_file(item)
    readable = re.sub(r"[^a-z0-9_]+", "-", (item.path.stem if MODEL in item.stash else name).lower())[:60].strip("-")
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:10]
    return relative(folder / f"{readable or 'check'}-{digest}.txt", item.config.rootpath)


def as_seen_by_user(config: pytest.Config, from_root: str) -> str:
    here = config.invocation_params.dir
    if hasattr(config, "workerinput") and relative(config.rootpath, here) != config.stash[OPTIONS].root:
        return str(PurePosixPath(config.stash[OPTIONS].root, from_root))  # A remote worker has another folder.
    return relative(Path(config.rootpath, from_root), here)


def command_for(item: pytest.Item) -> str:
    """The pytest command that runs this check alone, from where the user started."""
    config, options = item.config, item.config.stash[OPTIONS]
    path = as_seen_by_user(config, relative(item.path, config.rootpath))
    words = ["pytest", *(["-c", config.option.inifilename] if config.option.inifilename else [])]
    if MODEL in item.stash:
        against = ["--calib-models-against=baseline"] if options.models_baseline else []
        return shell_join([*words, f"--calib-models={path}", *against, "-k", MODEL_TEST])
    module = getattr(getattr(item, "module", None), "__name__", "")
    if config.option.pyargs and any(f"{module}.".startswith(f"{name.partition('::')[0]}.") for name in config.args):
        words, path = [*words, "--pyargs"], module
    return shell_join([*words, f"{path}::{_name_in_file(item)}"])
