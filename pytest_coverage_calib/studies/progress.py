"""A progress bar in terminals and notebooks."""

import sys
import threading
from typing import Any

from ..engine.judging.check import Check
from ..text import percent, printable


def progress_bar(name: str, unit: str, wanted: bool | None, total: int | None = None) -> Any:
    from tqdm import tqdm  # As text, which a notebook shows without widgets.

    # Its own lock would fix the start method of multiprocessing, and its monitor is a thread that stays.
    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(threading.RLock())

    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    shown = is_watched if wanted is None else wanted
    return bar(
        desc=printable(name),
        unit=f" {unit}",
        total=total,
        delay=0.1,
        leave=False,
        smoothing=0,
        miniters=0,
        disable=not shown,
    )


def show_runs(bar: Any, check: Check) -> None:
    bar.total = check.judge.limit
    if worst := check.worst_coverage():
        floor = f"; under {percent(worst.floor, 0)} is ruled out" if worst.floor else ""
        bar.set_postfix_str(f"worst {printable(worst.name)} {percent(worst.coverage)}{floor}", refresh=False)
    bar.update(check.table.size - bar.n)
