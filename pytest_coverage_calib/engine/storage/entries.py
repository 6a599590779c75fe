"""What a journal holds. Batches are opaque bytes here."""

from typing import Literal, NamedTuple

from .probes import ALL_VARIABLES
from .watch import Kind

Key = dict[str, dict[str, str]]
Reader = Literal["check", "imports", "other", "idle"]


class Span(NamedTuple):
    start: int
    stop: int


class Finished(NamedTuple):
    span: Span
    batch: bytes
    is_error: bool = False


class Input(NamedTuple):
    """`reader` is the check with its fixtures and modules, or the imports that it may share with others.

    What an "other" read can reach it only through a cache or a library's settings. An "idle" package was not imported.
    """

    kind: Kind
    name: str
    state: str
    reader: Reader

    @property
    def title(self) -> str:
        if self.kind == "variable":
            return "the set of environment variables" if self.name == ALL_VARIABLES else f"the variable {self.name}"
        return f"the folder {self.name}" if self.kind == "folder" else self.name
