"""Reports for programs: the JSON file, and properties for JUnit XML."""

import json
import math
from dataclasses import replace
from typing import Any

from ..engine.plain import to_plain
from ..engine.result import FEWEST_TO_SHOW, CheckResult, RunResult
from ..text import printable
from .account import account_of
from .findings import worded
from .notes import remarks
from .reasons import QUICK

FORMAT = 1
PROPERTY_PREFIX = "calib."
_EXECUTION = ("seconds", "reused", "replayed", "remarks", "messages")
_INTERNAL = ("plots", "ruling", "error_in", "grounds", "spelling")
_OF_A_WELL = ("estimate", "stated_low", "stated_high", "on_bound", "low", "high", "note", "scatter", "measured")


def to_json(run: RunResult) -> str:
    checks, execution = [], []
    for result in run.checks:
        account = account_of(result)
        check = {"id": result.id, "verdict": result.verdict} | to_plain(replace(worded(result), plots=None))
        check |= {"findings": account.headlines, "cause": account.cause, "remarks": remarks(result)}
        for key in _INTERNAL:
            del check[key]
        for row, one in zip(check["parameters"], result.parameters, strict=True):
            del row["well"]
            row |= to_plain({key: getattr(one.well, key) for key in _OF_A_WELL})
        execution.append({"id": result.id} | {key: check.pop(key) for key in _EXECUTION})
        checks.append(check)
    document = {
        "format": FORMAT,
        **(run.origin._asdict() if run.origin else {}),
        "versions": run.versions,
        "checks": checks,
        "not_run": run.not_run,
        "unused_baselines": run.unused_baselines,
        "execution": execution,
    }
    return json.dumps(_finite(document), indent=1, allow_nan=False) + "\n"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def properties(result: CheckResult) -> list[tuple[str, object]]:
    found: dict[str, object] = {
        "verdict": result.verdict,
        "mode": result.mode,
        "runs": result.runs,
        "seed": result.seed,
    } | ({"quick": QUICK} if result.quick else {})
    for one in result.parameters if result.runs >= FEWEST_TO_SHOW or not result.quick else ():
        for figure in ("coverage", "bias", "widen"):
            if not math.isnan(value := getattr(one, figure)):
                found[f"{figure}.{printable(one.name)}"] = value
    return [(PROPERTY_PREFIX + name, value) for name, value in found.items()]
