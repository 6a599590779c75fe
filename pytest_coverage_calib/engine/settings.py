"""The keywords of a check, validated."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..limits import DECIDE, DEFAULT_ALPHA, DEFAULT_BETA, RISK, RUNS, SECONDS, SEED, TARGET, TOL
from ..stats.sides import Allowed
from ..text import listed
from ..values import AS_FLAGS, Bias, CalibError, Spelling, Width, require_number
from .column import Column

DEFAULT_BIAS, SAVED_RUNS = 0.25, 1000
# These change a replicate. The others only judge it, or say who runs it and when to stop.
IN_THE_KEY = ("target", "seed", "params", "ignore", "tolerate", "timeout", "baseline", "levels", "joint")


@dataclass(frozen=True)
class Settings:
    target: float = 0.95
    tol: float | None = 0.03
    expect: dict[str, tuple[float, float]] = field(default_factory=dict)
    bias: dict[str, float | Bias | None] | float | Bias | None = DEFAULT_BIAS
    width: dict[str, Width | None] | Width | None = None
    tails: bool = False
    levels: tuple[float, ...] = ()
    joint: bool = False
    params: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    runs: int | None = None
    saved_runs: int | None = None
    seed: int = 0
    baseline: bool = False
    tolerate: tuple[type[Exception], ...] = ()
    timeout: float | None = None
    share: bool = True
    decide: str = "first"
    alpha: float = DEFAULT_ALPHA
    beta: float = DEFAULT_BETA
    on_bound: tuple[str, ...] = ()
    """Names whose truth is on a bound. Any estimator is biased there, and may rightly always cover."""
    twin_noise: str = "own"
    """The kind of noise that a twin gets, unless the body says."""
    spelling: Spelling = AS_FLAGS

    @classmethod
    def parse(cls, keywords: Mapping[str, Any], alpha: float = DEFAULT_ALPHA, beta: float = DEFAULT_BETA) -> Settings:
        known = [
            entry.name
            for entry in fields(cls)
            if entry.name not in ("alpha", "beta", "on_bound", "twin_noise", "spelling")
        ]
        for name in keywords:
            if name not in known:
                guess = "".join(f" Did you mean {close}=?" for close in get_close_matches(name, known, 1))
                raise CalibError(f"{name}= is not a keyword of a check.{guess} There are {', '.join(known)}.")
        target, params = TARGET.require("target", keywords.get("target", 0.95)), keywords.get("params")
        if (tol := TOL.optional("tol", keywords.get("tol", _default_tol(target)))) is not None:
            require_number("tol", tol, f"under the target, {target:g}", lambda value: value < target)
        if (beyond := [name for name in ("tails", "levels", "joint") if np.any(keywords.get(name))]) and tol is None:
            raise CalibError(f"{beyond[0]}= takes its limits from tol, which is None. Give tol a value.")
        expect = _ranges(keywords.get("expect"), target)
        if beyond and (off := [name for name, (low, high) in expect.items() if not low < target < high]):
            raise CalibError(
                f"expect[{off[0]!r}] says that its intervals are not calibrated, so {beyond[0]}= could never pass. "
                "Judge that name in a check of its own, or use a baseline."
            )
        return cls(
            target=target,
            tol=tol,
            expect=expect,
            bias=_bias_limits(keywords.get("bias", DEFAULT_BIAS)),
            width=_width_limits(keywords.get("width")),
            tails=_switch("tails", keywords.get("tails", False)),
            levels=_levels(keywords.get("levels"), target),
            joint=_switch("joint", keywords.get("joint", False)),
            params=None if params is None else _patterns("params", params),
            ignore=_patterns("ignore", keywords.get("ignore") or ()),
            runs=RUNS.optional("runs", keywords.get("runs")),
            saved_runs=RUNS.optional("saved_runs", keywords.get("saved_runs")),
            seed=SEED.require("seed", keywords.get("seed", 0)),
            baseline=_switch("baseline", keywords.get("baseline", False)),
            tolerate=_exceptions(keywords.get("tolerate") or ()),
            timeout=SECONDS.optional("timeout", keywords.get("timeout")),
            share=_switch("share", keywords.get("share", True)),
            decide=_one_of("decide", keywords.get("decide", "first"), DECIDE),
            alpha=RISK.require("alpha", alpha),
            beta=RISK.require("beta", beta),
        )

    def judges(self, column: Column) -> bool:
        if column.is_view:  # Only judged names have views.
            return True
        if any(map(column.matches, self.ignore)):
            return False
        if self.params is None:
            return self.baseline or not column.nuisance
        return any(map(column.matches, self.params))

    def needs_truth(self, column: Column) -> bool:
        return self.judges(column) and not (column.nuisance and self.baseline)

    @property
    def default_allowed(self) -> Allowed | None:
        return None if self.tol is None else Allowed.around(self.target, self.tol)

    def tol_of(self, column: Column) -> float | None:
        """Give a column's tolerance, which for a view is scaled to the spread at its own level."""
        if not (column.is_view and self.tol):
            return self.tol
        scale = math.sqrt(column.level * (1 - column.level) / (self.target * (1 - self.target)))
        return float(f"{self.tol * scale:.2g}")

    def allowed(self, column: Column) -> Allowed | None:
        expected = _most_specific(self.expect, column, None)
        allowed = self.default_allowed if expected is None else Allowed.expected(*expected, self.target)
        if column.is_view:
            allowed = Allowed.around(column.level, self.tol_of(column) or 0)
            bases = [
                self.allowed(Column.parameter(name.removeprefix(column.group), column.group)) for name in column.of
            ]
            # An edge that is open for a parameter is open for its views.
            low, high = (all(base and edge in base.sides for base in bases) for edge in ("low", "high"))
            allowed = Allowed(low * max(allowed.low, 0.4 * column.level), allowed.high if high else 1.0, column.level)
        if allowed and column.name in self.on_bound:
            allowed = replace(allowed, high=1.0)
        return allowed if allowed and allowed.sides else None

    def bias_limit(self, column: Column) -> float | Bias | None:
        if column.kind != "parameter" or column.name in self.on_bound:
            return None
        return _most_specific(self.bias, column, DEFAULT_BIAS) if isinstance(self.bias, dict) else self.bias

    def width_limit(self, column: Column) -> Width | None:
        if column.is_view:
            return None
        return _most_specific(self.width, column, None) if isinstance(self.width, dict) else self.width

    def for_columns(self, columns: list[Column]) -> Settings:
        """Drop the patterns that match none of these columns, for one model among many."""

        def hits(patterns: Iterable[str]) -> tuple[str, ...]:
            return tuple(pattern for pattern in patterns if any(column.matches(pattern) for column in columns))

        def narrowed(limits: Any) -> Any:
            return {pattern: limits[pattern] for pattern in hits(limits)} if isinstance(limits, dict) else limits

        return replace(
            self,
            params=None if self.params is None else hits(self.params),
            ignore=hits(self.ignore),
            expect=narrowed(self.expect),
            bias=narrowed(self.bias),
            width=narrowed(self.width),
        )

    def check_patterns(
        self, columns: list[Column], unfitted: list[Column], judges: Callable[[Column], bool] | None = None
    ) -> None:
        """Refuse a pattern that does nothing: it is most likely a typing error, and leaves something unjudged."""
        given: dict[str, Any] = {"expect": self.expect, "bias": self.bias, "width": self.width}
        limits = {keyword: value for keyword, value in given.items() if isinstance(value, dict)}
        names = listed([column.name for column in columns if not column.is_view], 40).replace(" and ", ", ")
        for keyword, patterns in ({"params": self.params or (), "ignore": self.ignore} | limits).items():
            for pattern in patterns:
                among = columns + unfitted if keyword == "ignore" else columns
                matched = [column for column in among if column.matches(pattern)]
                if not matched:
                    raise CalibError(f"{pattern!r} in {keyword}= matches nothing. The names are {names}.")
                if keyword in limits and limits[keyword][pattern] and not any(map(judges or self.judges, matched)):
                    raise CalibError(
                        f"{pattern!r} in {keyword}= matches only {', '.join(c.name for c in matched)}, which is "
                        f"not judged. Select it with params=, or take it out of {keyword}=."
                    )


