"""Everything that is said about a history, for the terminal, Markdown and the page to lay out."""

import re
from collections.abc import Iterator
from datetime import UTC
from itertools import groupby
from typing import NamedTuple

from ..reports import markup
from ..reports.grids import Grid, grid
from ..reports.terminal import Terminal
from ..text import counted, level, listed, number, percent
from .findings import Findings, Pooled, short
from .reading import Check, Report
from .track import Move, Shift, Track

_MOST_ROWS = 40
_NO_ROWS = Grid([], [])
POOLING = (
    "These pool all nights since the check's last change, with each seed's runs counted once. The ranges in brackets "
    "all hold together, with 95% confidence. A small shortfall can lie well within a check's tolerance."
)


class Section(NamedTuple):
    title: str
    lines: list[str]
    table: Grid = _NO_ROWS
    command: str = ""


def when(report: Report) -> str:
    return f"{report.time.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if report.time else report.path


def headline(findings: Findings) -> str:
    changed, reports = {track.name for track, _ in findings.shifts}, findings.reports
    outcome = f"{len(changed)} of {counted(len(findings.tracks), 'check')} changed"
    if not changed:
        outcome = f"no change found in {counted(len(findings.tracks), 'check')}"
    red = sum(1 for _ in _not_passing(findings))
    return (
        f"{outcome} over {counted(len(reports), 'report')}"
        + (f"; {red} did not pass in the last" if red else "")
        + (f"; {len(absent)} did not run in the last" if (absent := _not_run(findings)) else "")
        + (f"; {counted(len(findings.skipped), 'file')} skipped" if findings.skipped else "")
    )


def sections(findings: Findings) -> list[Section]:
    """Give what changed, the latest first, and then what else needs a look."""
    by_night = groupby(findings.shifts, lambda pair: pair[1].first)
    found = [_night(findings, list(shifts)) for _, shifts in by_night]
    if red := list(_not_passing(findings)):
        found.append(Section("Not passing in the last report", [], _limited(red)))
    if absent := _not_run(findings):
        rows = [{"check": name, "reason": reason} for name, reason in absent.items()]
        found.append(Section("Not run in the last report", [], _limited(rows)))
    pooled = [row for rows in findings.pooled.values() for row in rows]
    if short_rows := sorted((row for row in pooled if row.is_short), key=lambda row: row.coverage - row.level):
        rows = [{"check": row.check} | pooled_cells(row) for row in short_rows]
        found.append(Section("Short of the target", [POOLING], _limited(rows)))
    if findings.skipped:
        found.append(Section("Skipped files", [f"{path}: {why}." for path, why in findings.skipped.items()]))
    return [*found, Section("The evidence", _evidence(findings))]


def _limited(rows: list[dict[str, str]]) -> Grid:
    table = grid(rows[:_MOST_ROWS], ("bias/sd", "half-width", "nights"))
    if len(rows) > _MOST_ROWS:
        table.rows.append([f"and {len(rows) - _MOST_ROWS} more", *[""] * (len(table.header) - 1)])
    return table


def pooled_cells(row: Pooled) -> dict[str, str]:
    ends = (f"{100 * end:.1f}" for end in (row.low, row.high))
    return {
        "parameter": row.parameter,
        "nights": str(row.nights),
        "runs": str(row.runs),
        "target": level(row.level),
        "coverage": percent(row.coverage) and f"{percent(row.coverage)} ({' to '.join(ends)})",
        "half-width": _figure("half-width", row.half_width),
        "bias/sd": _figure("bias", row.bias),
        "failed fits": percent(row.failed_fits) if row.failed_fits else "",
    }


def _figure(figure: str, value: float) -> str:
    if figure == "half-width":
        return number(value, "#.3g").rstrip(".") if value > 1e-200 else number(0 * value)
    return number(value, "+.2f") if figure == "bias" else percent(value)


def _move_cells(move: Move) -> dict[str, str]:
    after = _figure(move.figure, move.after)
    if move.figure == "half-width" and 0.5 * move.before < move.after < 2 * move.before:
        after += f" ({move.after / move.before - 1:+.0%})"
    name = "bias/sd" if move.figure == "bias" else move.figure
    return {"parameter": move.parameter, "figure": name, "before": _figure(move.figure, move.before), "after": after}


