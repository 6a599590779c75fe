"""Plain text that fits the terminal's width and encoding. Commands are never wrapped, so that they can be pasted."""

import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from ..engine.result import CheckResult, RunResult
from ..text import counted, printable
from . import grids
from .account import MODELS_LEGEND, Account, account_of

_INDENT = "    "
_TABLES_FOR_AT_MOST = 15


def _cells_wide(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


@dataclass(frozen=True)
class Terminal:
    width: int = 80
    encoding: str = "utf-8"

    def paragraph(self, text: str, indent: str = "") -> list[str]:
        shown = printable(text, self.encoding)
        if "--calib-replay" in text or "  pytest " in text:
            return [indent + shown]
        return textwrap.wrap(
            shown,
            min(self.width, 120) - 1,
            initial_indent=indent,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    def table(self, grid: grids.Grid, indent: str = "") -> list[str]:
        if not grid.rows:
            return []
        columns = [
            [printable(cell, self.encoding) for cell in column] for column in zip(grid.header, *grid.rows, strict=True)
        ]

        def excess() -> int:
            return len(indent) + sum(max(map(_cells_wide, column)) + 2 for column in columns) - 1 - self.width

        for name in grid.optional:
            if excess() > 0:
                columns[1:] = [column for column in columns[1:] if column[0] != name]
        widths = [max(map(_cells_wide, column)) for column in columns]
        widths[0] = max(widths[0] - max(excess(), 0), len(columns[0][0]))
        lines = []
        for name, *cells in zip(*columns, strict=True):
            if _cells_wide(name) > widths[0]:  # A long name gets a line of its own.
                lines.append(indent + name)
                name = ""
            padded = [name + " " * (widths[0] - _cells_wide(name))]
            padded += [" " * (width - _cells_wide(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True)]
            lines.append((indent + "  ".join(padded)).rstrip())
        return lines

    def failure(self, result: CheckResult) -> str:
        account = account_of(result)
        advice = [account.cause] if account.cause else []
        look = [f"Look at {odd.what}:  {odd.command}" for odd in account.oddities[:1] if odd.command]
        blocks = [
            self._paragraphs(account.headlines + advice),
            self.table(account.table),
            self._paragraphs([f"{account.verdict}: {account.standing}. {account.legend}"])
            if account.table.rows
            else [],
            self._paragraphs(account.notes),
            self._paragraphs(look),
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def summary(self, run: RunResult, verbosity: int) -> Iterator[tuple[str, str]]:
        """Each line, with the verdict that it opens with if it does."""
        checks = [result for result in run.checks if not result.model or verbosity > 0]
        with_tables = verbosity > 0 or (verbosity == 0 and len(checks) <= _TABLES_FOR_AT_MOST)
        for result in checks:
            account = account_of(result)
            yield result.verdict, printable(f"{account.verdict}  {result.id}", self.encoding)
            yield from (("", line) for line in self._details(account, with_tables, verbosity))
        lines = self._models(run.checks)
        if stopped := [name for name, reason in run.not_run.items() if reason != "skipped"]:
            lines.append(f"{counted(len(stopped), 'check')} did not run.")
        if run.unused_baselines:
            lines += ["No test uses these baselines any longer; delete them if that is meant:"]
            lines += [_INDENT + printable(path, self.encoding) for path in run.unused_baselines]
        lines += self._paragraphs(run.remarks + ([f"Continue with:  {run.resume}"] if run.resume else []))
        yield from (("", line) for line in lines)

    def _details(self, account: Account, with_tables: bool, verbosity: int) -> list[str]:
        result, worst = account.result, grids.worst_parameter(account.result)
        opening = account.standing
        if worst and not (with_tables and result.verdict == "pass"):
            opening += f"; worst is {worst.name}, at {worst.coverage:.1%}"
        lines = self._paragraphs([f"{opening}."] if opening else [], _INDENT)
        if result.verdict != "pass" and verbosity <= 0:  # The failure above has the rest.
            return lines + self._paragraphs(account.headlines[:1] + result.remarks, _INDENT)
        if with_tables:
            more = [grids.measures(result), grids.extras(result)] if verbosity > 0 else []
            for grid in (account.table, grids.agreement(result), *more):
                lines += self.table(grid, _INDENT)
        return lines + self._paragraphs(account.headlines + account.notes, _INDENT)

    def _models(self, results: list[CheckResult]) -> list[str]:
        lines = self.table(grids.models(results))
        if lines:
            lines += self.paragraph(MODELS_LEGEND)
        for result in results:
            if result.model and result.verdict == "pass":
                account = account_of(result)
                lines += self._paragraphs([f"{result.model}: {account.standing}."])
                lines += self._paragraphs(account.headlines + account.notes, _INDENT)
        return lines

    def _paragraphs(self, texts: list[str], indent: str = "") -> list[str]:
        return [line for text in texts for line in self.paragraph(text, indent)]
