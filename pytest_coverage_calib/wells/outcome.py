"""What one real record says of a prediction interval, in figures and in words."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import text
from ..fits.bands import SEASONS
from ..stats.held_out import TOO_WIDE, Calibration, Share, judge
from ..values import Array, HeldOutWithBand, Season, require_level, require_number, share_range
from ..values import HeldOut as HeldOut

_FLOOR_OF_LEVEL = 0.7


@dataclass(frozen=True)
class Wording:
    """The words in which a model's own interval differs from any other."""

    band: str
    heads: str
    errors: str
    maker: str
    failure: str
    remedy: str
    split: str = ""


def floor_for(level: float, floor: float | None) -> float:
    require_level("level", level)
    floor = round(_FLOOR_OF_LEVEL * level, 12) if floor is None else floor
    return require_number("floor", floor, f"a fraction under the level, {level:g}", lambda value: 0 < value < level)


def outcome_of(
    days: Array,
    heads: pd.Series,
    limits: Array,
    level: float,
    floor: float,
    wording: Wording,
    calibration: Calibration | None = None,
) -> HeldOutWithBand:
    season = heads.index.month.to_numpy() % 12 // 3
    present = np.unique(season)
    judged = present if len(present) > 1 else present[:0]  # A single season is the whole.
    found = judge(days, heads.to_numpy(float), limits, season[:, None] == judged, level, floor, calibration)
    seasons = {SEASONS[number]: share for number, share in zip(judged, found.seasons, strict=True)}
    whole, lacking = found.whole, int(np.isnan(limits).any(axis=1).sum())
    sentences = [f"{wording.band} holds {whole.coverage:.1%} of the {whole.heads} {wording.heads}."]
    if lacking:
        elsewhere = whole.coverage * whole.heads / (whole.heads - lacking)
        sentences.append(
            f"It has no value at {lacking} of them, which count against it; of the rest it holds {elsewhere:.1%}."
        )
        if elsewhere >= whole.plausible[0]:
            wording = replace(
                wording, failure="The gaps explain this. Fill them, or pass the heads of the band's own times."
            )
    memory = f"{found.alpha:,.0f} days" if found.alpha >= 10 else f"{found.alpha:.2g} days"
    if whole.finding != "hardly any":
        sentences.append(
            f"With {wording.errors} that stay correlated for {memory if math.isfinite(found.alpha) else 'any time'}, "
            f"a right {wording.maker} gives {share_range(whole.plausible)}."
        )
    stretches = {name: Season(s.verdict, s.coverage, s.heads, s.plausible) for name, s in seasons.items()}
    is_wide = whole.finding in ("too many", "maybe wide") and found.verdict == whole.verdict
    too_wide = found.too_wide if is_wide and found.too_wide > (1 if found.verdict == "fail" else 1.5) else None
    band = pd.DataFrame({"head": heads.to_numpy(float), "low": limits[:, 0], "high": limits[:, 1]}, heads.index)
    outcome = HeldOutWithBand(
        found.verdict,
        whole.coverage,
        whole.heads,
        wording.split,
        "",
        floor,
        whole.plausible,
        stretches,
        too_wide,
        band=band,
    )
    return replace(outcome, message=" ".join(sentences + _conclusion(outcome, whole, seasons, wording)))


def require_pass(outcome: HeldOutWithBand) -> HeldOutWithBand:
    __tracebackhide__ = True
    if outcome.verdict != "pass":
        raise AssertionError(repr(outcome))
    return outcome


def _conclusion(outcome: HeldOut, whole: Share, seasons: dict[str, Share], wording: Wording) -> list[str]:
    floor, at_fault = outcome.rules_out, outcome.seasons_at_fault
    if whole.verdict != "fail" and outcome.verdict == "fail":
        return [
            f"But in {name} it holds {share.coverage:.1%} of {share.heads}, "
            + ("and most lie far outside." if share.finding == "far off" else f"not {share_range(share.plausible)}.")
            for name, share in seasons.items()
            if share.verdict == "fail"
        ] + ([] if at_fault else [f"The whole band is at fault, not one season. {wording.failure}"])
    factor = f"It is about {text.times(outcome.too_wide)} as wide as they need. " if outcome.too_wide else ""
    conclusion = {
        "holds": f"This rules out intervals that hold {text.level(floor)} or less.",
        "too few": wording.failure,
        "far off": f"But most heads lie too far outside it for any correlation to explain. {wording.failure}",
        "hardly any": f"A right {wording.maker} does not stay beside the heads for so long: the {wording.errors} "
        f"drift, as they do when a trend or a stress is missing. {wording.failure}",
        "too many": "It holds too many of the heads at which it has a value: it is wider than its level needs. "
        + factor,
        "maybe poor": f"The record is too short to tell: intervals that hold only {text.level(floor)} could reach "
        f"{whole.needed:.0%} here by luck. {wording.remedy}",
        "maybe wide": f"The heads keep to so small a part of it that it may be too wide. {factor}Look for an end "
        f"that is far off. If there is none, the record is too short to tell. {wording.remedy}",
        "partly wide": f"But part of the time it is over {TOO_WIDE} times as wide as the heads ever vary, so it says "
        "nothing there. Look for an end that is far off.",
    }[whole.finding].strip()
    failed = [f"{name} ({seasons[name].coverage:.1%})" for name in at_fault]
    return [conclusion, f"It fails in {text.listed(failed)}."] if failed else [conclusion]
