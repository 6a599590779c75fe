"""Time, for all that shares a check. Tests bring their own."""

import time

_PAUSE_SECONDS = 0.005


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def pause(self, times: int = 1) -> None:
        time.sleep(times * _PAUSE_SECONDS)


CLOCK = Clock()
