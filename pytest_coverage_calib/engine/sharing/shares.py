"""One time limit for many checks, so that the first few cannot take all of it."""

import math
from collections.abc import Iterable

# The rest is for whoever needs it first, so that a limit with room to spare cuts no check short.
_RESERVED = 0.8


class Shares:
    def __init__(self, checks: Iterable[str], deadline: float) -> None:
        self._waiting, self._deadline = set(checks), deadline
        self._each = 0.0
        self._taken: dict[str, float] = {}

    def take(self, check: str, now: float) -> float:
        """Find when this check must stop, to leave the shares of those that have not begun."""
        if check in self._waiting and math.isfinite(self._deadline):
            # Of the time that is left when the first begins, since the real heads of all wells come before that.
            self._each = self._each or _RESERVED * (self._deadline - now) / len(self._waiting)
            self._waiting.remove(check)
            self._taken[check] = self._deadline - self._each * len(self._waiting)
        return self._taken.get(check, math.inf)
