"""In words: how a model did on real heads that it was not fitted to. A pass never comes without what it rules out."""

import math
from collections.abc import Mapping
from typing import Any

from ..text import level, listed, percent

HeldOut = Mapping[str, Any]


def share(held_out: HeldOut) -> str:
    return percent(math.nan if held_out["coverage"] is None else held_out["coverage"])


def verdict(held_out: HeldOut) -> str:
    return str(held_out["verdict"]).replace("fail", "FAIL")


def qualifier(held_out: HeldOut) -> str:
    """What a pass rules out, why there is no verdict, or the seasons of a failure."""
    if held_out["verdict"] == "undecided":
        return "record too short"
    if held_out["verdict"] == "pass":
        return f"rules out {level(held_out['rules_out'])} or less" if held_out.get("rules_out") else ""
    failing = [name for name, one in _seasons(held_out).items() if one["verdict"] == "fail"]
    return f"in {listed(failing)}" if failing else ""


def in_brief(held_out: HeldOut) -> str:
    if not share(held_out):
        return f"not tested. {held_out['message']}"
    return ", ".join(filter(None, [f"{share(held_out)} inside the band", verdict(held_out), qualifier(held_out)])) + "."


def in_full(held_out: HeldOut) -> str:
    message = held_out["message"]
    if held_out["verdict"] == "pass" and "rules out" not in message and qualifier(held_out):
        message += f" This {qualifier(held_out)}."
    seasons = [
        f"{name} {share(one)}" + (" (FAIL)" if one["verdict"] == "fail" else "")
        for name, one in _seasons(held_out).items()
        if share(one)
    ]
    return f"Real heads, {held_out['verdict']}: {message}" + (f" By season: {', '.join(seasons)}." if seasons else "")


def _seasons(held_out: HeldOut) -> Mapping[str, HeldOut]:
    return held_out.get("stretches") or {}
