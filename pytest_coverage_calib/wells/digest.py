"""Tells one model, or one set of keywords with their series, from another."""

import hashlib
from collections.abc import Mapping
from typing import Any


def digest_of(*parts: Any) -> str:
    digest = hashlib.sha256()
    _feed(digest, parts)
    return digest.hexdigest()[:24]


def _feed(digest: Any, value: Any) -> None:
    """Add a value to the digest by what it can do, so that a file's digest needs no pandas."""
    if isinstance(value, bytes):
        digest.update(value)
    elif hasattr(value, "to_numpy"):
        _feed(digest, [getattr(getattr(value, "index", None), "values", None), value.to_numpy()])
    elif hasattr(value, "tobytes"):
        digest.update(repr(value.tolist()).encode() if value.dtype == object else value.tobytes())
    elif isinstance(value, Mapping):
        _feed(digest, list(value.items()))
    elif isinstance(value, list | tuple):
        for part in value:
            _feed(digest, part)
    else:
        digest.update(repr(value).encode())
    digest.update(b",")
