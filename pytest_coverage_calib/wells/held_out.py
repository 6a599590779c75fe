"""A check on real heads, since a twin cannot see that a model is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..stats.held_out import judge
from ..synthetic.global_random import GlobalRandom
from ..synthetic.noise import as_days
from ..values import CalibError, Verdict, require_level, require_number
from .original import Original
from .preparation import original_of

_EARLIER_SHARE = 0.75
_FLOOR_OF_LEVEL = 0.7


@dataclass(frozen=True)
class HeldOut:
    verdict: Verdict
    coverage: float
    heads: int
    split: str
    message: str


def check_held_out(
    model_or_path: Any,
    split: Any = None,
    *,
    level: float = 0.95,
    floor: float | None = None,
    solve: Mapping[str, Any] | None = None,
) -> HeldOut:
    """Refit on the heads up to `split`, and judge how many later ones the prediction interval holds.

    `split` defaults to three quarters of the way through the record. A pass rules out that such intervals
    hold `floor` or less of the heads, by default 0.7 of the level.
    """
    require_level("level", level)
    floor = _FLOOR_OF_LEVEL * level if floor is None else floor
    require_number("floor", floor, f"a fraction under the level, {level:g}", lambda value: 0 < value < level)
    original = original_of(model_or_path, solve)
    heads = original.observed[original.clean.index]
    if split is None:
        split = heads.index[0] + _EARLIER_SHARE * (heads.index[-1] - heads.index[0])
    count = original.earlier_count(split)
    earlier, later = heads.iloc[:count], _weighed(original, heads.iloc[count:])
    if later.empty:
        raise CalibError(f"All heads after split={split!r} have a weight of 0. Choose an earlier split.")
    last = f"{earlier.index[-1]:%Y-%m-%d}"
    end = original.earlier_end(count)
    model = original.with_heads(earlier, end)
    with pastas_api.quietly(), GlobalRandom() as generators:
        generators.seed(0, 0)
        model.solve(**original.settings | {"tmax": end, "report": False})
        if not hasattr(model.solver, "prediction_interval"):
            raise CalibError(
                f"The solver of {original.source}, {type(model.solver).__name__}, has no prediction_interval to "
                "judge. Solve the model with least squares."
            )
        if not getattr(getattr(model.solver, "result", None), "success", True):
            raise CalibError(f"The refit of {original.source} up to {last} did not converge. Try a later split.")
        band = model.solver.prediction_interval(alpha=1 - level, tmin=earlier.index[-1], tmax=later.index[-1])
        residuals = _weighed(original, model.residuals())
    start = heads.index[0]
    at, grid = ((times - start) / pd.Timedelta(days=1) for times in (later.index, band.index))
    low, high = (np.interp(at, grid, limit) for limit in band.to_numpy().T)
    hits = (low <= later.to_numpy()) & (later.to_numpy() <= high)
    days = as_days(residuals.index.append(later.index))
    found = judge(days, residuals.to_numpy(), hits, (high - low) / 2, level, floor)
    conclusion = {
        "pass": f"This rules out intervals that hold {floor:.0%} or less.",
        "fail": "The model or its uncertainty does not carry over to the later heads.",
        "undecided": f"The record is too short to tell: intervals that hold only {floor:.0%} could reach "
        f"{found.needed:.0%} here by luck. Choose an earlier split, or bring more heads.",
    }
    message = (
        f"Calibrated to {last}, the {100 * level:g}% prediction interval of {original.source} holds "
        f"{found.coverage:.0%} of the {len(later)} later heads. With residuals that stay correlated for "
        f"{found.alpha:.3g} days, a right model gives {found.plausible[0]:.0%} to {found.plausible[1]:.0%}. "
        + conclusion[found.verdict]
    )
    return HeldOut(found.verdict, found.coverage, len(later), last, message)


def _weighed(original: Original, series: pd.Series) -> pd.Series:
    """Without the heads that the user set aside with a weight of 0."""
    return series[original.weights_at(series.index) > 0]


def assert_predicts(model_or_path: Any, split: Any = None, **options: Any) -> HeldOut:
    """`check_held_out` as an assertion: undecided fails too."""
    __tracebackhide__ = True
    outcome = check_held_out(model_or_path, split, **options)
    if outcome.verdict != "pass":
        raise AssertionError(f"{outcome.verdict.upper()}: {outcome.message}")
    return outcome
