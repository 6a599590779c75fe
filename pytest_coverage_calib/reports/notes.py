"""In words: what is worth knowing about a check beside its findings."""

from collections import Counter

from ..engine.result import NOT_JUDGED, CheckResult
from ..text import counted, listed, number, percent
from ..values import TwinNote
from . import held_out
from .changes import versions_in_words
from .reasons import QUICK

_WAYS = ("quick", "reused", "resumed", "run afresh")


def cautions(result: CheckResult) -> list[str]:
    """List, in a few words each, what the one line of a passing check must not lose."""
    found = ["NOT CALIBRATED"] if result.grounds.uncalibrated else []
    if result.grounds.close:
        found.append("close call")
    if result.grounds.lacks_pairs:
        found.append("no pair to judge")
    if result.failed_fits:
        found.append(counted(sum(result.failed_fits.values()), "failed fit"))
    if result.reads_index:
        found.append("reads calib.index")
    if result.messages:
        found.append("warnings")
    if result.is_reused and not result.quick:
        found.append("reused")
    return found


def alteration(twin: TwinNote) -> str:
    return f"Altered twin of {twin['source']}: {twin['altered']}." if "altered" in twin else ""


def notes(result: CheckResult) -> list[str]:
    lines = []
    if result.reads_index and result.verdict != "fail" and not result.error:
        end = "the end of its baseline" if result.mode == "baseline" else f"the cap of {result.cap}"
        lines.append(
            f"The body reads calib.index, so it may be a sweep, of which the first runs are no sample. It cannot pass "
            f"before {end}. Draw from calib.rng to stop early, or give a sweep's length as runs=."
        )
    if result.failed_fits:
        reasons = "; ".join(f"{reason} ({count})" for reason, count in result.failed_fits.items())
        lines.append(f"Failed fits: {percent(sum(result.failed_fits.values()) / result.runs)} of the runs: {reasons}.")
    clipped = [one for one in result.parameters if one.counts.get("clipped") and one.verdict != NOT_JUDGED]
    if clipped:
        one = max(clipped, key=lambda parameter: parameter.counts["clipped"])
        lines.append(
            f"Far from the rest, perhaps at a wrong optimum: {one.name} in replicate "
            f"{listed(list(map(str, one.examples['clipped'][:8])), 9)} ({one.counts['clipped']} in all); "
            f"its bias with them unclipped is {number(one.bias_unclipped, '+.2f')} sd."
        )
    for kind, text in (("at_bound", "On a bound"), ("collapsed", "Collapsed standard errors")):
        if found := [f"{one.name} ({one.counts[kind]})" for one in result.parameters if one.counts.get(kind)]:
            lines.append(f"{text}, with the number of runs: {listed(found)}.")
    if result.mode == "baseline" and result.verdict != "fail" and result.baseline and result.baseline.version_changes:
        lines.append(versions_in_words(result.baseline.version_changes))
    for twin in result.twins:
        opening = alteration(twin) or f"Twin of {twin['source']}: the verdict assumes that the model is right."
        lines.append(
            f"{opening} Noise: {twin['noise']}. Start values: {twin['start']}. Solve settings: {twin['solve']}."
        )
    if pairs := sum(one.kind == "pair" for one in result.parameters) // 2:
        lines.append(f"The sum and the difference of {counted(pairs, 'pair')} of parameters are judged too.")
    if some := [
        f"{one.name} ({result.runs - one.counts['absent']})" for one in result.parameters if "absent" in one.counts
    ]:
        lines.append(f"Recorded in some runs only, whose figures these are: {listed(some)}.")
    if result.held_out:
        lines.append(held_out.in_full(result.held_out))
    lines += [f"In {counted(count, 'run')}: {kind}" for kind, count in list(result.messages.items())[:3]]
    return lines + remarks(result)


def remarks(result: CheckResult) -> list[str]:
    """Say how the check was run: what it took from a journal, and what happened to its workers."""
    if not result.reused:
        return result.remarks
    count = f"Reused: all {result.runs}" if result.is_reused else f"Resumed: {result.reused}"
    replayed = f" {result.replayed} of them were replayed, with the same results." if result.replayed else ""
    return [f"{count} runs came from the journal.{replayed}", *result.remarks]


def reuse(results: list[CheckResult]) -> str:
    counts = Counter(
        "quick" if one.quick else "reused" if one.is_reused else "resumed" if one.reused else "run afresh"
        for one in results
    )
    return f"Checks: {', '.join(f'{counts[word]} {word}' for word in _WAYS if counts[word])}."


def stored_seeds(results: list[CheckResult], seed: int) -> list[str]:
    """Say that the seed which was asked for did not reach the checks against a baseline."""
    if not (count := sum(result.mode == "baseline" and result.seed != seed for result in results)):
        return []
    return [
        f"--calib-seed did not apply to {counted(count, 'check')}: a comparison with a baseline fits the stored "
        "records again, so it is no fresh evidence. For that, add --calib-against=target."
    ]


def quick_passes(results: list[CheckResult]) -> list[str]:
    """Say once, for all checks, what a quick pass can miss."""
    return [QUICK] if any(result.quick for result in results) else []
