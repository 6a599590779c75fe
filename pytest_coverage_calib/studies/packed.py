"""Lets any executor carry a value, lambdas and closures included, which a worker then unpacks only once."""

from functools import cached_property, lru_cache
from typing import Any
from uuid import uuid4

import cloudpickle


class Packed[Value]:
    """Other processes get the value as it was when it was first sent. Threads share it."""

    def __init__(self, value: Value) -> None:
        self.value = value

    @cached_property
    def _contents(self) -> tuple[str, bytes]:
        return uuid4().hex, cloudpickle.dumps(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, self._contents


@lru_cache(maxsize=8)
def _unpacked(name: str, contents: bytes) -> Packed[Any]:
    packed = Packed(cloudpickle.loads(contents))
    vars(packed)["_contents"] = name, contents  # Dask may pass it on.
    return packed
