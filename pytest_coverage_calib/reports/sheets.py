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
_CONCLUSIONS = {
    "pass": "The measured heads bear the model out.",
    "fail": "The measured heads do not bear the model out.",
    "undecided": "The measured heads neither confirm the model nor refute it.",
}
_TITLES = {
    "GHG": "Mean highest head (GHG)",
    "GLG": "Mean lowest head (GLG)",
    "t95": "Response time to {of} (t95)",
    "recharge": "Recharge",
    "drawdown": "Drawdown by {of}",
}
_OPENINGS = {
    "GHG": "in an average year the head rises to {} at its highest",
    "GLG": "in an average year the head falls to {} at its lowest",
    "t95": "a lasting change in {of} takes {} to have 95% of its effect",
    "recharge": "this model's net recharge, which is rain less evaporation, is {} on average",
    "drawdown": "{of} lowers the head by {} on average",
}
_FURTHER_OFF = "The figures may be further off than their intervals say."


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
        if length_in(self.unit) == "m" and self.about.kind != "recharge":  # Heads are read to a centimetre.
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
        when = f"Over {years}" if kind and kind != "t95" else f"By the heads of {years}"
        below, above = self.interval.is_open
        ends = f"between {self.digits[1]} and {high}"
        ends = f"at most {high}" if below else f"at least {low}" if above else ends
        rest = f", and the measurements do not determine the {'lower' if below else 'upper'} end" * (below or above)
        return f"{when}, {opening}; with {text.level(self.level)} confidence the figure is {ends}{rest}."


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
    def verdict(self) -> str:
        """Whether the measured heads bear the model out. A corrected band is not blamed for holding too many."""
        unfitted = self.record and self.record.unfitted
        if unfitted and unfitted.verdict == "fail" and unfitted.coverage < unfitted.plausible[0]:
            return "fail"
        return self.held_out.verdict if self.held_out else ""

    @property
    def standing(self) -> str:
        return _STANDINGS.get(self.verdict, "")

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
        if self.held_out and (self.held_out.lacks or not self.held_out.heads):
            # Where structure decides, what follows about the band would only distract.
            lines.append(self.held_out.message.partition(" Calibrated to ")[0])
        return lines + ([self.record.why_no_band] if self.record and self.record.why_no_band else [])


def length_in(unit: str) -> str:
    """Leave out the datum, which a difference of heads does not have: "m NAP" gives "m"."""
    return re.split(r"[\s+\-(,]", unit)[0]


def unit_of(name: str, about: About, head_unit: str, record: Record) -> str:
    length = length_in(head_unit)
    rain = record.rain_units.get(about.of) if length in ("m", "cm", "mm") else None
    units = {"GHG": head_unit, "GLG": head_unit, "t95": "days", "drawdown": length}
    units["recharge"] = f"{rain}/year" if rain else "rain units/year"
    return units.get(about.kind, "") if about.meaning else head_unit * (name == "constant_d")


def on_the_model(sheet: Sheet, level: float) -> str:
    """Say whether the measured heads bear the model out, and why."""
    held_out, unfitted = sheet.held_out, sheet.record and sheet.record.unfitted
    assert held_out
    said = [_CONCLUSIONS[sheet.verdict], f"It explains {max(held_out.explained, 0):.0%} of the variation in the heads."]
    if held_out.lacks:
        found = held_out.lacks.replace("residuals", "differences between measured and modelled heads")
        said.append(f"Something is missing from the model or holds its fit back, since {found}.")
    elif held_out.heads:
        said.append(
            f"Fitted again without the {held_out.heads} heads after {held_out.split}, it held "
            f"{held_out.coverage:.0%} of them in the {text.level(level)} band that Pastas states, {_judged(held_out)}."
        )
    else:
        said.append("It could not be fitted again without its later heads, to test it on those.")
    if unfitted:
        said.append(
            f"The band that is drawn holds {unfitted.coverage:.0%} of the {unfitted.heads} heads outside the years "
            "that the model was fitted to."
        )
    return " ".join(said + [_FURTHER_OFF] * (sheet.verdict == "fail"))


def _judged(held_out: HeldOut) -> str:
    if held_out.verdict == "pass":
        return "which is within what chance allows"
    if held_out.verdict == "undecided":
        return "but one error is followed by so many more that this record cannot judge by that"
    if held_out.seasons_at_fault:
        return f"and failed {qualifier(held_out)}"
    return f"which was {qualifier(held_out)}" if held_out.too_wide else "which is further off than chance allows"
