"""The tables of a report, as cells of text."""

import math
from typing import NamedTuple

from ..engine.result import NOT_JUDGED, CheckResult, ParameterResult
from ..text import allowed_range, number, percent, percent_beside, stated

_MEASURES = {
    "bias": "bias",
    "empirical_se": "empirical SE",
    "model_se": "model SE",
    "model_se_error_percent": "SE error, %",
    "mse": "MSE",
    "coverage": "coverage",
    "bias_eliminated_coverage": "bias-eliminated",
}

_MOST_COVERAGES, _MOST_WORDS = 6, 12


class Grid(NamedTuple):
    """A table of text. `optional` lists the columns that a narrow terminal may drop, first to last."""

    header: list[str]
    rows: list[list[str]]
    optional: tuple[str, ...] = ()


def grid(rows: list[dict[str, str]], optional: tuple[str, ...] = ()) -> Grid:
    header = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    return Grid(header, [[row[name] for name in header] for row in rows], optional)


def coverage(one: ParameterResult) -> str:
    if not one.coverage_interval:
        return ""
    low, high = one.coverage_interval
    return f"{percent_beside(one.coverage, one.allowed or ())} ({math.floor(100 * low)} to {math.ceil(100 * high)})"


def half_width(one: ParameterResult) -> str:
    if "rel" in (one.width_limit or ()) and math.isfinite(one.relative_half_width):
        return f"{100 * one.relative_half_width:.3g}%"
    return number(one.half_width, ".3g" if one.half_width < 1000 else ".4g")


def _verdict(one: ParameterResult, result: CheckResult) -> str:
    if one.failing:
        return "FAIL"
    if result.mode == "save":
        return ""
    # After one parameter has failed, the others have not been looked at for long enough.
    return {"pass": "ok", "undecided": "open"}.get(one.verdict, NOT_JUDGED)


def is_shown(one: ParameterResult, result: CheckResult) -> bool:
    """Tell whether a check's own table shows a row's figures. An early failure shows its open rows too, as clues."""
    return result.shows_figures_of(one) or (result.verdict == "fail" and not result.model)


def _known_value(one: ParameterResult, result: CheckResult) -> dict[str, str]:
    """Give the cells for the truth or, for a twin, for the user's own estimate, which is not her well's truth."""
    if result.model or not math.isnan(one.well.estimate):
        return {"truth": ""} | stated(one.well.estimate, one.well.stated_low, one.well.stated_high)
    truth = "" if one.kind != "parameter" else "varies" if one.truth_varies else number(one.truth)
    return {"truth": truth, "estimate": "", "stated interval": ""}


def parameters(result: CheckResult) -> Grid:
    rows = []
    for one in result.rows:
        row = {}
        if result.mode == "baseline":
            change = one.change
            row["before"] = percent(change.coverage_before) if change else "new"
            row["coverage"] = coverage(one)
            row["width"] = (
                number(change.width_ratio, ".3g") + "x" if change and not math.isnan(change.width_ratio) else ""
            )
            row["shift/sd"] = number(change.shift, "+.2f") if change else ""
        else:
            row["coverage"] = coverage(one)
            row["allowed"] = allowed_range(*one.allowed).replace("% to ", "-") if one.allowed else ""
            row["bias/sd"] = number(one.bias, "+.2f")
            row["se/sd"] = number(one.se_over_sd, ".2f")
            row["widen"] = number(one.widen, ".2f")
        if result.mode != "baseline" or any(other.width_limit for other in result.parameters):
            row["half-width"] = half_width(one)
        if not is_shown(one, result):
            row = dict.fromkeys(row, "")
        rows.append({"parameter": one.name} | _known_value(one, result) | row | {"verdict": _verdict(one, result)})
    last = ("bias/sd", "stated interval") if any(row["stated interval"] for row in rows) else ()
    first = () if any(one.width_limit for one in result.parameters) else ("half-width",)
    return grid(rows, (*first, "se/sd", "widen", "truth", "allowed", *last))


def measures(result: CheckResult) -> Grid:
    def cell(one: ParameterResult, name: str) -> str:
        found = one.measures.get(name)
        return f"{number(found['value'], '.3g')} ({number(found['mc_error'], '.2g')})" if found else ""

    return grid(
        [
            {"parameter": one.name}
            | {title: cell(one, name) for name, title in _MEASURES.items()}
            | {f"too {word}": str(one.counts.get(kind, "")) for kind, word in (("below", "low"), ("above", "high"))}
            for one in result.parameters
            if (one.measures or one.counts) and not one.level
            if is_shown(one, result)
        ],
        ("MSE", "SE error, %", "coverage", "bias-eliminated"),
    )


def agreement(result: CheckResult) -> Grid:
    """Tabulate how the labels agree: a row for each parameter, or for each pair of labels if those are more."""
    cells: dict[str, dict[str, str]] = {}
    for row in result.agreement:
        pair = f"{row['estimate_of'] or 'no label'} in {row['interval_of'] or 'no label'}"
        cells.setdefault(pair, {})[row["parameter"]] = str(row["inside"])
    names = list(dict.fromkeys(row["parameter"] for row in result.agreement))
    if len(names) > 6:
        return Grid(
            ["estimate in interval", *cells], [[name, *(c.get(name, "") for c in cells.values())] for name in names]
        )
    return Grid(
        ["estimate in interval", *names], [[pair, *(c.get(name, "") for name in names)] for pair, c in cells.items()]
    )


def extras(result: CheckResult) -> Grid:
    return grid(
        [
            {"extra": name} | {key: number(value) for key, value in found.items()}
            for name, found in result.extras.items()
        ]
    )


def choices(result: CheckResult) -> Grid:
    """Tabulate the words of the extras, with the coverage of the first few judged names in the runs of each."""
    names = [name for own in result.choices.values() for name in own[0].coverage][:_MOST_COVERAGES]
    names = list(dict.fromkeys(names))
    rows = [
        [
            f"{name}={one.word}",
            str(one.runs),
            percent(one.runs / result.runs, 0),
            *(percent(one.coverage[n]) for n in names),
        ]
        for name, own in result.choices.items()
        for one in own[:_MOST_WORDS]
    ]
    for name, own in result.choices.items():
        if rest := own[_MOST_WORDS:]:
            rows.append([f"{name}: {len(rest)} more", str(sum(one.runs for one in rest)), "", *[""] * len(names)])
    return Grid(
        ["extra", "runs", "share", *(f"{name} covered" for name in names)],
        rows,
        tuple(f"{name} covered" for name in names[:0:-1]),
    )


def verdict_word(result: CheckResult) -> str:
    if result.mode == "replay":
        return "REPLAY"
    if result.baseline and result.baseline.recalibrated:
        return "RECALIBRATED"
    if result.error:
        return "ERROR"
    if result.quick and result.verdict == "pass":
        return "QUICK PASS"
    if result.baseline and result.baseline.kept and result.verdict == "pass":
        return "KEPT"
    return "SAVED" if result.mode == "save" and result.verdict == "pass" else result.verdict.upper()
