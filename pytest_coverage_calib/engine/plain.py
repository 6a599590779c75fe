"""Typed values as plain data, for channels, test reports and files."""

from typing import Any

import msgspec


def to_plain(value: object) -> Any:
    return msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=lambda numpy_scalar: numpy_scalar.item())


def from_plain(data: Any, kind: Any) -> Any:
    return msgspec.convert(data, kind, builtin_types=[bytes])
