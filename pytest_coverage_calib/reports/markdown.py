"""Markdown for GitHub's job summary."""

import re

from ..engine.result import RunResult
from ..text import printable
from . import corrected, grids, overview, sweeps
from .account import Account, account_of, tally

# GitHub drops a summary over 1 MiB.
_MOST_BYTES = 900_000
_WORDS = ("parameter", "reason", "held-out heads")
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=[\w+-]+:|//)|(?<=www)\.")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LIST_MARK = re.compile(r"^(\d*)([-+=.)])")


def _text(text: str) -> str:
    return _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable(text).strip())


def _paragraph(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _text(text))


def _command(command: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return f"{fence}sh\n{printable(command)}\n{fence}"


def _table(grid: grids.Grid) -> str:
    if not grid.rows:
        return ""
    rule = [":--", *(":--" if name in _WORDS else "--:" for name in grid.header[1:])]
    rows = [list(map(_text, grid.header)), rule, *(list(map(_text, row)) for row in grid.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _check(account: Account) -> list[str]:
    blocks = [f"### {account.verdict}: {_text(account.result.id)}", _paragraph(account.standing)]
    blocks += map(_paragraph, [*account.headlines, account.cause or ""])
    blocks += [_table(account.table), *(_table(grid(account.result)) for grid in (grids.agreement, grids.choices))]
    blocks += [*map(_paragraph, account.notes)]
    for odd in [odd for odd in account.oddities[:1] if odd.command]:
        blocks += [_paragraph(f"Look at {odd.what}:"), _command(odd.command)]
    return blocks


def to_markdown(run: RunResult) -> str:
    blocks = [f"## Calibration: {tally(run)}", _table(overview.checks(run.checks))]
    if models := _table(overview.models(run.checks)):
        blocks += [
            models,
            _paragraph(f"{overview.MODELS_LEGEND} {corrected.advice(run.checks)}"),
            _table(overview.real_heads(run.checks)),
        ]
    for name, cases in sweeps.families(run.checks).items():
        blocks += [f"### {_text(name)}", _table(sweeps.grid(cases)), _paragraph(sweeps.conclusion(cases))]
    blocks += [_paragraph(f"Not run ({reason}): {name}") for name, reason in run.not_run.items()]
    blocks += [_paragraph(f"Unused baseline: {path}") for path in run.unused_baselines]
    blocks += map(_paragraph, run.remarks)
    if run.resume:
        blocks += ["Continue with:", _command(run.resume)]
    size = len("".join(blocks).encode())
    for result in overview.worst_first(run.checks):
        details = _check(account_of(result))
        size += len("\n\n".join(details).encode())
        if size > _MOST_BYTES:
            blocks.append("The remaining checks do not fit in a job summary; the JSON and HTML reports have them.")
            break
        blocks += details
    return "\n\n".join(filter(None, blocks)) + "\n"
