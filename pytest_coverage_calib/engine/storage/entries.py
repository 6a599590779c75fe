"""What a journal holds. Batches are opaque bytes here."""

from typing import Literal, NamedTuple

from .watch import ALL_VARIABLES, Kind

Key = dict[str, dict[str, str]]
Reader = Literal["check", "imports", "other"]


class Span(NamedTuple):
    start: int
    stop: int


class Finished(NamedTuple):
    span: Span
    batch: bytes
    is_error: bool = False


class Input(NamedTuple):
    """`reader` is the check with its fixtures, the imports that all checks share, or something else in the process.

    The last can reach a check only through a cache or a library's settings.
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
