"""Running a plain function as the body of a check."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

from ..engine.recording.calib import Calib
from ..engine.recording.replicate import Replicate
from ..engine.recording.runner import Runner
from ..engine.recording.synthetic import Synthetic
from ..engine.settings import Settings
from ..values import require_whole

Body = Callable[[Calib, Synthetic], object]


def runner_of(function: Body, settings: Settings) -> Runner:
    replicate = Replicate()
    return Runner(partial(function, Calib(replicate, settings), Synthetic(replicate)), replicate, settings)


def size_of(executor: Executor, workers: int | None) -> int:
    size = getattr(executor, "_max_workers", None) or os.cpu_count() if workers is None else workers
    return require_whole("workers", size, 1, 100_000)
