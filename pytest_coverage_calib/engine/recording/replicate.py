"""The state of the one replicate that is running."""

import numpy as np

from ...synthetic.global_random import DATA, ESTIMATOR, stream
from ...values import CalibError
from .batch import Layout
from .record import Note, Record

__tracebackhide__ = True

DETAILED = 10


class Replicate:
    """Collects what the running replicate records. It is reused, since fixtures are made once and hold on to it."""

    def __init__(self) -> None:
        self.begin(0, 0)
        self.end()

    def begin(self, seed: int, index: int, twin_noise: str = "own") -> None:
        self.twin_noise = twin_noise
        self._seed, self._index, self._running = seed, index, True
        self._streams: dict[int, np.random.Generator] = {}
        self.layout = Layout([], [], [], [])
        self.records: list[Record[float]] = []
        self.extras: list[float] = []
        self.profiles: list[float] = []
        self.fits: list[slice] = []
        self.note = Note()
        self.is_detailed = index < DETAILED

    def end(self) -> None:
        self._running = self.is_detailed = False

    def fail(self, reason: str) -> None:
        self.note.failure = self.note.failure or reason

    @property
    def index(self) -> int:
        if not self._running:
            raise CalibError(
                "calib or synthetic was used outside a replicate, for example in a fixture or in a test without "
                "@coverage_check. Fixtures run once for a whole check, so every replicate would get the same "
                "numbers. Draw and record in the body of a marked test."
            )
        return self._index

    def estimator_rng(self) -> np.random.Generator:
        return self._stream(ESTIMATOR)

    def data_rng(self) -> np.random.Generator:
        return self._stream(DATA)

    def _stream(self, purpose: int) -> np.random.Generator:
        index = self.index
        if purpose not in self._streams:
            self._streams[purpose] = stream(self._seed, purpose, index)
        return self._streams[purpose]
