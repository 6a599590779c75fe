"""One replicate alone, with nothing caught, so that it can be debugged."""

import sys
from dataclasses import replace
from types import FrameType, TracebackType
from typing import Any

import pytest

from ...engine.recording.batch import Batch
from ...engine.recording.record import NO_NOTE, take
from ...engine.recording.runner import Runner
from ...engine.run import Job, Outcome
from ...engine.sharing.messages import Link
from ...engine.storage import baseline_file
from ...reports.grids import Grid
from ...reports.terminal import Terminal
from ...text import number, percent
from ..options import OPTIONS
from .body import Body, body_of
from .item import replicate_of


def replay(item: pytest.Function, job: Job, link: Link, terminal: Terminal) -> Outcome:
    """Run one replicate and show it. There is always a failure to raise, since one replicate is never a pass."""
    options, replicate = item.config.stash[OPTIONS], replicate_of(item.config)
    index, seed = options.replay or 0, job.settings.seed if options.seed is None else options.seed
    settings = replace(job.settings, tolerate=(), timeout=None)
    if settings.baseline and (stored := job.baseline.read(link)):
        baseline = baseline_file.loads(stored, job.baseline.shown)
        settings = replace(settings, twin_noise=baseline.twin_noise)
        seed = baseline.seed if options.seed is None else seed
    unfinished = f"replicate {index} of seed {seed} was replayed alone, which gives no verdict"
    result = replace(job.blank, mode="replay", seed=seed, runs=1, unfinished=unfinished)
    frames: list[FrameType] = []
    body = body_of(item, replicate)
    body = _keeping_frame(item, body, frames) if item.config.getoption("usepdb", False) else body
    with Runner(body, replicate, replace(settings, seed=seed)) as runner:
        (batch,) = runner.run(index, index + 1)
    if index in runner.raised:
        return Outcome(result, runner.raised[index])
    note = batch.notes.get(0, NO_NOTE)
    lines = terminal.paragraph(f"Replicate {index} of seed {seed}. A replay gives no verdict, so it is never a pass.")
    lines += ["", *terminal.table(_grid(batch))]
    for text in ([f"A failed fit: {note.failure}."] if note.failure else []) + note.messages:
        lines += terminal.paragraph(text)
    failure = pytest.fail.Exception("\n".join(lines), pytrace=False)
    # The debugger opens in the last frame of the traceback, which this makes the body's.
    place = TracebackType(None, frames[0], frames[0].f_lasti, frames[0].f_lineno) if frames else None
    return Outcome(result, failure.with_traceback(place))


def _keeping_frame(item: pytest.Function, body: Body, frames: list[FrameType]) -> Body:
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
    rows = []
    for position, column in enumerate(batch.layout.columns):
        one = take(batch.contents.records, (0, position))
        if one.failed == 1:
            outcome = "failed"
        elif column.kind == "band":
            outcome = percent(float(one.covered))
        else:
            outcome = "yes" if one.covered else "NO" if one.truth == one.truth else ""
        truth, estimate, low, high = (number(float(x), ".6g") for x in (one.truth, one.estimate, one.low, one.high))
        outcome += ", on a bound" if one.at_bound else ""
        rows.append([column.name, truth, estimate, number(float(one.stderr), ".3g"), low, high, outcome])
    rows += [
        [extra.label, "", "" if extra.kind == "word" else number(value, ".6g"), "", "", "", ""]
        for extra, value in zip(batch.layout.extras, batch.contents.extras[0], strict=True)
        if extra.kind != "rank"
    ]
    return Grid(["parameter", "truth", "estimate", "stderr", "low", "high", "covered"], rows)
