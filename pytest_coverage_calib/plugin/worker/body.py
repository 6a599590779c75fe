"""A test function as the body of a replicate, in which pytest's own tools work as in a plain test."""

import inspect
import unittest
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from ...engine.signatures import signature_of
from ...values import CalibError

if TYPE_CHECKING:
    from ...engine.recording.replicate import Replicate

__tracebackhide__ = True

Body = Callable[[], object]
_LEAVING = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
PYTESTS_OWN_DISPLAY = pytest.StashKey[object]()


def body_of(item: pytest.Function, replicate: Replicate) -> Body:
    parameters = signature_of(item.obj).parameters
    wanted = [
        name for name in parameters if name in item.funcargs and parameters[name].default is inspect.Parameter.empty
    ]
    body: Body = _refusing_to_leave(
        item, replicate, partial(item.obj, **{name: item.funcargs[name] for name in wanted})
    )
    if "subtests" in item.funcargs:
        body = _with_subtests(item.funcargs["subtests"], body)
    # `catch_warnings(record=True)` puts Python's own function back, which is how a fixture's recorder shows.
    if warnings.showwarning is not item.stash.get(PYTESTS_OWN_DISPLAY, warnings.showwarning):
        body = _with_recorder(item.funcargs.get("recwarn"), warnings.showwarning, body)
    return body


def _refusing_to_leave(item: pytest.Function, replicate: Replicate, body: Body) -> Body:
    """A skip or xfail in the first replicate is the test's. A later one would excuse all the earlier replicates."""
    markers = item.own_markers

    def refusal(reason: object) -> CalibError:
        return CalibError(
            f"A skip or xfail was called in replicate {replicate.index} ({reason}), which would throw the earlier ones "
            "away. Do that in the first replicate or in a fixture; for a fit that failed, use tolerate=."
        )

    def run() -> object:
        known = len(markers)
        try:
            return body()
        except _LEAVING as error:
            if replicate.index:
                raise refusal(error) from None
            raise
        finally:
            if len(markers) > known and replicate.index:
                added, markers[known:] = markers[known:], []
                if any(mark.name == "xfail" and mark not in markers for mark in added):
                    raise refusal("a mark was added")

    return run


def _with_subtests(subtests: Any, body: Body) -> Body:
    """The body goes on after a failed subtest, which then fails its replicate, on whichever worker that ran."""
    failures: list[tuple[str, BaseException]] = []

    @contextmanager
    def test(msg: str | None = None, **labels: Any) -> Iterator[None]:
        try:
            yield
        except _LEAVING:
            pass
        except pytest.exit.Exception:
            raise
        except (Exception, pytest.fail.Exception) as error:
            names = ([repr(msg)] if msg else []) + [f"{name}={value!r}" for name, value in labels.items()]
            failures.append((" ".join(["The subtest", *names]), error))

    def run() -> object:
        failures.clear()
        subtests.test = test
        try:
            return body()
        finally:
            del subtests.test
            for title, error in failures[:1]:
                raise pytest.fail.Exception(f"{title} failed: {error!r}") from error

    return run


def _with_recorder(recwarn: Any, record: Callable[..., None], body: Body) -> Body:
    def run() -> object:
        count = warnings.showwarning

        def show(*warning: Any, **details: Any) -> None:
            record(*warning, **details)
            count(*warning, **details)

        if recwarn is not None:
            recwarn.clear()
        with warnings.catch_warnings():  # Also forgets which warnings have been shown once.
            warnings.showwarning = show
            return body()

    return run
