"""Random streams that depend on (seed, replicate) alone, for code that draws without being given one too."""

import os
import random
from functools import lru_cache
from itertools import count
from typing import Any, Self

import numpy as np

ESTIMATOR, DATA, _UNSEEDED, _GLOBAL, _ENTROPY, REPLAYS = range(6)

# Odd, so that stepping by it visits every 32-bit seed once.
_STRIDE = 0x9E3779B1


def stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))


@lru_cache(maxsize=16)
def _first_global_seed(seed: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(_GLOBAL,)).generate_state(1)[0])


_numpy_default_rng = np.random.default_rng
_entropy: Any = np.random.bit_generator
_active: list[GlobalRandom] = []


def _default_rng(seed: Any = None) -> np.random.Generator:
    # A plain function, so that a module which imports it by name during one check works in and after others.
    if seed is None and _active:
        return _active[-1].next_unseeded()
    return _numpy_default_rng(seed)


class GlobalRandom:
    """Takes over `random`, `numpy.random` and NumPy's unseeded generators, and gives them back.

    Pastas 1.x draws its bands from the second, and 2.x from the third.
    """

    def __enter__(self) -> Self:
        self._before = random.getstate(), np.random.get_state(legacy=False), np.random.default_rng, _entropy.randbits
        self._start(0, (0,))
        # The second is where any other generator that is given no seed gets one.
        np.random.default_rng, _entropy.randbits = _default_rng, self._bits
        _active.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _active.remove(self)
        python_state, numpy_state, np.random.default_rng, _entropy.randbits = self._before
        random.setstate(python_state)
        np.random.set_state(numpy_state)

    def seed(self, seed: int, index: int) -> None:
        self._start(seed, (index,))
        number = (_first_global_seed(seed) + index * _STRIDE) & 0xFFFFFFFF
        random.seed(number)
        np.random.seed(number)

    def next_unseeded(self) -> np.random.Generator:
        return stream(self._seed, _UNSEEDED, *self._lineage, next(self._made))

    def count_fork(self) -> None:
        self._forks += 1

    def become_child(self) -> None:
        """Give a forked child new streams, as without us, except `numpy.random`: its repeats are the user's fault."""
        self._start(self._seed, (*self._lineage, self._forks))
        random.seed(self._bits(128))

    def _start(self, seed: int, lineage: tuple[int, ...]) -> None:
        self._seed, self._lineage, self._made, self._seeded, self._forks = seed, lineage, count(1), count(1), 0

    def _bits(self, size: int) -> int:
        return int.from_bytes(stream(self._seed, _ENTROPY, *self._lineage, next(self._seeded)).bytes(size // 8))


def _before_fork() -> None:
    if _active:
        _active[-1].count_fork()


def _after_fork() -> None:
    if _active:
        _active[-1].become_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
