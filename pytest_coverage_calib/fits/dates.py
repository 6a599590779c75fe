"""Refuse a date whose day and month could be either way round."""

import re

from ..values import CalibError

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d?)(?![\d:])|^\s*\d{6}\s*$")


def unambiguous[Date](date: Date) -> Date:
    """Return the date as it is. Pandas reads "01-06-2002" month first, but "31-12-2001" day first."""
    if not (isinstance(date, str) and (found := _YEAR_LAST.search(date))):
        return date
    if len(year := found[3] or "") < 4:
        raise CalibError(f"The date {date!r} is ambiguous. Write it as year-month-day, such as '2002-06-01'.")
    first, second = int(found[1]), int(found[2])
    if first != second and max(first, second) <= 12:
        raise CalibError(
            f"The date {date!r} is ambiguous: the day or the month may come first. Write it as year-month-day: "
            f"'{year}-{second:02}-{first:02}' if the day came first, or else '{year}-{first:02}-{second:02}'."
        )
    return date
