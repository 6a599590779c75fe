"""A twin is simulated from the user's own estimates. Her client must not read that those are the truth."""

import math

from ..engine.result import CheckResult


def is_twin(result: CheckResult) -> bool:
    return bool(result.model) or any(not math.isnan(one.well.estimate) for one in result.parameters)


def truth_noun(result: CheckResult) -> str:
    """Name what a parameter's intervals should hold. What a band should hold is no estimate, and stays "the truth"."""
    return "the original estimate" if is_twin(result) else "the truth"
