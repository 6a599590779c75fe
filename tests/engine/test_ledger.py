from hypothesis import given
from hypothesis import strategies as st

from pytest_coverage_calib.engine.sharing.ledger import Ledger
from pytest_coverage_calib.engine.storage.entries import Finished, Span


def finished(start, stop, error=False):
    return [Finished(Span(start, stop), f"{start} {stop}".encode(), error)]


@given(st.randoms(use_true_random=True), st.integers(1, 300), st.booleans())
def test_every_replicate_is_read_once_in_order_whatever_workers_do(random, limit, stops_early):
    ledger, read = Ledger(limit, stops_early=stops_early), []
    stored = [Span(start, start + 5) for start in range(0, limit - 5, 5) if random.random() < 0.3]
    taken = ledger.restore([(span, lambda span=span: finished(*span)[0].batch) for span in stored])
    assert [index for span in taken for index in range(*span)] == [index for span in stored for index in range(*span)]
    while ledger.read < limit:
        worker = random.choice("abc")
        if worker not in ledger.leases:
            ledger.lease(worker, random.randint(1, 40))
        elif random.random() < 0.2:
            ledger.release(worker)
        else:
            start, stop = ledger.leases[worker]
            ledger.hand_in(worker, finished(start, random.randint(start + 1, stop)))
        read += [index for payload in ledger.take_ready() for index in range(*map(int, payload.split()))]
    assert read == list(range(limit))


def test_nothing_is_leased_past_an_error():
    ledger = Ledger(100, stops_early=True)
    assert [ledger.lease(worker, 1) for worker in "ab"] == [(0, 1), (1, 2)]
    ledger.hand_in("b", finished(1, 2, error=True))
    ledger.release("a")
    assert [ledger.lease(worker, 9) for worker in "ab"] == [(0, 1), None]


def test_a_suspect_is_leased_alone():
    ledger = Ledger(1000, stops_early=False, alone=frozenset({3}))
    assert [ledger.lease(worker, 10) for worker in "abc"] == [(0, 3), (3, 4), (4, 14)]
