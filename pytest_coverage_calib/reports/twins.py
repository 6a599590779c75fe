"""A twin is simulated from the user's own estimates. Her client must not read that those are the truth."""

import math

from ..engine.result import CheckResult


def is_twin(result: CheckResult) -> bool:
    return bool(result.model) or any(not math.isnan(one.estimate) for one in result.parameters)


def in_own_terms(text: str, result: CheckResult) -> str:
    """What a band should hold is no estimate, so its sentences stay as they are."""
    if not is_twin(result) or any(one.kind == "band" and one.name in text for one in result.parameters):
        return text
    return text.replace("the truth", "the original estimate")
