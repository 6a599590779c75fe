"""The sheets of all wells as rows, as text and as a page."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

from .. import text
from ..engine.versions import main_versions
from ..values import TO_GET_IT
from .corrected import ASSUMPTION
from .grids import grid
from .sheets import USUAL_UNIT, Figure, Sheet, on_the_model
from .terminal import Terminal

COLUMNS = (
    *("model", "parameter", "estimate", "low", "high", "interval", "unit", "years", "measured", "sentence", "note"),
    *("held_out", "held_out_reason"),
)


def rows_of(sheets: list[Sheet], level: float) -> Iterator[dict[str, Any]]:
    """Give a row for each figure, for each that a well lacks, and for each well that could not be used."""
    blank = {name: math.nan if name in ("estimate", "low", "high", "measured") else "" for name in COLUMNS}
    for sheet in sheets:
        own = blank | {"model": sheet.name}
        if sheet.held_out:
            own |= {"held_out": sheet.verdict, "held_out_reason": on_the_model(sheet, level)}
        for one in sheet.figures:
            found, note = one.interval, one.interval.note(one.about)
            values = (
                one.name,
                one.estimate,
                found.low,
                found.high,
                one.range,
                one.unit,
                one.about.years,
                found.measured,
                one.sentence,
            )
            yield own | dict(zip(COLUMNS[1:], (*values, note), strict=False))
        yield from (
            own | {"parameter": name, "note": f"This model has none. {why}"} for name, why in sheet.lacking.items()
        )
        if sheet.error:
            yield own | {"note": sheet.error}


def tally(sheets: list[Sheet]) -> str:
    counts = Counter(sheet.standing for sheet in sheets if not sheet.error)
    parts = [f"{counts[word]} {word}" for word in ("borne out", "not settled", "not borne out") if counts[word]]
    unused = sum(bool(sheet.error) for sheet in sheets)
    said = [f"{text.listed(parts)} by the measured heads"] * bool(parts)
    return f"{text.counted(len(sheets), 'well')}: {'; '.join(said + [f'{unused} could not be used'] * bool(unused))}."


def _on_units(sheets: list[Sheet]) -> str:
    is_assumed = any(sheet.is_unit_assumed for sheet in sheets)
    return f"Heads are taken to be in {USUAL_UNIT} where a model names no unit." * is_assumed


def cells_of(one: Figure) -> dict[str, str]:
    estimate, *_, measured = one.digits
    return {
        "figure": one.title,
        "estimate": estimate if one.is_determined else "",
        f"{text.level(one.level)} interval": one.range,
        "measured": measured,
        "unit": one.unit,
        "years": one.about.years,
    }


def to_text(sheets: list[Sheet], level: float, terminal: Terminal) -> str:
    blocks = [terminal.paragraph(tally(sheets))]
    for sheet in (sheet for sheet in sheets if not sheet.error):
        rows = [cells_of(one) | {"figure": one.name} for one in sheet.figures]
        lines = [on_the_model(sheet, level), *sheet.remarks, *[TO_GET_IT] * bool(sheet.code)]
        block = [*terminal.paragraph(sheet.name), *terminal.table(grid(rows, ("measured",)), "  ")]
        block += [part for line in lines for part in terminal.paragraph(line, "  ")]
        blocks.append(block + [f"    {text.printable(sheet.code)}"] * bool(sheet.code))
    unused = [
        line for sheet in sheets if sheet.error for line in terminal.paragraph(f"{sheet.name}: {sheet.error}", "  ")
    ]
    caveats = dict.fromkeys(one.about.caveat for sheet in sheets for one in sheet.figures if one.about.caveat)
    closing = [*list(caveats)[:4], ASSUMPTION, _on_units(sheets) and f"{_on_units(sheets)} If not, pass unit=."]
    blocks += [[part for line in closing for part in terminal.paragraph(line)], unused and ["Not used:", *unused]]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def to_html(sheets: list[Sheet], level: float, title: str) -> str:
    from .pages import render
    from .well_plot import GRID, well_plot

    def plot_of(sheet: Sheet) -> Any:
        assert sheet.record
        extents = sheet.record.extents
        marks = [(one.name, *extents[one.name], one.estimate) for one in sheet.figures if one.name in extents]
        return well_plot(sheet.record.plot, marks)

    used = [sheet for sheet in sheets if not sheet.error]
    units: dict[str, set[str]] = {}
    for one in (one for sheet in used for one in sheet.figures):
        units.setdefault(one.about.kind, set()).add(one.unit)
    return render(
        "sheets.html",
        title=title,
        today=date.today().isoformat(),
        tally=tally(sheets),
        sheets=used,
        unused=[sheet for sheet in sheets if sheet.error],
        kinds={kind: min(own) if len(own) == 1 else None for kind, own in units.items()},
        level=text.level(level),
        on_units=_on_units(sheets),
        on_the_model=lambda sheet: on_the_model(sheet, level),
        table_of=lambda sheet: grid(list(map(cells_of, sheet.figures))),
        plot_of=plot_of,
        to_get_it=TO_GET_IT,
        versions=main_versions(),
        grid=GRID,
    )
