"""A progress bar in terminals and notebooks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..engine.judging.check import Check
from ..text import percent, printable


@contextmanager
def progress_bar(name: str, wanted: bool | None) -> Iterator[Callable[[Check], None]]:
    if not (wanted or (wanted is None and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())))):
        yield lambda check: None
        return
    from tqdm import tqdm

    def show(check: Check) -> None:
        bar.total = check.judge.limit
        if worst := check.worst_coverage():
            bar.set_postfix_str(f"worst {printable(worst[0])} {percent(worst[1])}", refresh=False)
        bar.update(check.table.size - bar.n)

    # As text, which a notebook shows without widgets.
    with tqdm(desc=printable(name), unit=" runs", delay=0.1, leave=False) as bar:
        yield show
