"""Random streams that depend on (seed, replicate) alone, for code that draws without being given one too."""

import random
from functools import lru_cache
from typing import Any, Self

import numpy as np

ESTIMATOR, DATA, _UNSEEDED, _GLOBAL = range(4)

# Odd, so that stepping by it visits every 32-bit seed once.
_STRIDE = 0x9E3779B1


def stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))


@lru_cache(maxsize=16)
def _first_global_seed(seed: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(_GLOBAL,)).generate_state(1)[0])


_numpy_default_rng = np.random.default_rng
_in_charge: list["GlobalRandom"] = []


def _default_rng(seed: Any = None) -> np.random.Generator:
    # A plain function, so that a module which imports it by name during one check works in and after others.
    if seed is None and _in_charge:
        return _in_charge[-1].next_unseeded()
    return _numpy_default_rng(seed)


class GlobalRandom:
    """Takes over `random`, `numpy.random` and unseeded `numpy.random.default_rng()`, and gives them back.

    Pastas 1.x draws its bands from the second, and 2.x from the third.
    """

    def __enter__(self) -> Self:
        self._before = random.getstate(), np.random.get_state(legacy=False), np.random.default_rng
        self._seed = self._index = self._made = 0
        np.random.default_rng = _default_rng
        _in_charge.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _in_charge.remove(self)
        python_state, numpy_state, np.random.default_rng = self._before
        random.setstate(python_state)
        np.random.set_state(numpy_state)

    def seed(self, seed: int, index: int) -> None:
        self._seed, self._index, self._made = seed, index, 0
        number = (_first_global_seed(seed) + index * _STRIDE) & 0xFFFFFFFF
        random.seed(number)
        np.random.seed(number)

    def next_unseeded(self) -> np.random.Generator:
        self._made += 1
        return stream(self._seed, _UNSEEDED, self._index, self._made)
