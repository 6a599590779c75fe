"""A value that any executor can carry, lambdas and closures included, and that a worker unpacks only once."""

from functools import lru_cache
from typing import Any, Generic, TypeVar, cast
from uuid import uuid4

import cloudpickle

Value = TypeVar("Value")


class Parcel(Generic[Value]):
    def __init__(self, value: Value) -> None:
        self._name, self._packed = uuid4().hex, cloudpickle.dumps(value)

    def open(self) -> Value:
        return cast(Value, _unpacked(self._name, self._packed))


@lru_cache(maxsize=8)
def _unpacked(_name: str, packed: bytes) -> Any:
    return cloudpickle.loads(packed)
