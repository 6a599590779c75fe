"""One replicate alone, with nothing caught, so that it can be debugged."""

import sys
from collections.abc import Callable
from dataclasses import replace
from types import FrameType, TracebackType
from typing import Any

import pytest

from ..engine.batch import Batch
from ..engine.result import CheckResult
from ..engine.runner import Runner
from ..engine.settings import Settings
from ..reports.formats import number, percent
from ..reports.grids import Grid
from ..reports.terminal import Terminal
from .body import body_of
from .options import OPTIONS
from .setting import replicate_of


def replay(item: pytest.Function, settings: Settings, result: CheckResult, terminal: Terminal) -> BaseException:
    """Returns the failure to raise: one replicate is never a pass."""
    index, seed = item.config.stash[OPTIONS].replay or 0, settings.seed
    result.mode, result.verdict, result.seed, result.runs = "replay", "undecided", seed, 1
    result.unfinished = f"replicate {index} of seed {seed} was replayed alone, which gives no verdict"
    frames: list[FrameType] = []
    body = _keeping_frame(item, frames) if item.config.getoption("usepdb", False) else body_of(item)
    with Runner(body, replicate_of(item.config), replace(settings, tolerate=(), timeout=None)) as runner:
        (batch,) = runner.run(index, 1)
    if index in runner.raised:
        return runner.raised[index]
    note = batch.notes.get(0, {})
    lines = terminal.paragraph(f"Replicate {index} of seed {seed}. A replay gives no verdict, so it is never a pass.")
    lines += ["", *terminal.table(_grid(batch))]
    for text in ([f"A failed fit: {note['failure']}."] if "failure" in note else []) + note.get("messages", []):
        lines += terminal.paragraph(text)
    failure = pytest.fail.Exception("\n".join(lines), pytrace=False)
    # The debugger opens in the last frame of the traceback, which this makes the body's.
    return failure.with_traceback(
        TracebackType(None, frames[0], frames[0].f_lasti, frames[0].f_lineno) if frames else None
    )


def _keeping_frame(item: pytest.Function, frames: list[FrameType]) -> Callable[[], object]:
    body = body_of(item)

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_name == item.originalname:
            frames.append(frame)
            sys.setprofile(None)

    def watched() -> object:
        sys.setprofile(watch)
        try:
            return body()
        finally:
            sys.setprofile(None)

    return watched


def _grid(batch: Batch) -> Grid:
    assert batch.layout
    fields, extras, _ = batch.layout.split(batch.rows)
    rows = []
    for column, (estimate, truth, stderr, low, high, covered, failed, at_bound) in zip(
        batch.layout.columns, fields[0].tolist(), strict=True
    ):
        outcome = (
            "failed"
            if failed == 1
            else percent(covered)
            if column.is_band
            else "yes"
            if covered
            else "NO"
            if truth == truth
            else ""
        )
        figures = [
            number(truth, ".6g"),
            number(estimate, ".6g"),
            number(stderr, ".3g"),
            number(low, ".6g"),
            number(high, ".6g"),
        ]
        rows.append([column.name, *figures, outcome + (", on a bound" if at_bound else "")])
    rows += [
        [name, "", number(value, ".6g"), "", "", "", ""]
        for name, value in zip(batch.layout.extras, extras[0], strict=True)
    ]
    return Grid(["parameter", "truth", "estimate", "stderr", "low", "high", "covered"], rows)
