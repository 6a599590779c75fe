"""Running a plain function as the body of a check."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ..engine.recording.calib import Calib
from ..engine.recording.replicate import Replicate
from ..engine.recording.runner import Runner
from ..engine.recording.synthetic import Synthetic
from ..engine.settings import Settings
from ..engine.signatures import signature_of
from ..values import AS_KEYWORDS, CalibError

Body = Callable[..., object]


def settings_of_call(keywords: Mapping[str, Any], alpha: float, beta: float) -> Settings:
    return replace(Settings.parse(keywords, alpha, beta), spelling=AS_KEYWORDS)


def count_fixtures(function: Callable[..., object], *names: str) -> int:
    """Find whether the function takes `calib` and `synthetic`, or only the first, before these keywords."""
    signature = signature_of(function)
    # A second parameter with a default of its own is no place for a fixture.
    has_own = any(
        one.default is not one.empty and one.name != "synthetic" for one in [*signature.parameters.values()][1:2]
    )
    for count in (1,) if has_own else (2, 1):
        with suppress(TypeError):
            signature.bind(*[None] * count, **dict.fromkeys(names))
            return count
    wanted = ", ".join(["calib", "synthetic", *map(str, names)])
    raise CalibError(
        f"{getattr(function, '__name__', function)!r:.60} cannot be the body. Write the function as f({wanted})."
    )


def runner_of(function: Body, settings: Settings) -> Runner:
    replicate = Replicate()
    fixtures = Calib(replicate, settings), Synthetic(replicate)
    return Runner(partial(function, *fixtures[: count_fixtures(function)]), replicate, settings)