def _default_tol(target: float) -> float:
    return round(min(0.03, 0.6 * (1 - target)), 12)


def _most_specific[Value](by_pattern: Mapping[str, Value], column: Column, default: Value) -> Value:
    matching = [pattern for pattern in by_pattern if column.matches(pattern)]
    if not matching:
        return default
    return by_pattern[max(matching, key=lambda p: (p == column.name, p == column.short_name, len(p) - p.count("*")))]


def _one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise CalibError(f"{name}={value!r} cannot be used: it must be {' or '.join(map(repr, choices))}.")
    return str(value)


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise CalibError(f"{name}={value!r} cannot be used: it must be True or False.")
    return value


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _patterns(name: str, value: Any) -> tuple[str, ...]:
    patterns = _as_tuple(value)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise CalibError(f"{name}={value!r} cannot be used: it must hold names or globs, such as 'rain_*'.")
    return tuple(sorted(patterns)) if isinstance(value, set | frozenset) else patterns


def _exceptions(value: Any) -> tuple[type[Exception], ...]:
    kinds = _as_tuple(value)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise CalibError(f"tolerate={value!r} cannot be used: it must hold exception types, such as ValueError.")
    return kinds


def _ranges(value: Any, target: float) -> dict[str, tuple[float, float]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise CalibError(f"expect={value!r} cannot be used: write {{'name or glob': (low, high)}}.")
    ranges = {}
    for pattern in _patterns("expect", value):
        where = f"expect[{pattern!r}]"
        ends = [
            require_number(where, end, "a fraction from 0 to 1", lambda e: 0 <= e <= 1)
            for end in _as_tuple(value[pattern])
        ]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise CalibError(f"{where}={value[pattern]!r} cannot be used: write (low, high), such as (0.2, 0.5).")
        ranges[pattern] = (ends[0], ends[1])
        _require_room_at_target(where, *ranges[pattern], target)
    return ranges


def _require_room_at_target(where: str, low: float, high: float, target: float) -> None:
    hair = 0.01 * min(target, 1 - target)
    at_low, at_high = abs(low - target) < hair, abs(high - target) < hair
    if at_low or at_high:
        roomy = Allowed.around(target, _default_tol(target))
        raise CalibError(
            f"{where}=({low:.12g}, {high:.12g}) cannot be used: it ends on the target of {target:g}, so exactly "
            "calibrated intervals would pass or fail by chance. Leave room, as in "
            f"({max(roomy.low, 0) if at_low else low:g}, {roomy.high if at_high else high:g})."
        )


def _one_or_by_pattern[Value](keyword: str, value: Any, limit: Callable[[str, Any], Value]) -> dict[str, Value] | Value:
    if isinstance(value, Mapping):
        return {pattern: limit(f"{keyword}[{pattern!r}]", value[pattern]) for pattern in _patterns(keyword, value)}
    return limit(keyword, value)


def _bias_limits(value: Any) -> dict[str, float | Bias | None] | float | Bias | None:
    def limit(name: str, given: Any) -> float | Bias | None:
        if given is None or isinstance(given, Bias):
            return given
        return require_number(name, given, "above 0 standard deviations, a Bias(...) or None", lambda sds: sds > 0)

    return _one_or_by_pattern("bias", value, limit)


def _width_limits(value: Any) -> dict[str, Width | None] | Width | None:
    def limit(name: str, given: Any) -> Width | None:
        if given is None or isinstance(given, Width):
            return given
        raise CalibError(
            f"{name}={given!r} cannot be used: write Width(rel=0.2) for 20% of the truth, or Width(abs=...)."
        )

    return _one_or_by_pattern("width", value, limit)


def _levels(value: Any, target: float) -> tuple[float, ...]:
    given = () if value is None else _as_tuple(value)
    return tuple(sorted({TARGET.require("levels", level) for level in given} - {target}))
