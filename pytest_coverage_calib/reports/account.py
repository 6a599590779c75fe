"""Everything that is said about one check, for every format to lay out."""

import math
from collections import Counter
from dataclasses import dataclass

from ..engine.result import CheckResult, RunResult
from ..text import counted, level
from . import comparison, grids
from .causes import likely_cause
from .findings import findings_of
from .notes import notes
from .reasons import suspected_cause
from .rows import verdict_of
from .twins import truth_noun

_LEGEND = {
    "coverage": "In brackets is a 95% interval for the coverage.",
    "stated interval": "The estimate and the stated interval are from the real heads.",
    "se/sd": "sd is the spread of the estimates, and se what the fits claim it is.",
    "half-width": "The half-width is the median over the runs.",
    "shift/sd": "width and shift are against the baseline; sd is the spread of its estimates.",
    "open": "An open row was not yet decided when the check ended.",
}

_ODD = {
    "failed": "a failed fit",
    "collapsed": "a collapsed standard error of {}",
    "clipped": "an estimate of {} far from the rest",
    "at_bound": "{} on a bound",
    "changed": "a change in {}",
    "below": "an interval of {} below {truth}",
    "above": "an interval of {} above {truth}",
    "least_covered": "the least coverage of {}",
}


class WithCommand(str):
    """A line that ends in a command to paste, and so must not be wrapped."""


@dataclass(frozen=True)
class Oddity:
    replicate: int
    what: str
    command: str


@dataclass(frozen=True)
class Account:
    result: CheckResult
    verdict: str
    standing: str
    headlines: list[str]
    cause: str | None
    table: grids.Grid
    legend: str
    replaced: grids.Grid
    """The figures of a saved baseline, beside those of the one before it."""
    notes: list[str]
    oddities: list[Oddity]
    """The most telling one first."""


def account_of(result: CheckResult) -> Account:
    cause = likely_cause(result) or suspected_cause(result.parameters, result)
    oddities, table = _oddities(result), grids.parameters(result)
    if cause and cause.example is not None:
        oddities.sort(key=lambda oddity: oddity.replicate != cause.example)
    return Account(
        result,
        grids.verdict_word(result),
        _standing(result),
        _headlines(result),
        cause and f"Likely cause: {cause.text}",
        table,
        legend_of(table),
        replaced_grid(result),
        notes(result),
        oddities,
    )


def replaced_grid(result: CheckResult) -> grids.Grid:
    replaced = result.baseline and result.verdict == "pass" and result.baseline.replaced
    return comparison.grid(replaced) if replaced else grids.Grid([], [])


def judges_coverage(result: CheckResult) -> bool:
    """Tell whether a pass would say that the intervals meet the target."""
    return result.mode == "target" and (result.tol is not None or any(one.allowed for one in result.parameters))


def _standing(result: CheckResult) -> str:
    if result.mode == "replay" or math.isnan(result.target):
        return ""
    against = {
        "target": f"against the {level(result.target)} target"
        if judges_coverage(result)
        else "with no limit on coverage",
        "baseline": "against its baseline",
        "save": "saved as its baseline" if result.verdict == "pass" else "for a baseline, not saved",
    }
    return f"{counted(result.runs, 'run')} {against[result.mode]}, seed {result.seed}"


def _headlines(result: CheckResult) -> list[str]:
    if result.error:
        if result.error_in is None:
            return result.error.splitlines()
        where = result.whereabouts(result.error_in)
        return [*result.error.splitlines(), WithCommand(where) if result.command else where]
    if result.unfinished:
        return [f"Unfinished after {counted(result.runs, 'run')}: {result.unfinished}.", *_so_far(result)]
    return findings_of(result) + _so_far(result)


def _so_far(result: CheckResult) -> list[str]:
    if result.verdict != "undecided" or not result.coverage_floor:
        return []
    return [
        f"So far, a coverage under {level(result.coverage_floor)} is ruled out for each judged {level(result.target)} "
        f"interval, at a risk of 1 in {1 / result.beta:.0f}."
    ]


def legend_of(table: grids.Grid) -> str:
    shown = {*table.header, *(row[-1] for row in table.rows)}
    return " ".join(text for word, text in _LEGEND.items() if word in shown)


def _oddities(result: CheckResult) -> list[Oddity]:
    found: dict[int, str] = {}
    truth = truth_noun(result)
    ranked = sorted(result.parameters, key=lambda one: one.severity(result.target))
    for position, one in enumerate(ranked):
        for kind, what in _ODD.items():
            # Some misses are as it should be, so those are listed only for the worst parameter of a failure.
            if kind in ("failed", "collapsed", "clipped", "at_bound") or (position == 0 and result.verdict != "pass"):
                for index in one.examples.get(kind, [])[: 10 if kind == "clipped" else 2]:
                    found.setdefault(index, what.format(one.name, truth=truth))
    if not found and result.verdict == "fail" and result.runs and not result.error:
        found[0] = "the first replicate"
    return [Oddity(index, what, result.replay_command(index)) for index, what in found.items()]


def tally(run: RunResult) -> str:
    """Count the checks by what became of them, and the models that fail on their real heads, whatever their twins."""
    verdicts = Counter(
        verdict_of(result)
        if result.verdict != "pass"
        else "saved"
        if result.mode == "save"
        else "kept"
        if result.baseline and result.baseline.kept
        else "quick"
        if result.quick
        else "pass"
        for result in run.checks
    )
    counts = {
        "failed": verdicts["fail"],
        "could not be checked": verdicts["error"],
        "undecided": verdicts["undecided"],
        "passed": verdicts["pass"],
        "passed quickly": verdicts["quick"],
        "saved": verdicts["saved"],
        "kept": verdicts["kept"],
        "not run": len(run.not_run),
    }
    text = ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "no checks"
    if failed := sum(result.held_out.verdict == "fail" for result in run.checks if result.held_out):
        text += f"; {failed} failed on held-out heads"
    return text
