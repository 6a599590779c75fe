"""In a client's words: what to report of one well."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .. import text
from ..values import HeldOut
from ..wells.corrected import Corrected, code_for
from ..wells.quantities import About
from ..wells.record import Record
from .held_out import qualifier

USUAL_UNIT = "m"
_STANDINGS = {"pass": "borne out", "fail": "not borne out", "undecided": "not settled"}
_TITLES = {
    "GHG": "Mean highest head (GHG)",
    "GLG": "Mean lowest head (GLG)",
    "t95": "Response time to {of} (t95)",
    "recharge": "Recharge",
    "drawdown": "Drawdown by {of}",
}
_OPENINGS = {
    "GHG": "In an average year the head rose to {} at its highest",
    "GLG": "In an average year the head fell to {} at its lowest",
    "t95": "A lasting change in {of} takes {} to have 95% of its effect",
    "recharge": "By this model, rain less evaporation fed the groundwater with {} on average",
    "drawdown": "On average, {of} lowered the head by {}",
}


class Figure(NamedTuple):
    """One figure that was asked for."""

    name: str
    about: About
    estimate: float
    interval: Corrected
    unit: str
    level: float

    @property
    def title(self) -> str:
        is_one_of_several = self.about.kind == "recharge" and self.name != "recharge"
        title = _TITLES.get(self.about.kind, "{name}") if self.about.meaning else "{name}"
        return title.format(of=self.about.of, name=self.name) + f" of {self.about.of}" * is_one_of_several

    @property
    def digits(self) -> list[str]:
        """The estimate, both ends and the measured figure, to the digits that the interval warrants."""
        one = self.interval
        ends = (end for end, is_open in zip((one.low, one.high), one.is_open, strict=True) if not is_open)
        place = text.warranted_place(self.estimate, ends)
        if _length_in(self.unit) == "m" and self.about.kind != "recharge":  # Heads are read to a centimetre.
            place = -2 if self.about.kind in ("GHG", "GLG") else max(place, -2)
        roundings: list[Callable[[float], int]] = [round, math.floor, math.ceil, round]
        return list(
            map(partial(text.rounded, place), (self.estimate, one.low, one.high, one.measured), roundings, strict=True)
        )

    @property
    def is_determined(self) -> bool:
        return not (math.isnan(self.interval.low) or all(self.interval.is_open))

    @property
    def range(self) -> str:
        _, low, high, _ = self.digits
        if not self.is_determined:
            return "not determined"
        below, above = self.interval.is_open
        return f"at most {high}" if below else f"at least {low}" if above else f"{low} to {high}"

    @property
    def sentence(self) -> str:
        """Say in one plain sentence what the figure means, with its years and its interval."""
        kind, of, years = self.about.kind if self.about.meaning else "", self.about.of, self.about.years
        if not self.is_determined:
            own = (
                f"the readings themselves give {self.digits[3]} {self.unit}" if self.digits[3] else "do not rely on it"
            )
            return f"The model does not determine this figure for {years}; {own}."
        estimate, low, high, _ = (f"{number} {self.unit}".strip() for number in self.digits)
        opening = _OPENINGS.get(kind, "{name} is {}").format(f"about {estimate}", of=of, name=self.name)
        when = f"from {years}" if kind and kind != "t95" else f"by the heads of {years}"
        below, above = self.interval.is_open
        ends = f"between {self.digits[1]} and {high}"
        ends = f"at most {high}" if below else f"at least {low}" if above else ends
        rest = f", and the measurements set no {'lower' if below else 'upper'} limit" * (below or above)
        return f"{opening}, {when}; with {text.level(self.level)} confidence the figure is {ends}{rest}."


@dataclass
class Sheet:
    """One well. It has figures, or an `error` that says why it could not be used."""

    name: str
    error: str = ""
    figures: list[Figure] = field(default_factory=list)
    lacking: dict[str, str] = field(default_factory=dict)
    held_out: HeldOut | None = None
    record: Record | None = None
    unit: str = ""
    is_unit_assumed: bool = False

    @property
    def standing(self) -> str:
        """Whether the measured heads bear the model out, in a few words."""
        return _STANDINGS[self.held_out.verdict] if self.held_out else ""

    @property
    def code(self) -> str:
        """The line that starts a solve from a better optimum, if one was found."""
        return next((code_for(one.interval.better) for one in self.figures if one.interval.better), "")

    @property
    def remarks(self) -> list[str]:
        """What the modeller should know, each thing once."""
        names: dict[str, list[str]] = {}
        for one in self.figures:
            for remark in one.interval.remarks:
                names.setdefault(remark, []).append(one.name)
        lines = [f"{text.listed(own, 8)}: {remark}" for remark, own in names.items()]
        lines += [f"No {name}. {why}" for name, why in self.lacking.items()]
        return lines + ([self.record.why_no_band] if self.record and self.record.why_no_band else [])


def _length_in(unit: str) -> str:
    """Leave out the datum, which a difference of heads does not have: "m NAP" gives "m"."""
    return re.split(r"[\s+\-(,]", unit)[0]


def unit_of(name: str, about: About, head_unit: str, record: Record) -> str:
    length = _length_in(head_unit)
    rain = record.rain_units.get(about.of) if length in ("m", "cm", "mm") else None
    units = {"GHG": head_unit, "GLG": head_unit, "t95": "days", "drawdown": length}
    units["recharge"] = f"{rain}/year" if rain else "in the rain's unit, per year"
    return units.get(about.kind, "") if about.meaning else head_unit * (name == "constant_d")


def on_the_model(held_out: HeldOut, level: float) -> str:
    """Say whether the measured heads bear the model out, and why."""
    explains = f"It explains {max(held_out.explained, 0):.0%} of the variation in the heads."
    test = (
        f"Fitted again without the {held_out.heads} heads after {held_out.split}, it held "
        f"{held_out.coverage:.0%} of them in the {text.level(level)} band that Pastas states"
    )
    if held_out.lacks:
        found = held_out.lacks.replace("residuals", "differences between measured and modelled heads")
        return (
            f"The measured heads do not bear the model out: {found}. {explains} Something that acts on this well is "
            "missing from the model, so the figures may be further off than their intervals say."
        )
    if held_out.verdict == "fail":
        how = f"was {qualifier(held_out)}" if held_out.too_wide and not held_out.seasons_at_fault else ""
        how = how or (
            f"failed {qualifier(held_out)}" if held_out.seasons_at_fault else "so is further off than chance allows"
        )
        return (
            f"The measured heads do not bear the model out. {explains} {test}, and {how}. The figures may be further "
            "off than their intervals say."
        )
    if held_out.verdict == "pass":
        return f"The measured heads bear the model out. {explains} {test}, which is within what chance allows."
    why = (
        f"{test}, but one error is followed by so many more that this record cannot judge by that."
        if held_out.heads
        else "It could not be tested on later heads."
    )
    return f"The measured heads neither confirm the model nor refute it. {explains} {why}"
