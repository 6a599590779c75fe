"""Fails a model that plainly lacks structure. Its band may hold the heads all the same, by being wide."""

from dataclasses import replace

from ..stats.structure import LEAST_EXPLAINED, structure_of
from ..synthetic.noise import as_days
from ..text import listed
from ..values import HeldOut
from .original import Original
from .residual_noise import outliers_of


def with_structure(outcome: HeldOut, original: Original) -> HeldOut:
    """Add what the residuals of the whole record show."""
    residuals = original.residuals
    if not residuals.any():
        return replace(outcome, explained=1.0)
    weights = original.weights_at(residuals.index)
    used = (weights > 0) & ~outliers_of(original.solved, residuals)
    values, alpha = residuals.to_numpy()[used], original.noise.process.decay_time
    heads = original.clean.to_numpy()[used] + values
    found = structure_of(as_days(residuals.index[used]), heads, values, weights[used], alpha)
    explains = f"explains {'only ' * (found.explained < LEAST_EXPLAINED)}{max(found.explained, 0):.0%} of the variance"
    if not found.is_lacking:
        return replace(outcome, explained=found.explained, message=f"{outcome.message} The model {explains}.")
    patterns = {}
    if found.seasons:
        patterns["seasons"] = f"swing by {found.seasons:.2g} with the seasons"
    if found.trend:
        patterns["a trend"] = f"{'rise' if found.trend > 0 else 'fall'} by {abs(found.trend):.2g} a year"
    residuals_show = f", and its residuals {listed([*patterns.values()])}, beyond chance" if patterns else ""
    message = (
        f"The model lacks structure: it {explains}{residuals_show}. Look for a missing stress, such as evaporation, "
        f"pumping or a river, or for a change in the well. {outcome.message}"
    )
    lacks = f"the residuals have {listed([*patterns])}" if patterns else "the model explains too little"
    return replace(outcome, verdict="fail", message=message, explained=found.explained, lacks=lacks)
