"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable

from ..text import printable
from .grids import Grid

# GitHub drops a job summary over 1 MiB.
_MOST_BYTES = 900_000
_WORDS = ("parameter", "reason", "held-out heads", "figure", "report", "commits", "packages", "since")
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=[\w+-]+:|//)|(?<=www)\.")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LIST_MARK = re.compile(r"^(\d*)([-+=.)])")


def text(words: str) -> str:
    return _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable(words).strip())


def paragraph(words: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", text(words))


def command(line: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{fence}sh\n{printable(line)}\n{fence}"


def table(grid: Grid) -> str:
    if not grid.rows:
        return ""
    rule = [":--", *(":--" if name in _WORDS else "--:" for name in grid.header[1:])]
    rows = [list(map(text, grid.header)), rule, *(list(map(text, row)) for row in grid.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def document(opening: list[str], sections: Iterable[list[str]], when_full: str) -> str:
    """Join blocks, with as many of the sections as fit in a job summary."""
    blocks, size = list(opening), len("".join(opening).encode())
    for section in sections:
        size += len("\n\n".join(section).encode())
        if size > _MOST_BYTES:
            blocks.append(when_full)
            break
        blocks += section
    return "\n\n".join(filter(None, blocks)) + "\n"
