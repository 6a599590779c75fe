"""Prepare each model once in a process, for as long as its contents stay the same."""

import os
from collections.abc import Mapping
from typing import Any

from ..fits import pastas_api, pastas_file
from ..fits.dates import unambiguous
from ..values import CalibError
from .digest import digest_of
from .original import Original
from .sampled import Sampled
from .sources import model_at

_KEPT = 8
_prepared: dict[str, Original] = {}


def original_of(given: Any, solve: Mapping[str, Any] | None, burn: int | None = None) -> Original:
    if isinstance(given, Original):
        return given
    if pastas_api.is_model(given):
        source = f"the model {given.name!r}"
        if pastas_api.is_sampled(given) and burn is not None:
            key = digest_of(id(given.solver.sampler), given.parameters, solve, burn)  # The original keeps that sampler.
            with pastas_api.quietly():
                return _prepared.get(key) or _keep(key, Sampled(given, source, solve or {}, burn))
        refuse_emcee(given, source)
        key = digest_of(pastas_api.contents(given), solve)
        return _prepared.get(key) or _keep(key, prepare(given, source, solve))
    if isinstance(given, str | os.PathLike):
        stored = model_at(given)
        source = stored.place(stored.path.name if stored.path else stored.name)
        key = digest_of(source, stored.digest(), solve)
        return _prepared.get(key) or _keep(key, prepare(stored.read(), source, solve))
    raise CalibError(
        f"A {type(given).__name__} is not a model. Pass a solved Pastas model, its path, or 'STORE::NAME'."
    )


def refuse_emcee(model: pastas_api.Model, source: str) -> None:
    if pastas_api.is_sampled(model):
        raise pastas_file.emcee_error(source)


def prepare(model: pastas_api.Model, source: str, solve: Mapping[str, Any] | None = None) -> Original:
    for keyword in ("tmin", "tmax"):
        unambiguous((solve or {}).get(keyword))
    try:
        with pastas_api.quietly():
            return Original(model, source, solve or {})
    except CalibError:
        raise
    except Exception as error:
        remedy = "Check the keywords in solve=, and the model" if solve else "Mend the model first"
        raise CalibError(
            f"Pastas cannot copy and solve {source} ({pastas_api.with_place(error)}). {remedy}. If it used to work, "
            "look for a change in Pastas."
        ) from error


def _keep(key: str, original: Original) -> Original:
    _prepared[key] = original
    if len(_prepared) > _KEPT:
        del _prepared[next(iter(_prepared))]
    return original
