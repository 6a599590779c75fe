"""Which replicates of one check are still to do, leased or finished. Results are opaque bytes here."""

from bisect import insort
from collections.abc import Callable, Sequence

from ..storage.entries import Finished, Span

# A check that may stop at any replicate leases no more than this share of what it has read, to all workers.
_SHARE_AHEAD = 0.04
_BYTES_PER_READ = 2**21

Payload = bytes | Callable[[], bytes]


class Ledger:
    """Not thread-safe. A worker holds one lease at a time; results come back out in index order."""

    def __init__(self, limit: int, *, stops_early: bool, alone: frozenset[int] = frozenset()) -> None:
        self.limit = limit
        self.read = 0
        self.leases: dict[str, Span] = {}
        self.alone = set(alone)
        self._stops_early = stops_early
        self._returned: list[Span] = []
        self._fresh = 0
        self._error_at: int | None = None
        self._finished: dict[int, tuple[int, Payload]] = {}

    @property
    def _end(self) -> int:
        return self.limit if self._error_at is None else min(self.limit, self._error_at)

    @property
    def has_work(self) -> bool:
        return (self._returned[0].start if self._returned else self._fresh) < self._end

    def restore(self, stored: Sequence[tuple[Span, Payload]]) -> list[Span]:
        """Take in existing results before anything is leased. Returns those taken, joined where they meet."""
        taken: list[Span] = []
        for span, payload in sorted(stored, key=lambda entry: entry[0]):
            if self._fresh <= span.start:
                self._give_back(Span(self._fresh, span.start))
                self._finished[span.start], self._fresh = (span.stop, payload), span.stop
                taken.append(Span(taken.pop().start, span.stop) if taken and taken[-1].stop == span.start else span)
        return taken

    def lease(self, worker: str, lease_size: int) -> Span | None:
        if not self.has_work:
            return None
        workers = len(self.leases) + 1
        start, stop = self._returned.pop(0) if self._returned else (self._fresh, self._end)
        # Near the end, leases shrink so that all workers finish together.
        fair = self.read * _SHARE_AHEAD / workers if self._stops_early else (self._end - start) / (2 * workers)
        cut = min(stop, self._end, start + max(1, min(lease_size, int(fair))))
        if self.alone:
            cut = next((max(index, start + 1) for index in range(start, cut) if index in self.alone), cut)
        if start == self._fresh:
            self._fresh = cut
        else:
            self._give_back(Span(cut, stop))
        self.leases[worker] = Span(start, cut)
        return self.leases[worker]

    def hand_in(self, worker: str, results: list[Finished]) -> None:
        """Accept a lease or its front, and take the rest back. Nothing past an error is leased again."""
        for (start, stop), payload, is_error in results:
            self._finished[start] = stop, payload
            self.leases[worker] = Span(stop, self.leases[worker].stop)
            if is_error:
                self._error_at = min(start, self._error_at if self._error_at is not None else start)
        self.release(worker)

    def abandon(self, worker: str) -> None:
        """End the check's leases here, since nobody can run the first replicate of this one."""
        self._error_at = min(self.leases.pop(worker).start, self._end)

    def release(self, worker: str) -> Span | None:
        """Take back what is left of a lease."""
        span = self.leases.pop(worker, None)
        if span:
            self._give_back(span)
        return span

    def take_ready(self) -> list[bytes]:
        ready: list[bytes] = []
        size = 0
        while self.read in self._finished and size < _BYTES_PER_READ:
            self.read, payload = self._finished.pop(self.read)
            ready.append(payload if isinstance(payload, bytes) else payload())
            size += len(ready[-1])
        return ready

    def _give_back(self, span: Span) -> None:
        if span.start < span.stop:
            insort(self._returned, span)
