"""Prepare each model once in a process, for as long as its contents stay the same."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api, pastas_file
from ..values import CalibError
from .original import Original

_KEPT = 8
_prepared: dict[bytes, Original] = {}


def original_of(model_or_path: Any, solve: Mapping[str, Any] | None) -> Original:
    if pastas_api.is_model(model_or_path):
        model, source = model_or_path, f"the model {model_or_path.name!r}"
        if hasattr(model.solver, "sampler"):
            raise pastas_file.emcee_error(source)
        key = _key(pastas_api.contents(model), solve)
        return _prepared.get(key) or _prepare(key, model, source, solve)
    if isinstance(model_or_path, str | os.PathLike):
        path = Path(model_or_path)
        stored = pastas_file.read(path)
        key = _key(path.name, stored, solve)
        return _prepared.get(key) or _prepare(key, pastas_file.load(path, stored), path.name, solve)
    raise CalibError(f"A {type(model_or_path).__name__} is not a model. Pass a solved Pastas model or its path.")


def _prepare(key: bytes, model: pastas_api.Model, source: str, solve: Mapping[str, Any] | None) -> Original:
    try:
        with pastas_api.quietly():
            original = _prepared[key] = Original(model, source, solve or {})
    except CalibError:
        raise
    except Exception as error:
        remedy = "Check the keywords in solve=, and the model" if solve else "Mend the model first"
        raise CalibError(f"Pastas cannot copy and solve {source} ({error!r}). {remedy}.") from error
    if len(_prepared) > _KEPT:
        del _prepared[next(iter(_prepared))]
    return original


def _key(*parts: Any) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    _feed(digest, parts)
    return digest.digest()


def _feed(digest: Any, value: Any) -> None:
    if isinstance(value, bytes):
        digest.update(value)
    elif isinstance(value, pd.Series | pd.DataFrame):
        _feed(digest, [value.index.values, value.to_numpy()])
    elif isinstance(value, np.ndarray):
        digest.update(repr(value.tolist()).encode() if value.dtype == object else value.tobytes())
    elif isinstance(value, Mapping):
        _feed(digest, list(value.items()))
    elif isinstance(value, list | tuple):
        for part in value:
            _feed(digest, part)
    else:
        digest.update(repr(value).encode())
