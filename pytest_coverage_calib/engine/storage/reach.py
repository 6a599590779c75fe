"""Which of the project's modules one check can reach. An import of a loaded module leaves no trace, so any module
counts whose name stands in one that it reaches."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from .packages import required_names
from .source import Source, source_of
from .watch import EVERYONE, Read, Signature

# With these a module can be reached by a name that stands nowhere.
_BY_COMPUTED_NAME = frozenset(
    {"import_module", "__import__", "resolve_name", "entry_points", "walk_packages", "iter_modules", "modules"}
    | {"pickle", "read_pickle", "cloudpickle", "dill", "joblib", "allow_pickle", "__subclasses__"}
)


class Origin(NamedTuple):
    """A check's scopes, and the modules that it starts from. The first of those has its `test`, if it is one.

    `call` is the function that is given its settings.
    """

    scopes: Collection[object] = ()
    modules: tuple[str, ...] = ()
    test: str | None = None
    call: str = "coverage_check"

    def source(self, path: str, signature: Signature) -> Source:
        return source_of(path, signature, self.call, self.test if self.modules[:1] == (path,) else None)


class Reach(NamedTuple):
    modules: frozenset[str] = frozenset()
    may_cache: bool = False
    hears_from_controller: bool = False


def reach_of(origin: Origin, imports: list[Read]) -> Reach:
    signatures = {read.name: read.signature for read in imports}
    by_name: dict[str, list[str]] = {}
    by_importer: dict[object, list[str]] = {}
    for read in imports:
        by_name.setdefault("" if read.through else _name(read.name), []).append(read.name)
        by_importer.setdefault(read.scope, []).append(read.name)
    waiting = [*origin.modules, *(path for scope in (EVERYONE, *origin.scopes) for path in by_importer.get(scope, ()))]
    # A library under development, which other libraries import.
    waiting += [path for path in signatures if _packages(path, signatures)[-1].name.lower() in required_names()]
    reached: set[str] = set()
    words: set[str] = set()
    while waiting:
        if (path := waiting.pop()) in reached or path not in signatures:
            continue
        reached.add(path)
        new = origin.source(path, signatures[path]).words - words
        words |= new
        names = [name for name in by_name if name and not _is_test(name)] if new & _BY_COMPUTED_NAME else []
        waiting += [other for name in (*names, *(new & by_name.keys())) for other in by_name[name]]
        waiting += [*by_importer.get(path, ()), *(str(one / "__init__.py") for one in _packages(path, signatures))]
    may_cache = any("cache" in word.lower() or "memo" in word.lower() for word in words)
    return Reach(frozenset(reached), may_cache, "pytest_configure_node" in words)


def _name(path: str) -> str:
    folder, file = os.path.split(path)
    return os.path.basename(folder) if file == "__init__.py" else file.partition(".")[0]  # noqa: PTH119


def _packages(path: str, loaded: Collection[str]) -> list[Path]:
    """The module itself, then the packages that hold it."""
    found = [Path(path).with_suffix("")]
    while f"{found[-1].parent}{os.sep}__init__.py" in loaded and found[-1].parent != found[-1]:
        found.append(found[-1].parent)
    return found


def _is_test(name: str) -> bool:
    return name.startswith("test_") or name.endswith("_test") or name == "conftest"
