"""The marker, and which one applies to a test."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import pytest

from .options import OPTIONS

if TYPE_CHECKING:
    from ..values import Bias, Width

MARKER = "coverage_check"


class Keywords(TypedDict, total=False):
    target: float
    tol: float | None
    expect: Mapping[str, tuple[float, float]]
    bias: float | Bias | Mapping[str, float | Bias | None] | None
    width: Width | Mapping[str, Width | None] | None
    tails: bool
    levels: Iterable[float]
    joint: bool
    params: str | Iterable[str]
    ignore: str | Iterable[str]
    runs: int | None
    saved_runs: int
    seed: int
    baseline: bool
    tolerate: type[Exception] | Iterable[type[Exception]]
    timeout: float | None
    share: bool
    decide: str


def coverage_check(*args: Any, **keywords: Unpack[Keywords]) -> pytest.MarkDecorator:
    """Run the body as replicates until the coverage and bias of what it records are decided.

    The same as `pytest.mark.coverage_check`.
    """
    marker: pytest.MarkDecorator = getattr(pytest.mark, MARKER)(*args, **keywords)
    return marker


def marker_of(item: pytest.Item) -> pytest.Mark | None:
    """A module's marker also reaches its doctests, which are no checks."""
    if not isinstance(item, pytest.Function) or item.get_closest_marker(MARKER) is None:
        return None
    return next(mark for mark in _closest_first(item) if mark.name == MARKER)


def keywords_of(item: pytest.Item) -> dict[str, Any]:
    """Give a check's keywords, with those that the command line overrides."""
    marker, options = marker_of(item), item.config.stash[OPTIONS]
    assert marker
    overrides = {"decide": options.decide, "baseline": options.against and options.against == "baseline"}
    return {**marker.kwargs, **{name: value for name, value in overrides.items() if value is not None}}


def _closest_first(item: pytest.Item) -> Iterator[pytest.Mark]:
    """Pytest's own order puts a function before its parameters, and may put a base class before its subclass."""
    yield from getattr(getattr(item, "callspec", None), "marks", ())
    for node in reversed(item.listchain()):
        for cls in node.obj.__mro__ if isinstance(node, pytest.Class) else ():
            own: Any = vars(cls).get("pytestmark", [])
            yield from (getattr(mark, "mark", None) or mark for mark in (own if isinstance(own, list) else [own]))
        yield from node.own_markers
