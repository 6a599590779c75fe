"""Lets one loop drive one check or many: a check is a generator that yields whenever it has to wait."""

import time
from collections.abc import Callable, Generator
from typing import Any

from ..recording.alarms import Overdue, alarm
from ..recording.runner import TURN
from .clock import CLOCK, Clock
from .messages import AskTime, Link

type Call = Callable[[Any], Any]
"""Work for any worker, which is given the check's body."""

type Steps[Result] = Generator[Call | None, Any, Result]
"""Yields None to wait for runs, or a call. It is sent the call's result, or thrown its error or `Overdue`."""


def call_until(call: Call, body: object, deadline: float) -> Any:
    """Raise `Overdue` at the deadline, which is by the wall clock so that it holds in other processes too."""
    if time.time() > deadline:
        raise Overdue
    with TURN, alarm(deadline - time.time(), Overdue):
        return call(body)


def deadline_of(link: Link) -> float:
    """Find when work that begins now must end; in the past if none may begin."""
    stop, seconds = link.ask(AskTime())
    return 0 if stop else time.time() + seconds


def run_here[Result](steps: Steps[Result], link: Link, body: object = None, clock: Clock = CLOCK) -> Result:
    """Drive the steps to their end, with all their calls in this process."""
    resume: Callable[[Any], Call | None] = steps.send
    answer: Any = None
    while True:
        try:
            call = resume(answer)
        except StopIteration as end:
            result: Result = end.value
            return result
        try:
            resume, answer = steps.send, call and call_until(call, body, deadline_of(link))
            if call is None:
                clock.pause()
        except BaseException as error:
            resume, answer = steps.throw, error
