"""The tables that a report opens with. Each check is in them once, and a row's figures are of one parameter."""

import math
from typing import NamedTuple

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..text import percent_beside, stated
from . import grids, held_out
from .corrected import apart_from_code, interval_text
from .rows import WORST_FIRST, Row, name_of, parameter_row, reason_of, verdict_of, worst_parameter

MODELS_LEGEND = (
    "The estimate and the stated interval are the model's own, from the real heads. Coverage is how often such an "
    "interval held the value that heads were simulated with. A pass is about those simulated records. Real wells err "
    "more, so even then report the interval of corrected_intervals(). Both assume that the model is right. Held-out "
    "heads test that: the model is fitted again without its later heads, and its prediction band should hold them. "
    "They do not change the verdict."
)


class Line(NamedTuple):
    """One row: its values to sort by, and its cells to show."""

    values: Row
    cells: dict[str, str]


def worst_first(results: list[CheckResult]) -> list[CheckResult]:
    """Sort the results. Stored models that could not be used come last, since they say nothing of any interval."""

    def rank(result: CheckResult) -> tuple[bool, int, bool, float]:
        worst = worst_parameter(result)
        holds = not result.held_out or result.held_out.verdict != "fail"
        return (
            bool(result.model and result.error and not result.baseline),
            WORST_FIRST.index(result.verdict),
            holds,
            worst.severity(result.target)[2] if worst else -math.inf if result.error else math.inf,
        )

    return sorted(results, key=rank)


def _line(result: CheckResult, one: ParameterResult | None, *, for_check: bool) -> Line:
    row = parameter_row(result, one)
    if for_check:
        row["verdict"] = verdict_of(result)
        row["reason"] = reason_of(result, one)
    word = "FAIL" if row["verdict"] == "fail" else row["verdict"]
    cells = {
        "parameter": row["parameter"],
        **stated(row["estimate"], row["stated_low"], row["stated_high"]),
        "corrected interval": interval_text(one) if one and not for_check else "",
        "coverage": percent_beside(row["coverage"], (one and one.allowed) or ()),
        "verdict": grids.verdict_word(result) if for_check else word,
        "reason": row["reason"] if for_check else f"{row['reason']} {apart_from_code(row['note'])[0]}".strip(),
    }
    return Line(row, cells)


def parameter_lines(result: CheckResult) -> list[Line]:
    """Give a line for each parameter and quantity that was asked for, the worst first."""
    shown = [
        one for one in result.rows if one.verdict != NOT_JUDGED or one.well.note is not None or one.well.why_lacking
    ]
    shown.sort(key=lambda one: (WORST_FIRST.index(one.verdict), one.severity(result.target)))
    return [_line(result, one, for_check=False) for one in shown] if result.error is None else []


def is_told_by_its_parameters(result: CheckResult) -> bool:
    """Tell whether the rows explain the verdict. They do not for an error, a save or a vanished parameter."""
    verdicts = {one.verdict for one in result.parameters}
    return result.error is None and result.mode != "save" and result.verdict in verdicts


def lines_of(result: CheckResult) -> list[Line]:
    """Give a line for each parameter of a stored model; for any other check, one with its worst parameter."""
    if not result.model:
        return [_line(result, worst_parameter(result), for_check=True)]
    whole = [] if is_told_by_its_parameters(result) else [_line(result, None, for_check=True)]
    return whole + parameter_lines(result)


def checks(results: list[CheckResult]) -> grids.Grid:
    """Tabulate the checks that are not stored models."""
    rows = []
    for result in worst_first([result for result in results if not result.model]):
        worst = worst_parameter(result)
        rows.append(
            {
                "check": result.id,
                "verdict": grids.verdict_word(result),
                "against": "baseline" if result.mode in ("baseline", "save") else "target",
                "runs": str(result.runs),
                "worst": worst.name if worst else "",
                "coverage": grids.coverage(worst) if worst else "",
            }
        )
    return grids.grid(rows)


def models(results: list[CheckResult]) -> grids.Grid:
    return grids.grid(
        [
            {"model": name_of(result), "runs": str(result.runs)} | line.cells
            for result in worst_first([result for result in results if result.model])
            for line in lines_of(result)
        ]
    )


def real_heads(results: list[CheckResult]) -> grids.Grid:
    return grids.grid(
        [
            {"model": name_of(result), "held-out heads": held_out.in_brief(result.held_out)}
            for result in worst_first(results)
            if result.held_out
        ]
    )
