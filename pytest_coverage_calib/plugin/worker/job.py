"""Turns a test item into the job that the engine runs."""

from pathlib import Path

import pytest

from ...engine.result import CheckResult
from ...engine.run import BaselinePlace, Job
from ...text import label_of
from ..naming import MODEL, as_seen_by_user, baseline_paths, command_for, identity, stored_name
from ..options import OPTIONS
from .item import settings_of

_SOFTWARE = pytest.StashKey[str]()


def blank_result(item: pytest.Function) -> CheckResult:
    place, spec = item.stash.get(MODEL, None), getattr(item, "callspec", None)
    model = (place.member or as_seen_by_user(item.config, place.path)) if place else None
    case = {name: label_of(value, spec.id) for name, value in spec.params.items()} if spec else {}
    return CheckResult(item.nodeid, command=command_for(item), model=model, case=case)


def job_of(item: pytest.Function, inputs: str | None = None, *, sharing: bool = False) -> Job:
    options, settings, (path, *elsewhere) = item.config.stash[OPTIONS], settings_of(item), baseline_paths(item)
    return Job(
        blank_result(item),
        identity(item),
        settings,
        BaselinePlace(path, as_seen_by_user(item.config, path), stored_name(item), tuple(elsewhere)),
        inputs,
        quick=options.quick,
        save=options.save,
        shared=sharing and settings.share,
        with_plots="html" in options.reports,
    )


def software_of(config: pytest.Config) -> str:
    """Digest what the fits of stored models run on. A conftest.py may patch Pastas, and a filter may make fits fail."""
    from ...studies.software import software_digest

    if _SOFTWARE not in config.stash:
        files = (getattr(plugin, "__file__", "") or "" for plugin in config.pluginmanager.get_plugins())
        conftests = sorted(Path(file).read_bytes() for file in files if file.endswith("conftest.py"))
        filters = config.getoption("pythonwarnings", None), config.getini("filterwarnings")
        config.stash[_SOFTWARE] = software_digest(conftests, filters)
    return config.stash[_SOFTWARE]
