"""Numbers and names as text."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real


def percent(share: float, digits: int = 1) -> str:
    return "" if math.isnan(share) else f"{100 * share:.{digits}f}%"


def level(share: float) -> str:
    return f"{100 * share:.4g}%"


def percent_beside(share: float, edges: Iterable[float]) -> str:
    """Format a share with enough digits to show on which side of an edge it lies."""
    digits = 1
    while digits < 5 and any(
        abs(share - edge) > 1e-9 and percent(share, digits) == percent(edge, digits) for edge in edges
    ):
        digits += 1
    return percent(share, digits)


def number(value: float, spec: str = ".4g") -> str:
    if math.isnan(value):
        return ""
    if spec == ".4g" and 9999 <= abs(value) < 1e6:
        return format(value, ".0f")
    return format(value, "+.1e" if spec.endswith("f") and abs(value) >= 1000 else spec)


def stated(estimate: float, low: float, high: float) -> dict[str, str]:
    """Format an estimate and its interval, with enough digits to tell the ends apart even far above sea level."""
    spec = next((spec for spec in (".4g", ".5g", ".6g", ".7g") if number(low, spec) != number(high, spec)), ".4g")
    ends = number(low, spec), number(high, spec)
    return {"estimate": number(estimate, spec), "stated interval": " to ".join(ends) if all(ends) else ""}


def warranted_place(estimate: float, ends: Iterable[float]) -> int:
    """Find the power of ten at which an interval's shorter arm has two digits, or one if that is 3 or more."""
    arms = [arm for end in ends if 0 < (arm := abs(end - estimate)) < math.inf]
    # An arm that a bound cuts short says nothing of the precision.
    arm = max(min(arms), max(arms) / 10) if arms else abs(estimate) / 10
    return math.floor(math.log10(arm / 3)) if 0 < arm < math.inf else 0


def rounded(place: int, value: float, rounding: Callable[[float], int] = round) -> str:
    if not math.isfinite(value):
        return number(value)
    return f"{rounding(round(value / 10.0**place, 6)) * 10.0**place:z.{max(-place, 0)}f}"


def allowed_range(low: float, high: float) -> str:
    if low == 0:
        return f"up to {level(high)}"
    return f"{level(low)} or more" if high == 1 else f"{level(low)} to {level(high)}"


def times(factor: float) -> str:
    return f"{factor:.1f} times" if factor < 10 else f"{factor:,.0f} times"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def listed(names: list[str], most: int = 4) -> str:
    names = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape control characters, and those that the encoding lacks."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def label_of(value: object, otherwise: str) -> float | str:
    """Turn a swept value into plain data. One without a short text of its own goes by `otherwise`."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return int(value) if isinstance(value, Integral) else float(value)
    name = getattr(value, "__name__", None) or getattr(value, "name", None)
    text = name if isinstance(name, str) and name != "<lambda>" else str(value)
    is_short = isinstance(value, str) or (len(text) <= 60 and " at 0x" not in text and "\n" not in text)
    return text if is_short else otherwise
