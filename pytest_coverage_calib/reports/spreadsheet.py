"""The table of parameters as a CSV file that Excel opens as it is meant."""

import csv
import io
import math
import re
from collections.abc import Iterable

from ..engine.result import RunResult
from ..text import printable
from .rows import Row, parameter_columns, parameter_rows

# Without it, Excel reads the file in the machine's own code page.
_BYTE_ORDER_MARK = "\ufeff"
_MONTH = r"(?:jan|feb|m[aä]a?r|mrt|apr|ma[yi]|mei|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
# Quotes do not protect a cell: Excel still takes these for a formula, a number, a date, a time or a truth value.
_CONVERTED = re.compile(
    rf"""[\s'=+\-@#].*
    | (?=.*\d) (?: [\d\s.,:/%()$€£+\-] | (?<=[\d.])[et](?=[\d+\-]) | {_MONTH} | (?<=[\d\s])[ap]m?$ )++
    | true | false""",
    re.IGNORECASE | re.VERBOSE,
)


def _cell(value: object) -> object:
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if _CONVERTED.fullmatch(text) else text
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else ""
    return value


def to_csv(run: RunResult) -> str:
    return rows_as_csv(parameter_columns(run.checks), parameter_rows(run.checks))


def rows_as_csv(columns: Iterable[str], rows: Iterable[Row]) -> str:
    """Give the file's text, to be written as UTF-8 with its line ends unchanged."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerow(columns)
    writer.writerows(map(_cell, row.values()) for row in rows)
    return _BYTE_ORDER_MARK + text.getvalue()
