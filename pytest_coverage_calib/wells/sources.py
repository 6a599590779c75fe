"""Find the models in whatever a user passes, and give each a name of its own. None is loaded here."""

import glob
import json
import os
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..fits import pastas_api, pastas_file
from ..text import listed
from ..values import CalibError
from . import arctic
from .stored import InFile, InMemory, InStoreFiles, InStoreObject, StoredModel
from .stores import Folder, Store, is_store, visible, zipped_store

__all__ = ["StoredModel", "model_at", "models_at", "models_in"]

_SOURCES = "Pass a PastaStore, a store's folder or zip, a glob, or a list or dict of paths or solved models."


def models_in(source: Any) -> list[StoredModel]:
    """Find at least one model. What is wrong with a single model is raised only when it is loaded."""
    return _named_apart(_find(source))


def models_at(path: Path, member: str | None = None) -> list[StoredModel]:
    """Find the models in one file, folder or zip; of a store, only `member` if that is given."""
    return _named_apart(_at(path.absolute(), member))


def model_at(path: str | os.PathLike[str]) -> StoredModel:
    """Find the one model that a path or "STORE::NAME" stands for."""
    first, *others = found = _find(path)
    if others:
        raise CalibError(
            f"{os.fspath(path)} holds {len(found)} models ({listed([model.name for model in found], 20)}), but one is "
            f"needed. Name it, as in {first.place(str(first.path))!r}."
        )
    return first


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111  That of Path raises for a name such as ~well.pas.


def _find(source: Any) -> list[StoredModel]:
    if isinstance(source, StoredModel):
        return [source]
    if pastas_api.is_model(source):
        return [InMemory(str(source.name), model=source)]
    if hasattr(source, "get_models"):
        return _in_object(source)
    if isinstance(source, str | os.PathLike):
        path, _, member = os.fspath(source).partition("::")
        if member and not os.path.lexists(source):
            return _member_of(_absolute(path), member)
        return _matching(_absolute(source))
    if isinstance(source, Mapping):
        found = [_only(str(name), value) for name, value in source.items()]
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        found = _once(model for part in source for model in _find(part))
    else:
        raise CalibError(f"The {type(source).__name__} {reprlib.repr(source)} is not a source of models. {_SOURCES}")
    if not found:
        raise CalibError(f"The {type(source).__name__} of models is empty. {_SOURCES}")
    return found


def _member_of(store: Path, member: str) -> list[StoredModel]:
    models = _at(store)
    if not (found := [model for model in models if model.member == member]):
        names = listed([model.member for model in models if model.member], 20)
        raise CalibError(f"{store} has no model {member!r}. " + (f"It has {names}." if names else "It is no store."))
    return found


def _only(name: str, source: Any) -> StoredModel:
    found = _find(source)
    if len(found) > 1:
        raise CalibError(f"The name {name!r} is given to {len(found)} models. Give it one, or pass a list.")
    return replace(found[0], name=name)


def _matching(pattern: Path) -> list[StoredModel]:
    # What exists is taken as it is written, so that a name may have brackets.
    base = next((path for path in (pattern, *pattern.parents) if os.path.lexists(path)), pattern)
    rest = str(pattern.relative_to(base))
    if glob.escape(rest) == rest:
        return _at(pattern)
    matches = sorted(base / match for match in glob.glob(rest, root_dir=base, recursive=True))  # noqa: PTH207
    paths = [path for path in matches if not path.is_dir() or _files_in(path) or _stores_in(path)]
    if not paths:
        raise CalibError(
            f"{pattern} matches no file of a model. Check the pattern, and the folder that it starts from."
        )
    return _once(model for path in paths for model in _at(path))


def _at(path: Path, member: str | None = None) -> list[StoredModel]:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _in_folder(path, member)
    if suffix != ".pas" and not os.path.lexists(path):
        raise CalibError(f"{path} does not exist. Check the path.")
    if suffix == ".zip":
        return _in_store(zipped_store(path), member)
    if suffix == ".pastastore":
        return _configured(path, member)
    return [InFile(path.stem, path=path)]


