"""A model that computes a stress's contribution again only if that stress's own parameters have changed."""

from collections.abc import Callable
from copy import copy
from typing import Any

from ..fits import pastas_api
from ..values import Array

_CONTRIBUTIONS_KEPT = 20


class Remembered[Result]:
    """A function of parameters, with its latest results. Any other arguments must be the same in every call."""

    def __init__(self, function: Callable[..., Result], kept: int) -> None:
        self._function, self._kept = function, kept
        self._results: dict[bytes, Result] = {}

    def __call__(self, p: Array, *args: Any, **keywords: Any) -> Result:
        if (found := self._results.pop(key := p.tobytes(), None)) is None:
            found = self._function(p, *args, **keywords)
        self._results[key] = found
        if len(self._results) > self._kept:
            del self._results[next(iter(self._results))]
        return found


def remembering(model: pastas_api.Model) -> pastas_api.Model:
    """Give a shallow copy, for `simulate(parameters)` alone."""
    other = copy(model)
    other.stressmodels = {name: copy(one) for name, one in model.stressmodels.items()}
    for name, one in other.stressmodels.items():
        one.simulate = Remembered(model.stressmodels[name].simulate, _CONTRIBUTIONS_KEPT)
    return other
