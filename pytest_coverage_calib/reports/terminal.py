"""Plain text that fits the terminal's width and encoding. Commands are never wrapped, so that they can be pasted."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..engine.result import CheckResult, RunResult
from ..text import allowed_range, counted, percent_beside, printable
from ..values import TO_GET_IT
from . import corrected, grids, held_out, overview, sweeps
from .account import Account, WithCommand, account_of, legend_of, replaced_grid, tally
from .findings import what_was_replaced
from .notes import alteration, cautions, remarks
from .rows import name_of, reason_of, worst_parameter

_INDENT = "    "
_LEAST_FOR_A_REASON = 40
_KEPT = (
    "KEPT: the check passes against its baseline, so the file stays as it is. To replace it all the same, delete it or "
    "ask for more runs."
)
_TWINS = "The verdict of a twin assumes that its model is right, and is about simulated records."


def _cells_wide(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def _beside_one_line(result: CheckResult) -> list[str]:
    """Give the remarks under a check's one line, which itself says if it was reused."""
    return result.remarks if result.is_reused else remarks(result)


@dataclass(frozen=True)
class Terminal:
    width: int = 80
    encoding: str = "utf-8"

    def paragraph(self, text: str, indent: str = "") -> list[str]:
        shown = printable(text, self.encoding)
        if isinstance(text, WithCommand):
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
        return [line for lines in self._rows(grid, indent) for line in lines]

    def _fitted(self, grid: grids.Grid, indent: str = "") -> grids.Grid:
        """Make the cells printable, and drop optional columns for as long as the table is too wide."""
        columns = [
            [printable(cell, self.encoding) for cell in column] for column in zip(grid.header, *grid.rows, strict=True)
        ]
        for name in grid.optional:
            if self._excess(columns, indent) > 0:
                columns[1:] = [column for column in columns[1:] if column[0] != name]
        header, *rows = [list(row) for row in zip(*columns, strict=True)] or [[]]
        return grids.Grid(header, rows)

    def _excess(self, columns: Iterable[Sequence[str]], indent: str) -> int:
        return len(indent) + sum(max(map(_cells_wide, column)) + 2 for column in columns) - 1 - self.width

    def _rows(self, grid: grids.Grid, indent: str) -> list[list[str]]:
        """Lay out a table: the lines of the header, then those of each row."""
        if not grid.rows:
            return []
        grid = self._fitted(grid, indent)
        columns = list(zip(grid.header, *grid.rows, strict=True))
        widths = [max(map(_cells_wide, column)) for column in columns]
        widths[0] = max(widths[0] - max(self._excess(columns, indent), 0), len(columns[0][0]))
        rows = []
        for name, *cells in zip(*columns, strict=True):
            lines = []
            if _cells_wide(name) > widths[0]:  # A long name gets a line of its own.
                lines.append(indent + name)
                name = ""
            padded = [name + " " * (widths[0] - _cells_wide(name))]
            padded += [" " * (width - _cells_wide(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True)]
            rows.append([*lines, (indent + "  ".join(padded)).rstrip()])
        return rows

    def failure(self, result: CheckResult) -> str:
        account = account_of(result)
        advice = [account.cause] if account.cause else []
        look = [WithCommand(f"Look at {odd.what}:  {odd.command}") for odd in account.oddities[:1] if odd.command]
        table = self.table(account.table)
        legend = legend_of(self._fitted(account.table))
        blocks = [
            self._paragraphs(account.headlines + advice),
            table,
            self.table(account.replaced),
            self._paragraphs([f"{account.verdict}: {account.standing}. {legend}"] if table else []),
            self._extras(result),
            self._paragraphs([*account.notes, corrected.advice([result])]),
            self._paragraphs(look),
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def summary(self, run: RunResult, verbosity: int) -> Iterator[tuple[str, str]]:
        """Yield each line of the run's summary, with the verdict that it opens with if it does."""
        checks = [result for result in run.checks if verbosity > 0 or not result.model]
        for result in checks:
            yield from self._check(result, verbosity)
        if checks and any(result.model for result in run.checks):
            yield "", ""
        yield from self.models(run.checks)
        lines = []
        for name, cases in sweeps.families(run.checks).items():
            if verbosity > 0 or any(one.width_limit for result in cases for one in result.parameters):
                lines += ["", *self.paragraph(name), *self.sweep(cases)]
        if verbosity <= 0 and any("altered" not in twin for one in run.checks if not one.model for twin in one.twins):
            lines += self.paragraph(_TWINS)
        if stopped := [name for name, reason in run.not_run.items() if reason != "skipped"]:
            lines.append(f"{counted(len(stopped), 'check')} did not run.")
        if verbosity <= 0 and any(result.baseline and result.baseline.kept for result in run.checks):
            lines += self.paragraph(_KEPT)
        if run.unused_baselines:
            lines += ["No test uses these baselines any longer; delete them if that is meant:"]
            lines += [_INDENT + printable(path, self.encoding) for path in run.unused_baselines]
        lines += self._paragraphs(run.remarks)
        lines += self.paragraph(WithCommand(f"Continue with:  {run.resume}")) if run.resume else []
        yield from (("", line) for line in lines)

    def _check(self, result: CheckResult, verbosity: int) -> Iterator[tuple[str, str]]:
        if result.verdict == "pass" and verbosity <= 0:
            yield result.verdict, self._one_line(result, result.id, with_worst=True)
            lines = self._paragraphs([*map(alteration, result.twins), *_beside_one_line(result)], _INDENT)
            lines += self._replaced(result, _INDENT) + self._extras(result, _INDENT)
        else:
            account = account_of(result)
            yield result.verdict, printable(f"{account.verdict}  {result.id}", self.encoding)
            lines = self._details(account, verbosity)
        yield from (("", line) for line in lines)

    def _replaced(self, result: CheckResult, indent: str) -> list[str]:
        return self._paragraphs(what_was_replaced(result), indent) + self.table(replaced_grid(result), indent)

    def _extras(self, result: CheckResult, indent: str = "") -> list[str]:
        return self.table(grids.extras(result), indent) + self.table(grids.choices(result), indent)

    def _one_line(self, result: CheckResult, name: str, *, with_worst: bool) -> str:
        facts = [counted(result.runs, "run")] if result.error is None else []
        if facts and result.mode == "baseline":
            facts[0] += " against its baseline"
        if facts and result.seed:
            facts.append(f"seed {result.seed}")
        if with_worst and (worst := worst_parameter(result)):
            facts.append(f"worst {worst.name} {percent_beside(worst.coverage, worst.allowed or ())}")
            if worst.allowed and not worst.allowed[0] <= result.target <= worst.allowed[1]:
                facts[-1] += f" ({allowed_range(*worst.allowed)} is expected)"
        facts = [", ".join(facts), *cautions(result)]
        return printable(f"{grids.verdict_word(result)}  {name}  {'; '.join(facts)}".rstrip(), self.encoding)

    def _details(self, account: Account, verbosity: int) -> list[str]:
        result, worst = account.result, worst_parameter(account.result)
        opening = account.standing
        if worst and result.verdict != "pass":
            # Against a baseline the coverage of a few runs is beside the point.
            opening += f"; worst is {worst.name}" + ("" if worst.change else f", at {worst.coverage:.1%}")
        lines = self._paragraphs([f"{opening}."] if opening else [], _INDENT)
        if verbosity <= 0:  # The failure above has the rest.
            return lines + self._paragraphs(account.headlines[: 1 + bool(result.unfinished)] + remarks(result), _INDENT)
        for grid in (account.table, account.replaced, grids.agreement(result), grids.measures(result)):
            lines += self.table(grid, _INDENT)
        return lines + self._extras(result, _INDENT) + self._paragraphs(account.headlines + account.notes, _INDENT)

    def sweep(self, results: list[CheckResult]) -> list[str]:
        errors = [f"{sweeps.title(one.case)}: {reason_of(one)}" for one in results if one.error or one.unfinished]
        return self.table(sweeps.grid(results)) + self._paragraphs([sweeps.conclusion(results), *errors])

    def models(self, results: list[CheckResult]) -> Iterator[tuple[str, str]]:
        """Lay out one table for all stored models: the line of each, and under it its judged parameters."""
        models = overview.worst_first([result for result in results if result.model])
        rows = [[line.cells for line in overview.parameter_lines(result)] for result in models]
        header, *laid_out = self._rows_with_reasons([row for own in rows for row in own])
        yield from (("", line) for line in header)
        remaining = iter(laid_out)
        for result, own in zip(models, rows, strict=True):
            if result is not models[0]:
                yield "", ""
            yield result.verdict, self._one_line(result, name_of(result), with_worst=not own)
            lines = [] if overview.is_told_by_its_parameters(result) else self.paragraph(reason_of(result), "  ")
            lines += [line for _ in own for line in next(remaining)]
            lines += self.paragraph(account_of(result).cause or "", "  ") if result.verdict == "fail" else []
            lines += self._replaced(result, "  ")
            if code := corrected.code_for_better_optimum(result):
                lines += [*self.paragraph(TO_GET_IT, "  "), *self.paragraph(WithCommand(code), _INDENT)]
            if result.held_out:
                lines += self.paragraph(f"Held-out heads: {held_out.in_brief(result.held_out)}", "  ")
            yield from (("", line) for line in lines + self._paragraphs(_beside_one_line(result), "  "))
        if models:
            yield from (
                ("", line) for line in ["", *self._paragraphs([overview.MODELS_LEGEND, corrected.advice(models)])]
            )

    def _rows_with_reasons(self, rows: list[dict[str, str]]) -> list[list[str]]:
        """Lay out a table as `_rows` does, with each reason beside its row if there is room, or else under it."""
        figures = grids.grid(
            [row | {"reason": ""} for row in rows],
            ("estimate", "stated interval")
            if rows and rows[0]["corrected interval"]
            else ("stated interval", "estimate"),
        )
        header, *laid_out = self._rows(figures, "  ") or [[]]
        used = max(map(_cells_wide, header), default=0) + 2
        beside = min(self.width, 120) - used >= _LEAST_FOR_A_REASON
        for lines, row in zip(laid_out, rows, strict=True):
            reason = self.paragraph(row["reason"], " " * used if beside else "      ")
            if beside and reason:
                lines[-1] += reason.pop(0)[_cells_wide(lines[-1]) :]
            lines += reason
        return [[f"{line}  reason" if beside else line for line in header], *laid_out]

    def _paragraphs(self, texts: Iterable[str], indent: str = "") -> list[str]:
        return [line for text in texts for line in self.paragraph(text, indent)]


def network_text(results: list[CheckResult], width: int) -> str:
    terminal = Terminal(width)
    heading = terminal.paragraph(f"{counted(len(results), 'model')}: {tally(RunResult(results))}")
    return "\n".join([*heading, "", *(line for _, line in terminal.models(results))]).rstrip()