def _in_folder(folder: Path, member: str | None) -> list[StoredModel]:
    stores = _stores_in(folder)
    if stores == [folder]:
        return _in_store_folder(folder, member)
    if len(stores) > 1:
        names = ", ".join(store.name for store in stores)
        raise CalibError(f"{folder} holds several stores ({names}). Pass the folder of one, or a list of them.")
    found: list[StoredModel] = [InFile(file.stem, path=file) for file in _files_in(folder) if member is None]
    found += [model for store in stores for model in _in_store_folder(store, member)]
    if not found and len(configs := list(folder.glob("*.pastastore"))) == 1:
        return _configured(configs[0], member)
    if not found:
        _refuse_bare_store(folder, *visible(folder))
        raise CalibError(f"{folder} holds no .pas files and no pastastore. For its subfolders, add /**/*.pas.")
    return found


def _files_in(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.suffix.lower() == ".pas" and not path.is_dir()]


def _stores_in(folder: Path) -> list[Path]:
    return [folder] if is_store(folder) else [path for path in visible(folder) if is_store(path)]


def _refuse_bare_store(*folders: Path) -> None:
    """Name a store that has lost its folder of models, as an empty one does in Git."""
    for folder in folders:
        if os.path.isdir(folder / "oseries"):  # noqa: PTH112  As in is_store.
            raise _no_models(folder)


def _no_models(store: object) -> CalibError:
    return CalibError(f"The store {store} has no models. Add solved ones with store.add_model().")


def _configured(file: Path, member: str | None) -> list[StoredModel]:
    """Find the store of a .pastastore file: first beside it, since the path in it is wrong once the store is moved."""
    beside = file.parent, file.with_suffix("")
    if folder := next(filter(is_store, beside), None):
        return _in_store_folder(folder, member)
    _refuse_bare_store(*beside)
    stored = pastas_file.read(file)
    try:
        config = json.loads(stored)
        name, uri = str(config["name"]), str(config["uri"])
    except ValueError, LookupError, TypeError:
        raise CalibError(f"There is no store beside {file}. Pass the folder that has models and oseries.") from None
    if not uri.startswith("lmdb://"):
        return _in_arctic(arctic.open_address(file, name, uri), file, member)
    folder = Path(uri.removeprefix("lmdb://").partition("?")[0], name).absolute()
    if not arctic.is_arctic(folder):
        raise CalibError(f"There is no store beside {file}, nor at {folder}, which it names. Pass the store's folder.")
    return _in_arctic(arctic.open_folder(folder), file, member)


def _in_store_folder(folder: Path, member: str | None) -> list[StoredModel]:
    if arctic.is_arctic(folder):
        return _in_arctic(arctic.open_folder(folder), folder, member)
    return _in_store(Folder(folder), member)


def _in_arctic(connector: Any, path: Path, member: str | None) -> list[StoredModel]:
    return [replace(model, path=path) for model in _in_object(connector, path) if member in (None, model.member)]


def _in_store(store: Store, member: str | None) -> list[StoredModel]:
    if not (members := store.members() if member is None else [member]):
        raise _no_models(store.path)
    return [InStoreFiles(name, store.path, member=name, store=store) for name in members]


def _in_object(store: Any, path: Path | None = None) -> list[StoredModel]:
    if not (members := sorted(store.model_names)):
        raise _no_models(path or repr(store.name))
    # A store of files is known by its folder too, as its baselines are.
    own = getattr(getattr(store, "conn", store), "path", None)
    folder = Path(own) if own and is_store(Path(own)) else None
    return [InStoreObject(name, folder, member=name, store=store) for name in members]


def _once(models: Iterable[StoredModel]) -> list[StoredModel]:
    """Drop repeats, since patterns may overlap."""
    return list({(model.name, model.path, model.member) if model.path else model: model for model in models}.values())


def _named_apart(models: list[StoredModel]) -> list[StoredModel]:
    namesakes = defaultdict(list)
    for model in models:
        namesakes[model.name].append(model)
    names = {model: name for group in namesakes.values() for model, name in zip(group, _by_path(group), strict=True)}
    wanted, given, apart = set(names.values()), set(), []
    for model in models:
        name, count = names[model], 1
        while name in given or (count > 1 and name in wanted):
            count += 1
            name = f"{names[model]} ({count})"
        given.add(name)
        apart.append(replace(model, name=name))
    return apart


def _by_path(namesakes: list[StoredModel]) -> list[str]:
    """Name them after those folders or stores in which their paths differ."""
    places = {model: (model.path if model.member else model.path.parent).parts for model in namesakes if model.path}
    shared = len([*takewhile(lambda parts: len(set(parts)) == 1, zip(*places.values(), strict=False))])
    return ["/".join([*places.get(model, ())[shared:], model.name]) for model in namesakes]
