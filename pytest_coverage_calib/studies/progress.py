"""A progress bar in terminals and notebooks."""

import sys
import threading
from typing import Any

from ..engine.judging.check import Check
from ..text import percent, printable

_PATIENCE_SECONDS = 10


def progress_bar(name: str, unit: str, wanted: bool | None, total: int | None = None, *, is_brief: bool = False) -> Any:
    """Make a bar. That of work which `is_brief` as a rule shows only once it has taken long."""
    from tqdm import tqdm  # As text, which a notebook shows without widgets.

    # Its own lock would fix the start method of multiprocessing, and its monitor is a thread that stays.
    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(threading.RLock())

    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    # In a log or an editor's console, only a long call says anything, and then seldom.
    pace = (
        {"delay": 0.1}
        if (is_watched and not is_brief) or wanted
        else {"delay": _PATIENCE_SECONDS, "mininterval": _PATIENCE_SECONDS}
    )
    shown = sys.stderr is not None and wanted is not False
    return bar(
        desc=printable(name),
        unit=f" {unit}",
        total=total,
        **pace,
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
