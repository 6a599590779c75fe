"""A model that computes a stress's contribution again only if that stress's own parameters have changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ..fits import pastas_api
from ..values import Array

_CONTRIBUTIONS_KEPT = 20


class Remembered[Result]:
    """A function of parameters, with its latest results."""

    def __init__(self, function: Callable[..., Result], kept: int) -> None:
        self._function, self._kept = function, kept
        self._results: dict[tuple[Any, ...], Result] = {}

    def __call__(self, p: Array, *args: Any, **keywords: Any) -> Result:
        if (found := self._results.pop(key := (p.tobytes(), *args, *keywords.items()), None)) is None:
            found = self._function(p, *args, **keywords)
        self._results[key] = found
        if len(self._results) > self._kept:
            del self._results[next(iter(self._results))]
        return found


def _with_gain(of_unit_gain: Callable[..., Any], p: Array, *args: Any, **keywords: Any) -> Any:
    return of_unit_gain(np.append(1.0, p[1:]), *args, **keywords) * p[0]


@contextmanager
def without_repeats(model: pastas_api.Model) -> Iterator[None]:
    """Spare a solve the contributions that it has just computed, as it has for most columns of its Jacobian.

    Every number stays the same to the last bit. A component of the user's own may keep state, and is left alone.
    """
    parts = list(model.stressmodels.values()) if pastas_api.has_only_own_parts(model) else []
    for one in parts:
        one.simulate = Remembered(one.simulate, _CONTRIBUTIONS_KEPT)
    try:
        yield
    finally:
        for one in parts:
            del one.simulate


def remembering(model: pastas_api.Model) -> pastas_api.Model:
    """Give a shallow copy to simulate with. A change of a gain alone only scales what is remembered."""
    other = copy(model)
    other.stressmodels = {name: copy(one) for name, one in model.stressmodels.items()}
    for name, one in other.stressmodels.items():
        simulate = Remembered(model.stressmodels[name].simulate, _CONTRIBUTIONS_KEPT)
        one.simulate = partial(_with_gain, simulate) if pastas_api.scales_with_gain(one) else simulate
    return other
