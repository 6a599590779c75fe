"""One model of a network, wherever it is kept. Nothing is loaded, and Pastas is not imported, until it is asked for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..fits import pastas_api, pastas_file
from ..fits.pastas_api import Model
from ..values import CalibError
from .digest import digest_of
from .stores import Store


@dataclass(frozen=True, eq=False)
class StoredModel(ABC):
    """`path` is its file, or its store's folder or zip, and None for an object. `member` is its name in a store."""

    name: str
    path: Path | None = None
    member: str | None = None

    def place(self, path: str) -> str:
        """Name it as users select it, given the path of its file or store."""
        return path if self.member is None else f"{path}::{self.member}"

    def load(self) -> Model:
        """The solved model. It may be the user's own object, so it must not be changed."""
        model = self.read()
        optimum = pastas_api.parameter_table(model)["optimal"]
        if optimum.empty or optimum.isna().any():
            raise CalibError(
                f"The model {self.name!r} is not solved, so it has no optimum to take as the truth. Solve it first."
            )
        return model

    def parameter_names(self) -> list[str]:
        """The free parameters, without reading any series. Empty if it cannot be read; `load` says why."""
        try:
            return self._free_names()
        except CalibError:
            return []

    def digest(self) -> str:
        """Of all that `load` reads."""
        try:
            return digest_of(self._contents())
        except CalibError:
            return "unreadable"

    def _contents(self) -> object:
        return pastas_api.contents(self.read())

    def portable(self) -> StoredModel:
        """The same model, in a form that another process can load."""
        return self

    @abstractmethod
    def read(self) -> Model:
        """Build the model, solved or not."""

    @abstractmethod
    def _free_names(self) -> list[str]: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class InFile(StoredModel):
    path: Path = field()

    def read(self) -> Model:
        return pastas_file.load(self.path, pastas_file.read(self.path))

    def _free_names(self) -> list[str]:
        return pastas_file.free_names(pastas_file.read(self.path))

    def _contents(self) -> object:
        return pastas_file.read(self.path)


@dataclass(frozen=True, eq=False, kw_only=True)
class InStoreFiles(StoredModel):
    member: str = field()
    store: Store

    def read(self) -> Model:
        return self.store.load(self.member)

    def _free_names(self) -> list[str]:
        return pastas_file.free_names(self.store.model_file(self.member))

    def _contents(self) -> object:
        return self.store.files_of(self.member)


@dataclass(frozen=True, eq=False, kw_only=True)
class InMemory(StoredModel):
    model: Model = field(repr=False)

    def read(self) -> Model:
        return self.model

    def _free_names(self) -> list[str]:
        return _varying(self.model.parameters)


@dataclass(frozen=True, eq=False, kw_only=True)
class InStoreObject(StoredModel):
    """A member of a PastaStore or a connector, which may hold a connection that cannot go to another process."""

    store: Any = field(repr=False)

    def portable(self) -> StoredModel:
        try:
            return InMemory(self.name, self.path, self.member, model=self.read())
        except CalibError as error:
            return Unreadable(self.name, self.path, self.member, cause=str(error))

    def read(self) -> Model:
        return self._get()

    def _free_names(self) -> list[str]:
        content = self._get(return_dict=True)
        return _varying(content["parameters"]) if "parameters" in content else []

    def _get(self, **keywords: bool) -> Any:
        try:
            with pastas_api.quietly():
                # In a list, or a model that is called "all" would stand for all of them.
                return self.store.get_models([self.member], **keywords)
        except Exception as error:
            raise CalibError(
                f"The store cannot give its model {self.member!r} ({error!r}). "
                "Add any series that it lacks, or add the model again."
            ) from None


@dataclass(frozen=True, eq=False, kw_only=True)
class Unreadable(StoredModel):
    cause: str

    def read(self) -> Model:
        raise CalibError(self.cause)

    def _free_names(self) -> list[str]:
        return []


def _varying(parameters: Any) -> list[str]:
    return [str(name) for name, varies in parameters["vary"].items() if varies]
