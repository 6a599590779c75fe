"""One time limit for many checks, so that the first few cannot take all of it."""

import math
from collections.abc import Iterable

# The rest is for whoever needs it first, so that a limit with room to spare cuts no check short.
_RESERVED = 0.8


class Shares:
    def __init__(self, checks: Iterable[str], now: float, deadline: float) -> None:
        self._waiting, self._deadline = set(checks), deadline
        self._each = _RESERVED * (deadline - now) / max(len(self._waiting), 1)
        self._taken: dict[str, float] = {}

    def take(self, check: str) -> float:
        """When this check must stop, to leave the shares of those that have not begun."""
        if check in self._waiting and math.isfinite(self._deadline):
            self._waiting.remove(check)
            self._taken[check] = self._deadline - self._each * len(self._waiting)
        return self._taken.get(check, math.inf)
