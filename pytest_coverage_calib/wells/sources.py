"""Find the models in whatever a user passes, and give each a name of its own. None is loaded here."""

import glob
import json
import os
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..fits import pastas_api, pastas_file
from ..text import listed
from ..values import CalibError
from .stored import InFile, InMemory, InStoreFiles, InStoreObject, StoredModel
from .stores import Folder, Store, is_store, zipped_store

__all__ = ["StoredModel", "models_at", "models_in"]

_SOURCES = "Pass a PastaStore, a store's folder or zip, a glob, or a list or dict of paths or solved models."


def models_in(source: Any) -> list[StoredModel]:
    """Find at least one model. What is wrong with a single model is raised only when it is loaded."""
    return _named_apart(_find(source))


def models_at(path: Path, member: str | None = None) -> list[StoredModel]:
    """Find the models in one file, folder or zip; of a store, only `member` if that is given."""
    return _named_apart(_at(path.absolute(), member))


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
            return _member_of(Path(path).expanduser().absolute(), member)
        return _matching(Path(source).expanduser().absolute())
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
        return _in_store(Folder(folder), member)
    if len(stores) > 1:
        names = ", ".join(store.name for store in stores)
        raise CalibError(f"{folder} holds several stores ({names}). Pass the folder of one, or a list of them.")
    found: list[StoredModel] = [InFile(file.stem, path=file) for file in _files_in(folder) if member is None]
    found += [model for store in stores for model in _in_store(Folder(store), member)]
    if not found and len(configs := list(folder.glob("*.pastastore"))) == 1:
        return _configured(configs[0], member)
    if not found:
        raise CalibError(f"{folder} holds no .pas files and no pastastore. For its subfolders, add /**/*.pas.")
    return found


def _files_in(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.suffix.lower() == ".pas" and not path.is_dir()]


def _stores_in(folder: Path) -> list[Path]:
    return [folder] if is_store(folder) else [path for path in _visible(folder) if is_store(path)]


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise CalibError(f"{folder} cannot be read: {error.strerror}. Check the path.") from None


def _configured(file: Path, member: str | None) -> list[StoredModel]:
    """The store of a .pastastore file. The path in it is not used, since it is wrong once the store is moved."""
    for folder in (file.parent, file.with_suffix("")):
        if is_store(folder):
            return _in_store(Folder(folder), member)
    try:
        config = json.loads(pastas_file.read(file))
        name, uri = config["name"], config["uri"]
    except (ValueError, LookupError, TypeError):
        raise CalibError(f"There is no store beside {file}. Pass the folder that has models and oseries.") from None
    try:
        # As a worker, it rewrites neither the store's links nor this file.
        connector = import_module("pastastore").ArcticDBConnector(name, uri, verbose=False, worker_process=True)
    except Exception as error:
        raise CalibError(
            f"{file} stands for an ArcticDB store, which cannot be opened ({error!r}). It needs the packages "
            "pastastore and arcticdb. Install them, or pass a zip written by store.to_zip()."
        ) from None
    return [replace(model, path=file) for model in _in_object(connector) if member in (None, model.member)]


def _in_store(store: Store, member: str | None) -> list[StoredModel]:
    members = store.members() if member is None else [member]
    if not members:
        raise CalibError(f"The store {store.path} has no models. Add solved ones with store.add_model().")
    return [InStoreFiles(name, store.path, member=name, store=store) for name in members]


def _in_object(store: Any) -> list[StoredModel]:
    if not (members := sorted(store.model_names)):
        raise CalibError(f"The store {store.name!r} has no models. Add solved ones with store.add_model().")
    return [InStoreObject(name, member=name, store=store) for name in members]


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
    shared = len(os.path.commonprefix(list(places.values())))  # noqa: RUF071 (of whole parts, not characters)
    return ["/".join([*places.get(model, ())[shared:], model.name]) for model in namesakes]
