"""What a journal holds. Batches are opaque bytes here."""

from typing import NamedTuple

Key = dict[str, str]
"""The seed and the keywords by which a journal is found."""


class Span(NamedTuple):
    start: int
    stop: int


class Finished(NamedTuple):
    span: Span
    batch: bytes
    is_error: bool = False
