"""Reports for programs: the JSON file, and properties for JUnit XML."""

import json
import math
from dataclasses import replace
from typing import Any

from ..engine.plain import to_plain
from ..engine.result import FEWEST_TO_SHOW, CheckResult, RunResult
from ..engine.results.reasons import QUICK
from ..text import printable
from .account import account_of
from .notes import remarks

FORMAT = 1
PROPERTY_PREFIX = "calib."
_EXECUTION = ("seconds", "reused", "replayed", "remarks", "messages")


def to_json(run: RunResult) -> str:
    checks, execution = [], []
    for result in run.checks:
        account = account_of(result)
        check = {"id": result.id, "verdict": result.verdict} | to_plain(replace(result, plots=None))
        check |= {"findings": account.headlines, "cause": account.cause, "remarks": remarks(result)}
        del check["plots"], check["ruling"]
        execution.append({"id": result.id} | {key: check.pop(key) for key in _EXECUTION})
        checks.append(check)
    document = {
        "format": FORMAT,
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
    if isinstance(value, list):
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
