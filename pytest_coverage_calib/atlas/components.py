"""Finds the public components of the installed Pastas that a table lacks."""

import inspect
import re
from collections.abc import Iterator, Mapping

import pastas as ps

from ..fits import pastas_api
from .entry import Entry

_HOMES = ("rfunc", "stressmodels", "recharge", "transform", "noisemodels", "solver")
# Emcee is no least-squares solver, and takes minutes for one fit.
_LEFT_OUT = ("Emcee", "EmceeSolve")


def lacking_in(table: Mapping[str, Entry]) -> list[str]:
    """List the classes and bands that no entry uses."""
    entries = table.values()
    used = {type(part).__name__ for entry in entries for part in _parts_of(entry.model)}
    used |= {"LeastSquares", *(getattr(entry.band, "__name__", "") for entry in entries)}
    return sorted({*_classes(), *_bands()} - used - set(_LEFT_OUT))


def _classes() -> Iterator[str]:
    """Name what can be a part of a model. Pastas turns a deprecated class into a function."""
    for module in (ps, *(getattr(ps, home) for home in _HOMES)):
        for name, one in inspect.getmembers(module, inspect.isclass):
            is_part = any(hasattr(one, method) for method in ("simulate", "step", "solve")) and one is not ps.Model
            if is_part and one.__module__.startswith("pastas.") and not name.startswith("_") and "Base" not in name:
                yield one.__name__


def _bands() -> Iterator[str]:
    return (name for name in dir(ps.solver.LeastSquares) if re.fullmatch(r"ci_\w+|[a-z]\w*_interval", name))


def _parts_of(model: pastas_api.Model) -> Iterator[object]:
    yield from (model.constant, model.transform, model.noisemodel, model.solver)
    for stress in model.stressmodels.values():
        yield from (stress, *(getattr(stress, name, None) for name in ("rfunc", "recharge")))
