"""Running a plain function as the body of a check."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..engine.recording.calib import Calib
from ..engine.recording.replicate import Replicate
from ..engine.recording.runner import Runner
from ..engine.recording.synthetic import Synthetic
from ..engine.settings import Settings
from ..values import AS_KEYWORDS

Body = Callable[[Calib, Synthetic], object]


def settings_of_call(keywords: Mapping[str, Any], alpha: float, beta: float) -> Settings:
    return replace(Settings.parse(keywords, alpha, beta), spelling=AS_KEYWORDS)


def runner_of(function: Body, settings: Settings) -> Runner:
    replicate = Replicate()
    return Runner(partial(function, Calib(replicate, settings), Synthetic(replicate)), replicate, settings)
