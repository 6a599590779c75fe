"""The engine's messages name pytest's flags. A call has keywords in their place."""

from dataclasses import replace

from ..engine.result import CheckResult

_KEYWORDS = {
    "runs= or --calib-runs": "runs=",
    "--calib-runs": "runs=",
    "--calib-save": "save=True",
    "--calib-max-time": "max_time",
    "--calib-resume": "resume=",
    "--calib-journal": "resume=",
}


def without_flags(text: str) -> str:
    for flag, keyword in _KEYWORDS.items():
        text = text.replace(flag, keyword)
    return text


def as_called(result: CheckResult) -> CheckResult:
    return replace(
        result,
        parameters=[replace(one, reason=without_flags(one.reason)) for one in result.parameters],
        error=result.error and without_flags(result.error),
        unfinished=result.unfinished and without_flags(result.unfinished),
        findings=list(map(without_flags, result.findings)),
        remarks=list(map(without_flags, result.remarks)),
    )
