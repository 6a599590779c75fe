"""pytest-stochastic judges one mean. One parameter is its cheapest setting; four would take four tests."""

import os
from itertools import count

from by_hand import hits
from pytest_stochastic import stochastic_test

INDEX = count()


@stochastic_test(expected=0.95, bounds=(0, 1), variance=0.0475, atol=0.03, failure_prob=1e-3)
def test_healthy():
    return float(hits("0.9+ar", int(os.environ["SEED"]), next(INDEX))[0])
