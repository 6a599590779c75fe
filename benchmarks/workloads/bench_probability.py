"""pytest-probability with the same claims as a check: above 89% and under 99%, for each of four parameters.

Each of the eight gates is a case of its own. They share their fits through a cache, so they must stay on one
worker; their confidence is set for risks near those of a check, which `error_rates.py` shows.
"""

import os
from collections import defaultdict
from itertools import count

import pytest
from by_hand import hits

INDICES = defaultdict(count)


@pytest.mark.parametrize("parameter", range(4))
@pytest.mark.parametrize(
    "covered",
    [
        pytest.param(covered, marks=pytest.mark.probability(min_rate=rate, confidence=confidence, runs=2000))
        for covered, rate, confidence in ((True, 0.89, 0.97), (False, 0.01, 0.98))
    ],
)
def bench_healthy(covered, parameter):
    assert hits("0.9+ar", int(os.environ["SEED"]), next(INDICES[covered, parameter]))[parameter] == covered
