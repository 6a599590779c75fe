"""From a test item to what the engine needs: its settings, and a fitter that runs its body."""

import bdb
import logging
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pytest

from ...engine.recording.replicate import Replicate
from ...engine.recording.runner import Runner
from ...engine.settings import Settings
from ...engine.sharing.fitter import Fitter
from ...engine.sharing.messages import Link
from ...values import CalibError
from ..marker import keywords_of, marker_of
from ..options import OPTIONS
from .body import body_of

_REPLICATE = pytest.StashKey[Replicate]()


def replicate_of(config: pytest.Config) -> Replicate:
    return config.stash.setdefault(_REPLICATE, Replicate())


def settings_of(item: pytest.Item) -> Settings:
    marker, options = marker_of(item), item.config.stash[OPTIONS]
    assert marker
    if marker.args:
        raise CalibError(
            f"coverage_check takes keywords only, but got {marker.args[0]!r}. Write target={marker.args[0]!r}."
        )
    settings = Settings.parse(keywords_of(item), **options.risks)
    if settings.baseline and not options.save:
        return settings
    return replace(
        settings, seed=settings.seed if options.seed is None else options.seed, runs=options.runs or settings.runs
    )


def fitter_for(item: pytest.Function, link: Link, worker: str, settings: Settings) -> Fitter:
    config = item.config
    runner = Runner(
        body_of(item, replicate_of(config)), replicate_of(config), settings, _is_foreign, output_dropper(config)
    )
    return Fitter(link, worker, lambda: runner)


def _is_foreign(error: BaseException) -> bool:
    """Such an exception says nothing about the replicate that it struck, and must not wait for its turn."""
    if isinstance(error, KeyboardInterrupt | pytest.exit.Exception | bdb.BdbQuit):
        return True
    return any(
        frame.f_globals.get("__name__") == "pytest_timeout" for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def output_dropper(config: pytest.Config) -> Callable[[], None]:
    """Drops what pytest has captured, so that a failure shows the output of its own replicate alone."""
    capture = config.pluginmanager.getplugin("capturemanager")
    streams = [sys.stdout, sys.stderr] if config.getoption("capture", "no") != "no" else []
    streams = [stream for stream in streams if stream.seekable()]
    handlers: list[Any] = [
        handler for handler in logging.root.handlers if type(handler).__name__ == "LogCaptureHandler"
    ]

    def drop() -> None:
        for stream in streams:
            if stream.tell():
                capture.read_global_capture()
        for handler in handlers:
            if handler.records:
                handler.clear()

    return drop
