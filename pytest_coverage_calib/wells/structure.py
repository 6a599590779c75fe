"""Fails a model that plainly lacks structure. Its band may hold the heads all the same, by being wide."""

from dataclasses import replace

from ..stats.structure import LEAST_EXPLAINED, Structure, structure_of
from ..synthetic.noise import as_days
from ..text import listed
from ..values import HeldOut
from .original import Original
from .residual_noise import outliers_of

_DRIFTS_FROM_DAYS = 365


def structure_in(original: Original) -> Structure:
    """Look at the residuals of the whole record, without those that the fit set aside."""
    residuals = original.residuals
    if not residuals.any():
        return Structure(1.0, 0.0, 0.0)
    weights = original.weights_at(residuals.index)
    used = (weights > 0) & ~outliers_of(original.solved, residuals)
    values, alpha = residuals.to_numpy()[used], original.noise.process.decay_time
    heads = original.clean.to_numpy()[used] + values
    return structure_of(as_days(residuals.index[used]), heads, values, weights[used], alpha)


def what_it_lacks(found: Structure) -> str:
    if patterns := _patterns(found):
        return f"the residuals have {listed([*patterns])}"
    return "the model explains too little" if found.is_lacking else ""


def with_structure[Outcome: HeldOut](outcome: Outcome, original: Original) -> Outcome:
    """Add what the residuals of the whole record show."""
    if not original.residuals.any():
        return replace(outcome, explained=1.0)
    found = structure_in(original)
    share = f"{'only ' * (found.explained < LEAST_EXPLAINED)}{found.explained:.0%}" if found.explained > 0 else "none"
    explains = f"explains {share} of the variance"
    if not found.is_lacking:
        message = f"{outcome.message} The model {explains}."
        # A large step or trend passes for slow noise, against which no test has power.
        if outcome.verdict != "pass" and original.noise.process.decay_time > _DRIFTS_FROM_DAYS:
            message += " Its residuals drift for years, so first look for a step, a trend or a missing stress."
        return replace(outcome, explained=found.explained, message=message)
    patterns = _patterns(found)
    residuals_show = f", and its residuals {listed([*patterns.values()])}, beyond chance" if patterns else ""
    bound = [name for name in original.physical if original.stated[name].on_bound]
    first = f"The fit is held by the bound of {listed(bound)}: lift that, unless it is physical. " * bool(bound)
    message = (
        f"The model lacks structure: it {explains}{residuals_show}. {first}Look for a missing stress, such as "
        f"evaporation, pumping or a river, or for a change in the well. {outcome.message}"
    )
    return replace(outcome, verdict="fail", message=message, explained=found.explained, lacks=what_it_lacks(found))


def _patterns(found: Structure) -> dict[str, str]:
    patterns = {}
    if found.seasons:
        patterns["seasons"] = f"swing by {found.seasons:.2g} with the seasons"
    if found.trend:
        patterns["a trend"] = f"{'rise' if found.trend > 0 else 'fall'} by {abs(found.trend):.2g} a year"
    return patterns
