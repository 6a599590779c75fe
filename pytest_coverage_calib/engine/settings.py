"""The keywords of a check, validated."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

from ..stats.sides import Band
from ..values import Bias, CalibError, require_level, require_number, require_whole

MOST_RUNS = 10_000_000
LARGEST_SEED = 2**63 - 1
DEFAULT_BIAS = 0.25
_LEAST_TOL = 1e-7
# Longer than this, some systems' timers overflow.
_LONGEST_TIMEOUT = 10_000_000
DEFAULT_ALPHA, DEFAULT_BETA = 0.001, 0.01

Value = TypeVar("Value")


class Column(NamedTuple):
    """One thing that replicates record: a parameter, or a stretch of a band."""

    name: str
    short_name: str
    fit: str
    is_band: bool
    nuisance: bool

    def matches(self, pattern: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for name in (self.name, self.short_name))


@dataclass(frozen=True)
class Settings:
    target: float = 0.95
    tol: float | None = 0.03
    expect: dict[str, tuple[float, float]] = field(default_factory=dict)
    bias: dict[str, float | Bias | None] | float | Bias | None = DEFAULT_BIAS
    params: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    runs: int | None = None
    seed: int = 0
    baseline: bool = False
    tolerate: tuple[type[Exception], ...] = ()
    timeout: float | None = None
    share: bool = True
    alpha: float = DEFAULT_ALPHA
    beta: float = DEFAULT_BETA

    @classmethod
    def parse(cls, keywords: Mapping[str, Any], alpha: float = DEFAULT_ALPHA, beta: float = DEFAULT_BETA) -> "Settings":
        known = [entry.name for entry in fields(cls) if entry.name not in ("alpha", "beta")]
        for name in keywords:
            if name not in known:
                guess = "".join(f" Did you mean {close}=?" for close in get_close_matches(name, known, 1))
                raise CalibError(f"{name}= is not a keyword of a check.{guess} There are {', '.join(known)}.")
        target = require_level("target", keywords.get("target", 0.95))
        require_number("target", target, "a fraction from 0.001 to 0.999999", lambda t: 0.001 <= t <= 0.999999)
        tol = keywords.get("tol", _default_tol(target))
        if tol is not None:
            most = min(target, 0.5)
            wanted = f"a fraction from {_LEAST_TOL:g} to under {most:g}, such as 0.03"
            tol = require_number("tol", tol, wanted, lambda t: _LEAST_TOL <= t < most)
        runs, timeout, params = (keywords.get(name) for name in ("runs", "timeout", "params"))
        return cls(
            target=target,
            tol=tol,
            expect=_ranges(keywords.get("expect"), target),
            bias=_bias_limits(keywords.get("bias", DEFAULT_BIAS)),
            params=None if params is None else _patterns("params", params),
            ignore=_patterns("ignore", keywords.get("ignore") or ()),
            runs=None if runs is None else require_whole("runs", runs, 1, MOST_RUNS),
            seed=require_whole("seed", keywords.get("seed", 0), 0, LARGEST_SEED),
            baseline=_switch("baseline", keywords.get("baseline", False)),
            tolerate=_exceptions(keywords.get("tolerate") or ()),
            timeout=None if timeout is None else _seconds(timeout),
            share=_switch("share", keywords.get("share", True)),
            alpha=require_risk("alpha", alpha),
            beta=require_risk("beta", beta),
        )

    def judges(self, column: Column) -> bool:
        if any(map(column.matches, self.ignore)):
            return False
        if self.params is None:
            return self.baseline or not column.nuisance
        return any(map(column.matches, self.params))

    def needs_truth(self, column: Column) -> bool:
        return self.judges(column) and not (column.nuisance and self.baseline)

    @property
    def default_band(self) -> Band | None:
        return None if self.tol is None else Band.around(self.target, self.tol)

    def band(self, column: Column) -> Band | None:
        expected = _most_specific(self.expect, column, None)
        band = self.default_band if expected is None else Band.expected(*expected, self.target)
        return band if band and band.sides else None

    def bias_limit(self, column: Column) -> float | Bias | None:
        if column.is_band:
            return None
        return _most_specific(self.bias, column, DEFAULT_BIAS) if isinstance(self.bias, dict) else self.bias

    def check_patterns(self, columns: list[Column], unfitted: list[Column]) -> None:
        """A pattern that does nothing is most likely a typing error, and would leave something unjudged."""
        limits: dict[str, Any] = {"expect": self.expect, "bias": self.bias if isinstance(self.bias, dict) else {}}
        names = ", ".join(column.name for column in columns)
        for keyword, patterns in ({"params": self.params or (), "ignore": self.ignore} | limits).items():
            for pattern in patterns:
                among = columns + unfitted if keyword == "ignore" else columns
                matched = [column for column in among if column.matches(pattern)]
                if not matched:
                    raise CalibError(f"{pattern!r} in {keyword}= matches nothing. The names are {names}.")
                if keyword in limits and limits[keyword][pattern] and not any(map(self.judges, matched)):
                    raise CalibError(
                        f"{pattern!r} in {keyword}= matches only {', '.join(c.name for c in matched)}, which is "
                        f"not judged. Select it with params=, or take it out of {keyword}=."
                    )


def require_risk(name: str, value: Any) -> float:
    return require_number(name, value, "a probability from 1e-9 to 0.2", lambda risk: 1e-9 <= risk <= 0.2)


def _default_tol(target: float) -> float:
    return round(min(0.03, 0.6 * (1 - target)), 12)


def _seconds(timeout: Any) -> float:
    wanted = f"seconds above 0 and up to {_LONGEST_TIMEOUT:,}, or None for no limit"
    return require_number("timeout", timeout, wanted, lambda seconds: 0 < seconds <= _LONGEST_TIMEOUT)


def _most_specific(by_pattern: Mapping[str, Value], column: Column, default: Value) -> Value:
    matching = [pattern for pattern in by_pattern if column.matches(pattern)]
    if not matching:
        return default
    return by_pattern[max(matching, key=lambda p: (p == column.name, p == column.short_name, len(p) - p.count("*")))]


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
        roomy = Band.around(target, _default_tol(target))
        raise CalibError(
            f"{where}=({low:.12g}, {high:.12g}) cannot be used: it ends on the target of {target:g}, so exactly "
            "calibrated intervals would pass or fail by chance. Leave room, as in "
            f"({max(roomy.low, 0) if at_low else low:g}, {roomy.high if at_high else high:g})."
        )


def _bias_limits(value: Any) -> dict[str, float | Bias | None] | float | Bias | None:
    def limit(name: str, given: Any) -> float | Bias | None:
        if given is None or isinstance(given, Bias):
            return given
        return require_number(name, given, "above 0 standard deviations, a Bias(...) or None", lambda sds: sds > 0)

    if isinstance(value, Mapping):
        return {pattern: limit(f"bias[{pattern!r}]", value[pattern]) for pattern in _patterns("bias", value)}
    return limit("bias", value)