def _night(findings: Findings, shifts: list[tuple[Track, Shift]]) -> Section:
    """Describe the changes that are dated to one report. Its range is wide enough for each of them."""
    reports, own = findings.reports, [shift for _, shift in shifts]
    joint = own[0]._replace(
        surely_before=min(shift.surely_before for shift in own), surely_after=max(shift.surely_after for shift in own)
    )
    first, before, after = (reports[place] for place in (joint.first, joint.surely_before, joint.surely_after))
    lines = [f"The first report after the change is {first.path}."]
    if any((shift.surely_before, shift.surely_after) != (shift.previous, shift.first) for shift in own):
        lines[0] = f"Its date is not sure. Most likely {first.path} is the first report after the change."
    lines[0] += f" The change came after {when(before)} and by {when(after)}."
    packages = [f"{name} {old} -> {new}" for name, (old, new) in findings.packages(joint).items()]
    lines.append(f"Packages: {', '.join(packages)}." if packages else "The packages that reports name stayed the same.")
    said, command = _commits(before, after)
    if command and not any(_would_fail_a_baseline(move) for shift in own for move in shift.moves):
        said += (
            " A baseline may let so small a change pass, so make sure that the later commit fails before you bisect."
        )
    rows = [{"check": track.name} | _move_cells(move) for track, shift in shifts for move in shift.moves]
    return Section(f"{when(first)}: {counted(len(shifts), 'check')} changed", [*lines, said], _limited(rows), command)


def _would_fail_a_baseline(move: Move) -> bool:
    """Tell whether a change is plainly past the default limits of a comparison."""
    if move.figure == "half-width":
        return max(move.before, move.after) > 1.08 * min(move.before, move.after)
    return abs(move.after - move.before) > (0.2 if move.figure == "bias" else 0.06)


def _commits(before: Report, after: Report) -> tuple[str, str]:
    """Say which commits lie on either side, and give the command that starts a search between them."""
    old, new = (
        short(report.commit) + " with uncommitted changes" * report.uncommitted_changes if report.commit else "unknown"
        for report in (before, after)
    )
    if old == new:
        return f"The commit stayed {old}." if before.commit else "These reports name no commit.", ""
    are_two = before.commit != after.commit and all(
        re.fullmatch("[0-9a-f]{7,64}", report.commit or "") for report in (before, after)
    )
    return f"Commits: {old} -> {new}.", f"git bisect start {after.commit} {before.commit}" if are_two else ""


def _word(check: Check) -> str:
    return "error" if check.error else check.verdict


def _not_passing(findings: Findings) -> Iterator[dict[str, str]]:
    last = len(findings.reports) - 1
    for track in findings.tracks:
        if (check := track.seen.get(last)) and check.verdict != "pass":
            passed = max((place for place, one in track.seen.items() if one.verdict == "pass"), default=-1)
            since = min(place for place in track.seen if place > passed)
            yield {"check": track.name, "verdict": _word(check), "since": when(findings.reports[since])}


def _not_run(findings: Findings) -> dict[str, str]:
    """Find what the last report should have had: its own list of that, and the checks of the one before."""
    *earlier, last = findings.reports
    had = [track.name for track in findings.tracks if max(track.seen) == len(earlier) - 1]
    stopped = {name: reason for name, reason in last.not_run.items() if reason != "skipped"}
    return stopped | {name: last.not_run.get(name, "it was in the report before") for name in had}


def _evidence(findings: Findings) -> list[str]:
    """Say what was read, and for which checks it amounts to less than it seems."""
    reports, tracks = findings.reports, findings.tracks
    lines = [f"{counted(len(reports), 'report')}, from {when(reports[0])} to {when(reports[-1])}."]
    if len(reports) > 1:
        lines[0] += " If nothing changes, at most 1 history in 100 shows a change. Few runs show only large changes."
    else:
        lines[0] += " It takes two to show a change."
    if undated := sum(report.time is None for report in reports):
        lines.append(f"Reports without a time ({undated}) are taken as the oldest, in the order of their paths.")
    remarks = {
        "Always on the same seed, so more nights add no evidence; use --calib-against=target --calib-seed=random": [
            track.name for track in tracks if len(track.places) > 1 and not track.nights.seed.any()
        ],
        "Without figures in any report": [track.name for track in tracks if not track.places],
        "Not in the last report": [track.name for track in tracks if len(reports) - 1 not in track.seen],
    }
    return lines + [f"{remark}: {listed(names)}." for remark, names in remarks.items() if names]


def _all_pooled(findings: Findings) -> Section:
    rows = [{"check": row.check} | pooled_cells(row) for rows in findings.pooled.values() for row in rows]
    return Section("All figures since the last change", [POOLING], grid(rows, ("bias/sd", "half-width", "nights")))


def to_text(findings: Findings, terminal: Terminal) -> str:
    blocks = [terminal.paragraph(f"Calibration history: {headline(findings)}.")]
    for title, lines, table, command in sections(findings):
        block = [*terminal.paragraph(title), *(part for line in lines for part in terminal.paragraph(line, "  "))]
        blocks.append(block + terminal.table(table, "  ") + [f"  {command}"] * bool(command))
    return "\n\n".join("\n".join(block) for block in blocks)


def to_markdown(findings: Findings) -> str:
    laid_out = (
        [
            f"### {markup.text(title)}",
            *map(markup.paragraph, lines),
            markup.table(table),
            command and markup.command(command),
        ]
        for title, lines, table, command in [*sections(findings), _all_pooled(findings)]
    )
    opening = [f"## Calibration history: {headline(findings)}"]
    return markup.document(opening, laid_out, "The rest does not fit in a job summary; the HTML page has it.")
