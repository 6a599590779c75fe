"""A worker with no tests left, which runs leases of other workers' checks."""

from collections.abc import Iterator
from contextlib import suppress

from ..recording.alarms import Overdue
from ..recording.batch import Batch
from .clock import CLOCK, Clock
from .fitter import Fitter
from .messages import Assignment, FindWork, Link


def assignments(link: Link, worker: str, clock: Clock = CLOCK) -> Iterator[Assignment]:
    while any(offer := link.ask(FindWork(worker))):
        if offer.assignment:
            yield offer.assignment
        else:
            clock.pause(4)


def help_with(fitter: Fitter, attempt: int) -> str | None:
    """Run leases while there are any. Returns why this worker must not, if so."""
    with fitter, suppress(Overdue):
        first = fitter.one(0)  # At once, so that this worker's imports overlap with the owner's.
        while not (orders := fitter.exchange(attempt, lease_size=0)).stop and not orders.known:
            fitter.clock.pause()
        if orders.known and not orders.stop and (objection := _objection(fitter, Batch.decode(orders.known), first)):
            return objection
        while fitter.work(fitter.exchange(attempt, fitter.lease_size).lease):
            pass
    return None


def _objection(fitter: Fitter, known: Batch, first: Batch) -> str | None:
    if known.start != 0 or first.layout is None:
        first = fitter.one(known.start)
    if first.error:
        return f"replicate {known.start} raised {first.error} there, but not on the owner."
    if not first.starts_like(fitter.one(known.start)):
        return (
            f"replicate {known.start} gave two different results, so a fixture or module keeps state, such as a "
            "generator. Draw from calib.rng, or replicates cannot be shared, replayed or resumed."
        )
    if not known.starts_like(first):
        return f"replicate {known.start} gave another result there, so a fixture's value differs between workers."
    return None
